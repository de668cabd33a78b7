package domainxml_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// These callbacks mislead one of the two witnesses: copies have new memory, and writes by index and templates have old memory.

type disks = []libvirtxml.DomainDisk

func viaJSON[T any](v T) (copied T) {
	data, _ := json.Marshal(v)
	_ = json.Unmarshal(data, &copied)
	return copied
}

func setKeys(disk *libvirtxml.DomainDisk, target, image, serial string) {
	disk.Target.Dev, disk.Source.File.File, disk.Serial = strings.Clone(target), strings.Clone(image), strings.Clone(serial)
}

func asTemplate(disk libvirtxml.DomainDisk, n int) libvirtxml.DomainDisk {
	disk.Target, disk.Source = viaJSON(disk.Target), viaJSON(disk.Source)
	setKeys(&disk, fmt.Sprintf("vdz%c", 'a'+n), fmt.Sprint("/new", n), strings.Repeat("new", len(disk.Serial)*(n+1)))
	return disk
}

// misleading edits the disks, and beside them the origin of each, which is -1 for a new one. n differs between calls.
var misleading = []func(r *rand.Rand, d disks, from []int, n int) (disks, []int){
	func(_ *rand.Rand, d disks, from []int, _ int) (disks, []int) { return viaJSON(d), from },
	func(r *rand.Rand, d disks, from []int, _ int) (disks, []int) { // a deep copy of one
		i := r.IntN(len(d))
		d[i] = viaJSON(d[i])
		return d, from
	},
	func(r *rand.Rand, d disks, from []int, _ int) (disks, []int) { // a partial copy
		i := r.IntN(len(d))
		d[i].Source, d[i].Driver = viaJSON(d[i].Source), viaJSON(d[i].Driver)
		return d, from
	},
	func(r *rand.Rand, d disks, from []int, _ int) (disks, []int) { // a merge into a new item
		i := r.IntN(len(d))
		d[i] = libvirtxml.DomainDisk{Device: "disk", Driver: &libvirtxml.DomainDiskDriver{Cache: "none"}, Source: d[i].Source, Target: d[i].Target, Serial: d[i].Serial}
		return d, from
	},
	func(r *rand.Rand, d disks, from []int, _ int) (disks, []int) { // a removal by a loop that writes by index
		for i := r.IntN(len(d)); i < len(d)-1; i++ {
			setKeys(&d[i], d[i+1].Target.Dev, d[i+1].Source.File.File, d[i+1].Serial)
			from[i] = from[i+1]
		}
		return d[:len(d)-1], from[:len(from)-1]
	},
	func(r *rand.Rand, d disks, from []int, n int) (disks, []int) {
		return append(d, asTemplate(d[r.IntN(len(d))], n)), append(from, -1)
	},
	func(_ *rand.Rand, d disks, from []int, n int) (disks, []int) { // a template whose original goes
		if len(d) < 2 {
			return d, from // in the same place, that is an edit
		}
		return append(d[1:], asTemplate(d[0], n)), append(from[1:], -1)
	},
	func(r *rand.Rand, d disks, from []int, _ int) (disks, []int) {
		for i := range d {
			if r.IntN(2) == 0 {
				d[i].Source.File.File += ".moved"
			}
		}
		return d, from
	},
	func(r *rand.Rand, d disks, from []int, _ int) (disks, []int) {
		d[r.IntN(len(d))].Driver = &libvirtxml.DomainDiskDriver{Name: "qemu", Type: "raw"}
		return d, from
	},
	func(r *rand.Rand, d disks, from []int, _ int) (disks, []int) {
		i := r.IntN(len(d))
		return slices.Delete(d, i, i+1), slices.Delete(from, i, i+1)
	},
	func(_ *rand.Rand, d disks, from []int, _ int) (disks, []int) {
		slices.Reverse(d)
		slices.Reverse(from)
		return d, from
	},
}

// boxed is a view that Go's reflection learns nothing from.
type boxed struct{ domain *libvirtxml.Domain }

var updaters = map[string]func(*domainxml.Document, func(*libvirtxml.Domain) error) error{
	"Update": domainxml.Update[libvirtxml.Domain],
	"UpdateWith a struct": func(d *domainxml.Document, edit func(*libvirtxml.Domain) error) error {
		return domainxml.UpdateWith(d, decodeDomain, func(v *libvirtxml.Domain) ([]byte, error) { return xml.MarshalIndent(v, "", " ") }, edit)
	},
	"UpdateWith keys alone": func(d *domainxml.Document, edit func(*libvirtxml.Domain) error) error {
		return domainxml.UpdateWith(d, func(data []byte) (boxed, error) { v, err := decodeDomain(data); return boxed{v}, err },
			func(b boxed) ([]byte, error) { return xml.Marshal(b.domain) }, func(b boxed) error { return edit(b.domain) })
	},
}

func decodeDomain(data []byte) (*libvirtxml.Domain, error) {
	v := new(libvirtxml.Domain)
	return v, xml.Unmarshal(data, v)
}

// marksOf lists the hidden mark of each disk, or -1.
func marksOf(t *testing.T, d *domainxml.Document, path, attr string) (marks []string) {
	tree := etree.NewDocument()
	Must(t, tree.ReadFromString(d.String()))
	for _, disk := range tree.FindElements("//disk") {
		marks = append(marks, "-1")
		if mark := disk.FindElement(path); mark != nil {
			marks[len(marks)-1] = mark.SelectAttrValue(attr, "")
		}
	}
	return marks
}

func TestMarksSurviveMisleadingCallbacks(t *testing.T) {
	t.Parallel()
	const callbacks = 3000
	for name, update := range updaters {
		refused, lookAlike := 0, 0
		for seed := range uint64(callbacks) {
			r, input, from := rand.New(rand.NewPCG(seed, 22)), "", []int{}
			withSerials := r.IntN(2)
			for i := range 1 + r.IntN(4) {
				input += fmt.Sprintf("<disk type='file' device='disk'><driver name='qemu' type='qcow2'/><source file='/%d'/><target dev='vd%c'/>%s<mark of='%[1]d'/></disk>",
					i, 'a'+i, strings.Repeat(fmt.Sprintf("<serial>%d</serial>", i), withSerials))
				from = append(from, i)
			}
			d, steps, fresh := Parse(t, Domain(Devices(input))), []int{}, false
			err := update(d, func(v *libvirtxml.Domain) error {
				for n := 0; n < 1+r.IntN(3) && len(from) > 0; n++ {
					steps = append(steps, r.IntN(len(misleading)))
					v.Devices.Disks, from = misleading[steps[n]](r, v.Devices.Disks, from, n)
				}
				fresh = standsInForItsOriginal(from)
				return nil
			})
			switch got := fmt.Sprint(marksOf(t, d, "mark", "of")); {
			case errors.Is(err, domainxml.ErrAmbiguous):
				refused++
			case got != fmt.Sprint(from) && fresh && err == nil:
				lookAlike++
			case got != fmt.Sprint(from) || err != nil:
				t.Errorf("%s, seed %d, steps %v: the marks are %v, want %v: %v\n%s", name, seed, steps, got, from, err, d)
			}
		}
		t.Logf("FIGURE %s: of %d misleading callbacks none is wrong, %d are refused, and %d leave the very state that an edit in place does", name, callbacks, refused, lookAlike)
	}
}

// standsInForItsOriginal reports whether a new disk has the index, or the predecessor, of one that has gone.
// If it was made from that one as a template, Go holds just what setting that one's keys would have left.
func standsInForItsOriginal(from []int) bool {
	for j, origin := range from {
		if origin < 0 && (!slices.Contains(from, j) || j > 0 && !slices.Contains(from, from[j-1]+1)) {
			return true
		}
	}
	return false
}

func TestTwoWitnesses(t *testing.T) {
	for _, c := range []struct {
		edit func(disks) disks
		want string // "" if it must be refused
	}{
		{func(d disks) disks {
			d = viaJSON(d)
			for i := range d {
				d[i].Source.File.File, d[i].Driver.Type = d[i].Source.File.File+".raw", "raw"
			}
			return d
		}, "[a b c]"},
		{func(d disks) disks {
			setKeys(&d[0], "vdb", "/srv/b", "b")
			setKeys(&d[1], "vdc", "/srv/c", "c")
			return d[:2]
		}, ""},
		{func(d disks) disks { return append(d[1:], asTemplate(d[0], 0)) }, ""},
		{func(d disks) disks { d[1].Target.Dev = "vda"; return d[1:] }, "[b c]"},
	} {
		for _, name := range []string{"Update", "UpdateWith a struct"} {
			// No libvirtxml holds this name, whatever its version.
			d := Parse(t, strings.ReplaceAll(string(Read(t, "cases/update-two-witnesses/before.xml")), "throttlefilter", "hidden"))
			err := updaters[name](d, func(v *libvirtxml.Domain) error { v.Devices.Disks = c.edit(v.Devices.Disks); return nil })
			if c.want == "" {
				Fails(t, err, "ambiguous", "<hiddens>")
			} else {
				Must(t, err)
				Same(t, fmt.Sprint(marksOf(t, d, ".//hidden", "group")), c.want)
			}
		}
	}
}

// A loop that numbers the targets keeps each in its place, so only the images say that the disks have moved up.
func TestRenumberingIsNotTakenForAnEditInPlace(t *testing.T) {
	input := "<domain><devices>"
	for _, name := range []string{"a", "b", "c"} {
		input += fmt.Sprintf("<disk type='file' device='disk'><source file='/%s'/><target dev='vd%[1]s'/><hidden of='%[1]s'/></disk>", name)
	}
	input += "</devices></domain>"
	for name, update := range updaters {
		for _, folder := range []string{"/", "/new/"} {
			if folder != "/" && name != "UpdateWith keys alone" {
				continue // Memory and a target then agree on an edit in place.
			}
			Fails(t, update(Parse(t, input), func(v *libvirtxml.Domain) error {
				v.Devices.Disks = v.Devices.Disks[:2]
				setKeys(&v.Devices.Disks[0], "vda", folder+"b", "")
				setKeys(&v.Devices.Disks[1], "vdb", folder+"c", "")
				return nil
			}), "ambiguous")
		}
	}
	cells := Parse(t, "<domain><cpu><numa><cell id='0' cpus='0' memory='1' hidden='0'/><cell id='1' cpus='1' memory='2' hidden='1'/></numa></cpu></domain>")
	Fails(t, domainxml.Update(cells, func(v *libvirtxml.Domain) error {
		v.CPU.Numa.Cell = viaJSON(v.CPU.Numa.Cell[1:])
		*v.CPU.Numa.Cell[0].ID = 0
		return nil
	}), "ambiguous")
}
