package host_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// deviceKind is a kind of device that a file can list without keys.
type deviceKind struct {
	tag  string
	xml  func(a, b int) string // a and b are from 0 to 2, and an edit changes only b
	read func(element) string  // gives "a b"
}

func numberOf(value string, values ...string) int { return slices.Index(values, value) }

var deviceKinds = []deviceKind{
	{"interface", func(a, b int) string {
		return fmt.Sprintf("<interface type='bridge'><source bridge='br%d'/>%s<model type='virtio'/></interface>",
			a, []string{"", "<vlan><tag id='9'/></vlan>", "<vlan><tag id='10'/></vlan>"}[b])
	}, func(e element) string {
		return fmt.Sprint(e.at("source").attr("bridge")[2:], " ", numberOf(e.at("vlan", "tag").attr("id"), "", "9", "10"))
	}},
	{"rng", func(a, b int) string {
		return fmt.Sprintf("<rng model='virtio'>%s<backend model='random'>/dev/r%d</backend></rng>",
			[]string{"", "<rate bytes='1'/>", "<rate bytes='2'/>"}[b], a)
	}, func(e element) string {
		return fmt.Sprint(e.at("backend").Text[6:], " ", numberOf(e.at("rate").attr("bytes"), "", "1", "2"))
	}},
	{"sound", func(a, b int) string {
		return fmt.Sprintf("<sound model='%s'>%s</sound>", []string{"ich6", "ich9", "ich6"}[a], []string{"", "<codec type='micro'/>", "<codec type='output'/>"}[b])
	}, func(e element) string {
		return fmt.Sprint(numberOf(e.attr("model"), "ich6", "ich9"), " ", numberOf(e.at("codec").attr("type"), "", "micro", "output"))
	}},
	{"controller", func(a, b int) string {
		return fmt.Sprintf("<controller type='scsi' model='virtio-scsi'><driver max_sectors='51%d'%s/></controller>", a, []string{"", " queues='1'", " queues='2'"}[b])
	}, func(e element) string {
		return fmt.Sprint(e.at("driver").attr("max_sectors")[2:], " ", numberOf(e.at("driver").attr("queues"), "", "1", "2"))
	}},
}

// identities returns, by what each device of a kind is, the MACs or else the addresses of those devices.
func (k deviceKind) identities(dump element) map[string][]string {
	found := map[string][]string{}
	for _, e := range dump.at("devices").all(k.tag) {
		if id := e.at("mac").attr("address"); id != "" {
			found[k.read(e)] = append(found[k.read(e)], id)
		} else if k.tag != "controller" || e.attr("type") == "scsi" {
			found[k.read(e)] = append(found[k.read(e)], fmt.Sprint(e.at("address").Attrs))
		}
	}
	return found
}

type listEdit struct {
	kind          deviceKind
	before, after [][2]int
	from, to      string // what the device that goes or changes was, and what the one that comes or changes is
	foreign       [][2]int
}

func (e listEdit) describe(t *testing.T, item [2]int) string {
	return e.kind.read(elementOf(t, e.kind.xml(item[0], item[1])))
}

func randomEdit(t *testing.T, r *rand.Rand) listEdit {
	e := listEdit{kind: deviceKinds[max(0, r.IntN(len(deviceKinds)+2)-2)]}
	item := func() [2]int { return [2]int{r.IntN(2) * r.IntN(3), r.IntN(3)} }
	for range 1 + r.IntN(4) {
		e.before = append(e.before, item())
	}
	if r.IntN(3) == 0 {
		e.foreign = append(e.foreign, item())
	}
	e.after = slices.Clone(e.before)
	switch i, j := r.IntN(len(e.before)), r.IntN(len(e.before)); r.IntN(4) {
	case 0:
		e.after, e.from = slices.Delete(e.after, i, i+1), e.describe(t, e.before[i])
	case 1:
		e.after = slices.Insert(e.after, i+r.IntN(2), item())
	case 2:
		e.after[i][1] = (e.after[i][1] + 1 + r.IntN(2)) % 3
		e.from, e.to = e.describe(t, e.before[i]), e.describe(t, e.after[i])
	default:
		e.after[i], e.after[j] = e.after[j], e.after[i]
	}
	return e
}

// looksApplied reports whether the other writer has added just what the edit adds. Without a record, that is the state after the same apply.
func (e listEdit) looksApplied(t *testing.T) bool {
	count := func(items [][2]int) int {
		return len(where(items, func(item [2]int) bool { return e.describe(t, item) == e.describe(t, e.foreign[0]) }))
	}
	return e.foreign != nil && len(e.after) > len(e.before) && count(e.after) > count(e.before)
}

func (e listEdit) file(name string, items [][2]int) string {
	var devices []string
	for _, item := range items {
		devices = append(devices, e.kind.xml(item[0], item[1]))
	}
	return named(name, Devices(devices...))
}

// fault says what is wrong with the devices after the edit, or "". theirs are the other writer's.
func (e listEdit) fault(t *testing.T, was, is map[string][]string, theirs []string) string {
	want, left := map[string]int{}, []string{}
	for _, item := range slices.Concat(e.after, e.foreign) {
		want[e.describe(t, item)]++
	}
	for what, ids := range was {
		gone := where(ids, func(id string) bool { return !slices.Contains(is[what], id) })
		if left = append(left, gone...); len(gone) > 1 || len(gone) == 1 && (what != e.from || slices.Contains(theirs, gone[0])) {
			return "a device that was not edited has gone or moved"
		}
	}
	for what := range is {
		want[what] += 0
	}
	for what, count := range want {
		if len(is[what]) != count {
			return fmt.Sprintf("%d devices are %q, and not %d", len(is[what]), what, count)
		}
	}
	if e.to != "" && (len(left) != 1 || !slices.Contains(is[e.to], left[0])) {
		return "the edited device has lost its MAC or its address"
	}
	return ""
}

func TestListsOfSimilarDevices(t *testing.T) {
	t.Parallel()
	const edits = 150
	for _, way := range []string{"sync", "apply --previous"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			libvirt, r, refused := libvirttest.StartDaemon(t), rand.New(rand.NewPCG(3, 21)), 0
			conn := connect(t, libvirt.URI)
			for i := range edits {
				e, name := randomEdit(t, r), fmt.Sprint("vm", i)
				if way != "sync" && e.looksApplied(t) {
					e.foreign = nil
				}
				before, after := e.file(name, e.before), e.file(name, e.after)
				syncOne(t, conn, before)
				ours, theirs := e.kind.identities(dumpOf(t, libvirt, name)), []string{}
				for _, item := range e.foreign {
					libvirt.Define(t, strings.Replace(libvirt.Definition(t, name), "</devices>", e.kind.xml(item[0], item[1])+"</devices>", 1))
				}
				old := libvirt.Definition(t, name)
				was := e.kind.identities(elementOf(t, old))
				for what, ids := range was {
					theirs = append(theirs, where(ids, func(id string) bool { return !slices.Contains(ours[what], id) })...)
				}
				var result host.Result
				if live := Parse(t, old); way == "sync" {
					result = trySync(t, conn, after)
				} else {
					changes, err := reconcile.Apply(live, Parse(t, after), reconcile.Options{Previous: Parse(t, before)})
					result = host.Result{Held: changes.Held(), Err: err}
					libvirt.Define(t, live.String())
				}
				is := e.kind.identities(dumpOf(t, libvirt, name))
				if result.Err != nil || result.Held != nil {
					refused++
					Same(t, fmt.Sprint(is), fmt.Sprint(was))
				} else if fault := e.fault(t, was, is, theirs); fault != "" {
					t.Errorf("%s %v to %v beside %v: %s\nwas %v\nis  %v", e.kind.tag, e.before, e.after, e.foreign, fault, was, is)
				}
			}
			t.Logf("FIGURE libvirt %s: %s refuses %d of %d edits of lists of similar devices", libvirt.Version, way, refused, edits)
			if way == "sync" && refused*20 >= edits {
				t.Errorf("sync refuses %d of %d edits", refused, edits)
			}
		})
	}
}
