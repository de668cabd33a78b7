package host_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// The judge takes a VM through random steps: edits of its file, and what other people do with virsh. A sync
// follows each. A model says what the VM must then be, and QEMU reads the guest's last write back from each disk.

type modelDisk struct {
	target   string
	declared string // the image in the file, or "" for another writer's disk
	newest   string // the image that holds the guest's newest data
	copied   bool   // newest is no overlay on declared
	plugged  bool   // the running VM has it
	stamp    int    // the byte that the guest wrote last
}

type modelNIC struct {
	model, mac string // the file never gives the MAC
	theirs     bool
}

type guest struct {
	*testing.T
	*libvirttest.Daemon
	*rand.Rand
	conn *host.Conn

	name, nvram, password string
	disks                 []*modelDisk
	nics                  []*modelNIC
	declaresPassword      bool
	running               bool
	serial                int
	seen                  map[diff.Harm]int
}

func (g *guest) next() int { g.serial++; return g.serial }

func (g *guest) run(program string, args ...string) {
	g.Helper()
	if out, err := g.Command(program, args...).CombinedOutput(); err != nil {
		g.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
}

func (g *guest) path() string { return fmt.Sprintf("%s/%s-%d.qcow2", g.Dir, g.name, g.next()) }

func (g *guest) image() string {
	path := g.path()
	g.run("qemu-img", "create", "-q", "-f", "qcow2", path, "1M")
	return path
}

func diskXML(target, image string) string {
	return fmt.Sprintf("<disk type='file'><driver type='qcow2'/><source file='%s'/><target dev='%s' bus='virtio'/></disk>", image, target)
}

func (n modelNIC) xml() string {
	return "<interface type='user'><model type='" + n.model + "'/></interface>"
}

func (g *guest) file() string {
	var devices []string
	for _, d := range g.ourDisks() {
		devices = append(devices, diskXML(d.target, d.declared))
	}
	for _, n := range g.ourNICs() {
		devices = append(devices, n.xml())
	}
	display := "<graphics type='vnc'><listen type='none'/></graphics>"
	if g.declaresPassword {
		display = strings.Replace(display, ">", " passwd='"+g.password+"'>", 1)
	}
	const firmware = "</type><loader readonly='yes' type='pflash'>/usr/share/OVMF/OVMF_CODE_4M.fd</loader>"
	return strings.NewReplacer("</type>", firmware, "'q35'", "'pc'").Replace(named(g.name, Devices(append(devices, display)...)))
}

func where[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

func (g *guest) ourDisks() []*modelDisk {
	return where(g.disks, func(d *modelDisk) bool { return d.declared != "" })
}
func (g *guest) ourNICs() []*modelNIC {
	return where(g.nics, func(n *modelNIC) bool { return !n.theirs })
}

func pick[T any](g *guest, items []*T) *T {
	if len(items) == 0 {
		return nil
	}
	return items[g.IntN(len(items))]
}

// addDisk returns nil if the VM has enough. No target is used twice, since the running VM may still have a removed disk.
func (g *guest) addDisk() *modelDisk {
	if len(g.disks) >= 4 {
		return nil
	}
	n := g.next()
	g.disks = append(g.disks, &modelDisk{target: fmt.Sprintf("vd%c%c", 'a'+n/26%26, 'a'+n%26), newest: g.image()})
	return g.disks[len(g.disks)-1]
}

// unusedModel returns a model that no NIC has, by which the judge tells them apart, or "".
func (g *guest) unusedModel() string {
	free := where([]string{"virtio", "e1000", "rtl8139", "ne2k_pci", "pcnet"}, func(model string) bool {
		return !slices.ContainsFunc(g.nics, func(n *modelNIC) bool { return n.model == model })
	})
	return append(free, "")[0]
}

func (g *guest) attach(device string) {
	g.Must(g.T, "attach-device", g.name, g.Write(g.T, "device.xml", []byte(device)), "--config")
}

// movable returns a disk that a snapshot or a copy can take, or nil.
func (g *guest) movable() *modelDisk {
	return pick(g, where(g.disks, func(d *modelDisk) bool { return d.plugged || !g.running }))
}

// steps change the model, and the file or the VM. Those that must be held sync a file that does not stay.
var steps = map[string]func(g *guest){
	"declare a disk": func(g *guest) {
		if d := g.addDisk(); d != nil {
			d.declared = d.newest
		}
	},
	"retract a disk": func(g *guest) {
		d := pick(g, g.ourDisks())
		if len(g.ourDisks()) > 1 && d.newest == d.declared {
			g.disks = where(g.disks, func(other *modelDisk) bool { return other != d })
		} else if len(g.ourDisks()) > 1 {
			g.sync(strings.Replace(g.file(), diskXML(d.target, d.declared), "", 1), diff.HarmData)
		}
	},
	"declare another image": func(g *guest) {
		if d, image := pick(g, g.ourDisks()), g.image(); d.newest == d.declared {
			*d = modelDisk{target: d.target, declared: image, newest: image}
		} else {
			g.sync(strings.Replace(g.file(), d.declared, image, 1), diff.HarmData)
		}
	},
	"take the host's images into the file": func(g *guest) {
		for _, d := range g.ourDisks() {
			d.declared, d.copied = d.newest, false
		}
	},
	"declare a NIC": func(g *guest) {
		if model := g.unusedModel(); model != "" {
			g.nics = slices.Insert(g.nics, g.IntN(len(g.nics)+1), &modelNIC{model: model})
		}
	},
	"retract a NIC": func(g *guest) {
		n := pick(g, g.ourNICs())
		g.nics = where(g.nics, func(other *modelNIC) bool { return other != n })
	},
	"edit a NIC": func(g *guest) {
		if n, model := pick(g, g.ourNICs()), g.unusedModel(); n != nil && model != "" {
			n.model = model
		}
	},
	"put a NIC on another network in its place": func(g *guest) {
		if n := pick(g, g.ourNICs()); n != nil {
			other := strings.Replace(n.xml(), "'user'>", "'bridge'><source bridge='br9'/>", 1)
			g.sync(strings.Replace(g.file(), n.xml(), other, 1), diff.HarmIdentity)
		}
	},
	"declare a password": func(g *guest) { g.password, g.declaresPassword = fmt.Sprint("pw", g.next()), true },
	"drop the password": func(g *guest) {
		if g.declaresPassword {
			g.sync(strings.Replace(g.file(), " passwd='"+g.password+"'", "", 1), diff.HarmExposure)
		}
	},
	"turn to an open spice display": func(g *guest) {
		if g.password != "" {
			g.sync(strings.NewReplacer("'vnc'", "'spice'", " passwd='"+g.password+"'", "").Replace(g.file()), diff.HarmExposure)
		}
	},
	"sync a file with no disks": func(g *guest) {
		if len(g.ourDisks()) == len(g.disks) {
			g.sync(named(g.name, "<title>the wrong file</title>"), diff.HarmWholesale)
		}
	},
	"declare another writer's target": func(g *guest) {
		if d := pick(g, where(g.disks, func(d *modelDisk) bool { return d.declared == "" })); d != nil {
			g.sync(strings.Replace(g.file(), "<devices>", "<devices>"+diskXML(d.target, g.image()), 1), diff.HarmClash)
		}
	},
	"misspell <devices>": func(g *guest) {
		Fails(g, trySync(g.T, g.conn, strings.ReplaceAll(g.file(), "devices>", "device>")).Err, "did you mean <devices>")
	},
	"prune": func(g *guest) {
		g.disks, g.nics = g.ourDisks(), g.ourNICs()
		g.syncWith(g.file(), host.SyncOptions{Prune: true})
	},
	"attach a disk": func(g *guest) {
		if d := g.addDisk(); d != nil {
			g.attach(diskXML(d.target, d.newest))
		}
	},
	"attach a NIC": func(g *guest) {
		if n := (&modelNIC{model: g.unusedModel(), mac: fmt.Sprintf("52:54:00:ff:%02x:%02x", g.next()/256, g.serial%256), theirs: true}); n.model != "" {
			g.nics = append(g.nics, n)
			g.attach(strings.Replace(n.xml(), "<model", "<mac address='"+n.mac+"'/><model", 1))
		}
	},
	"detach a NIC": func(g *guest) {
		if n := pick(g, g.nics); n != nil {
			g.Must(g.T, "detach-interface", g.name, "user", "--mac", n.mac, "--config")
			g.nics = where(g.nics, func(other *modelNIC) bool { return other != n || !n.theirs })
		}
	},
	"detach a disk": func(g *guest) {
		if d := pick(g, where(g.disks, func(d *modelDisk) bool { return d.declared == "" || d.declared == d.newest })); d != nil && len(g.disks) > 1 {
			g.Must(g.T, "detach-disk", g.name, d.target, "--config")
			g.disks = where(g.disks, func(other *modelDisk) bool { return other != d || d.declared != "" })
		}
	},
	"take an external snapshot": func(g *guest) {
		d := g.movable()
		if d == nil {
			return
		}
		d.newest = g.path()
		args := []string{"snapshot-create-as", g.name, fmt.Sprint("s", g.serial), "--disk-only", "--diskspec", d.target + ",file=" + d.newest}
		for _, other := range elementOf(g.T, g.Must(g.T, "dumpxml", g.name)).at("devices").all("disk") {
			if target := other.at("target").attr("dev"); target != d.target {
				args = append(args, "--diskspec", target+",snapshot=no")
			}
		}
		g.Must(g.T, args...)
	},
	"copy a disk and pivot": func(g *guest) {
		if d := g.movable(); d != nil && g.running {
			d.newest, d.copied = g.path(), true
			g.Must(g.T, "blockcopy", g.name, d.target, d.newest, "--format", "qcow2", "--wait", "--pivot", "--transient-job")
		}
	},
	"set a password by hand": func(g *guest) {
		if password := fmt.Sprint("hand", g.next()); !g.declaresPassword {
			g.Define(g.T, strings.NewReplacer(" passwd='"+g.password+"'", "", "<graphics ", "<graphics passwd='"+password+"' ").Replace(g.Definition(g.T, g.name)))
			g.password = password
		}
	},
	"start or stop": func(g *guest) {
		if g.running = !g.running; g.running {
			g.Must(g.T, "start", g.name, "--paused")
			Same(g, trySync(g.T, g.conn, g.file()).Pending.String(), "")
		} else {
			g.Must(g.T, "destroy", g.name)
		}
		for _, d := range g.disks {
			d.plugged = g.running
		}
	},
}

func (g *guest) sync(file string, harms ...diff.Harm) { g.syncWith(file, host.SyncOptions{}, harms...) }

// syncWith syncs twice, and judges what was held and what the VM is.
func (g *guest) syncWith(file string, o host.SyncOptions, harms ...diff.Harm) {
	g.Helper()
	want := map[diff.Harm]bool{}
	if !slices.Contains(harms, diff.HarmWholesale) && slices.ContainsFunc(g.ourDisks(), func(d *modelDisk) bool { return d.copied }) {
		want[diff.HarmData] = true
	}
	for _, harm := range harms {
		want[harm] = true
		g.seen[harm]++
	}
	var first string
	for range 2 {
		results, err := g.conn.Sync(ctx, documents(g, file), o)
		Must(g, err)
		Must(g, results[0].Err)
		held := map[diff.Harm]bool{}
		for _, c := range results[0].Held {
			held[c.Harm] = true
		}
		if !maps.Equal(held, want) {
			g.Fatalf("held %v, want %v:\n%s\nwritten:\n%s", held, want, results[0].Held, results[0].Changes)
		}
		if dump := g.Definition(g.T, g.name); first == "" {
			first = dump
		} else if dump != first {
			g.Fatalf("a second sync has written:\n%s", results[0].Changes)
		}
	}
	g.judge(elementOf(g.T, first))
}

func (g *guest) judge(dump element) {
	g.Helper()
	devices, images, macs := dump.at("devices"), map[string]string{}, map[string]string{}
	for _, disk := range devices.all("disk") {
		images[disk.at("target").attr("dev")] = disk.at("source").attr("file")
	}
	for _, nic := range devices.all("interface") {
		macs[nic.at("model").attr("type")] = nic.at("mac").attr("address")
	}
	Same(g, fmt.Sprint(len(devices.all("disk")), len(devices.all("interface"))), fmt.Sprint(len(g.disks), len(g.nics)))
	for _, d := range g.disks {
		Same(g, images[d.target], d.newest)
	}
	for _, n := range g.nics {
		if n.mac == "" {
			n.mac = macs[n.model]
		}
		Same(g, macs[n.model], n.mac)
	}
	Same(g, dump.at("os", "nvram").Text, g.nvram)
	Same(g, len(devices.all("graphics")), 1)
	Same(g, devices.at("graphics").attr("passwd"), g.password)
	if d := pick(g, g.disks); !g.Failed() {
		g.readAndWrite(d, images[d.target])
	}
	if g.Failed() {
		g.FailNow()
	}
}

// readAndWrite has QEMU read the guest's last write from the image in the definition, and then make the next.
func (g *guest) readAndWrite(d *modelDisk, image string) {
	g.run("qemu-io", "-r", "-U", "-f", "qcow2", "-c", fmt.Sprintf("read -P %d 0 4k", d.stamp), image)
	d.stamp = d.stamp%255 + 1
	write := fmt.Sprintf("write -P %d 0 4k", d.stamp)
	if !d.plugged {
		g.run("qemu-io", "-f", "qcow2", "-c", write, image)
		return
	}
	for _, disk := range elementOf(g.T, g.Must(g.T, "dumpxml", g.name)).at("devices").all("disk") {
		if disk.at("target").attr("dev") == d.target {
			device := "/machine/peripheral/" + disk.at("alias").attr("name") + "/virtio-backend"
			g.Must(g.T, "qemu-monitor-command", g.name, "--hmp", fmt.Sprintf("qemu-io -d %s %q", device, write))
			g.Must(g.T, "qemu-monitor-command", g.name, "--hmp", "qemu-io -d "+device+" flush")
		}
	}
}

func TestTheJudge(t *testing.T) {
	t.Parallel()
	const seeds, length = 3, 90
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := &guest{T: t, Daemon: libvirttest.StartDaemon(t), Rand: rand.New(rand.NewPCG(seed, 21)), name: "judged", seen: map[diff.Harm]int{}}
			g.conn = connect(t, g.URI)
			variables, err := os.ReadFile("/usr/share/OVMF/OVMF_VARS_4M.fd")
			if err != nil {
				Missing(t, "OVMF (see CONTRIBUTING.md)")
			}
			g.nvram = g.Write(t, "own.fd", variables)
			steps["declare a disk"](g)
			steps["declare a NIC"](g)
			g.Define(t, strings.Replace(g.file(), "</loader>", "</loader><nvram>"+g.nvram+"</nvram>", 1))
			g.sync(g.file())
			var story []string
			defer func() {
				if t.Failed() {
					t.Logf("after: %s\n%s\n%s", strings.Join(story, ", "), g.file(), g.Definition(t, g.name))
				}
			}()
			names := slices.Sorted(maps.Keys(steps))
			for len(story) < length {
				for _, i := range g.Perm(len(names)) {
					story = append(story, names[i])
					steps[names[i]](g)
					g.sync(g.file())
				}
			}
			t.Logf("FIGURE libvirt %s: the judge took a VM through %d steps, and saw these harms held: %v", g.Version, len(story), g.seen)
		})
	}
}
