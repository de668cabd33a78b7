//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

// dumped is what a dump says of PCI, worked out without domkeep.
type dumped struct {
	devices []string // each with its address in the XML and in the guest
	all     []string // the guest address of everything, PCI controllers too
	models  []string // of the controllers, by index
	free    int
}

func readDump(t *testing.T, dump []byte) dumped {
	t.Helper()
	doc := etree.NewDocument()
	Must(t, doc.ReadFromBytes(dump))
	number := func(e *etree.Element, attr string) int {
		n, err := strconv.ParseInt(e.SelectAttrValue(attr, "0"), 0, 0)
		Must(t, err)
		return int(n)
	}
	onBus := map[int][]*etree.Element{}
	for _, address := range doc.FindElements("/domain/devices/*/address[@type='pci']") {
		onBus[number(address, "bus")] = append(onBus[number(address, "bus")], address)
	}
	var d dumped
	var walk func(index, guest int) int
	walk = func(index, guest int) int {
		last := guest
		slices.SortFunc(onBus[index], func(a, b *etree.Element) int {
			return 8*(number(a, "slot")-number(b, "slot")) + number(a, "function") - number(b, "function")
		})
		for _, address := range onBus[index] {
			device := address.Parent()
			at := fmt.Sprintf("0000:%02x:%02x.%d", guest, number(address, "slot"), number(address, "function"))
			if guest > 255 {
				at = ""
			}
			name := device.Tag
			switch name {
			case "controller":
				name += " " + device.SelectAttrValue("type", "") + " " + device.SelectAttrValue("index", "")
			case "disk":
				name += " " + device.SelectElement("target").SelectAttrValue("dev", "")
			}
			d.all = append(d.all, at+" "+name)
			switch model := device.SelectAttrValue("model", ""); {
			case !strings.HasPrefix(name, "controller pci"):
				d.devices = append(d.devices, fmt.Sprintf("%s #%d on bus %d at %s", name, slices.Index(device.Parent().SelectElements(device.Tag), device)*btoi(device.Tag != "controller" && device.Tag != "disk"), index, at))
			case strings.HasSuffix(model, "-expander-bus"):
				walk(number(device, "index"), number(device.SelectElement("target"), "busNr"))
			default:
				last = walk(number(device, "index"), last+1)
				if (model == "pcie-root-port" || model == "pcie-switch-downstream-port") && len(onBus[number(device, "index")]) == 0 &&
					device.FindElement("target[@hotplug='off']") == nil {
					d.free++
				}
			}
		}
		return last
	}
	walk(0, 0)
	controllers := doc.FindElements("/domain/devices/controller[@type='pci']")
	d.models = make([]string, len(controllers))
	for _, c := range controllers {
		index, model := number(c, "index"), c.SelectAttrValue("model", "")
		d.models[index] = model
		if doc.FindElement("//controller[@model='pci-root']") != nil && model != "pci-expander-bus" && c.FindElement("target[@hotplug='off']") == nil {
			used := map[int]bool{0: true, btoi(index == 0): true} // the board's own
			for _, address := range onBus[index] {
				used[number(address, "slot")] = true
			}
			d.free += 32 - len(used)
		}
	}
	slices.Sort(d.devices)
	slices.Sort(d.all)
	return d
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// view returns a topology in the terms of dumped.
func view(topology pcie.Topology) (all, models []string) {
	for _, port := range topology {
		models = append(models, port.Model)
		for _, device := range port.Devices {
			if !strings.HasPrefix(device.Name, "controller") && !strings.HasPrefix(device.Name, "disk") {
				device.Name, _, _ = strings.Cut(device.Name, " ")
			}
			all = append(all, device.Address+" "+device.Name)
		}
	}
	slices.Sort(all)
	return all, models
}

// predicts checks the prediction for a domain against libvirt's dump of it.
func predicts(t *testing.T, j judged) bool {
	t.Helper()
	actual := readDump(t, j.Dump)
	topology, err := pcie.Options{Libvirt: j.Version}.Ports(Parse(t, j.Input))
	if all, models := view(topology); err != nil || !slices.Equal(all, actual.all) || !slices.Equal(models, actual.models) || topology.Free() != actual.free {
		t.Errorf("%s: %v\npredicted %d free, %q\nlibvirt has %d free, %q\n%s", j.Name, err, topology.Free(), all, actual.free, actual.all, j.Input)
		return false
	}
	return true
}

func endpoints(all []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return strings.Contains(s, "controller pci") })
}

// follows reports whether libvirt has put the devices where the named version is predicted to
// put those of the input. That prediction has a judge of its own. libvirt may not know them all.
func follows(t *testing.T, named string, input []byte, actual dumped) bool {
	topology, err := pcie.Options{Libvirt: named}.Ports(Parse(t, input))
	Must(t, err)
	predicted, _ := view(topology)
	newer := func(s string) bool { return strings.HasSuffix(s, "crypto") || strings.HasSuffix(s, "pstore") }
	return slices.Equal(slices.DeleteFunc(endpoints(predicted), newer), slices.DeleteFunc(endpoints(actual.all), newer))
}

// tooNew reports whether err refuses a device that libvirt 9.0 lacks, as docs/pcie.md says it may.
func tooNew(err error) bool { return strings.Contains(err.Error(), "libvirt 9.0 drops <") }

// stated counts the PCI addresses that say where.
func stated(t *testing.T, xml []byte) (count int) {
	for _, address := range tree(t, xml).FindElements("/domain/devices/*/address[@type='pci']") {
		count += btoi(strings.Trim(address.SelectAttrValue("bus", "")+address.SelectAttrValue("slot", ""), "0x") != "")
	}
	return count
}

// pins checks Pin, for the named version, against libvirt.
func pins(t *testing.T, libvirt *libvirttest.Driver, j judged, named string) {
	t.Helper()
	d, o := Parse(t, j.Input), pcie.Options{Libvirt: named}
	if err := o.Pin(d); err != nil {
		if _, unpredictable := o.Ports(d); !tooNew(err) && (named == j.Version || unpredictable == nil) {
			t.Errorf("%s: %v\n%s", j.Name, err, j.Input)
		}
		return
	}
	pinned := d.Bytes()
	dump, err := libvirt.Dump(t, pinned)
	if err != nil {
		t.Errorf("%s: libvirt refuses what is pinned for %s: %v\n%s", j.Name, named, err, pinned)
		return
	}
	if after := readDump(t, dump); !follows(t, named, j.Input, after) || named == j.Version && !slices.Equal(after.all, readDump(t, j.Dump).all) {
		t.Errorf("%s: pinning for %s gives %q\n%s", j.Name, named, after.all, pinned)
	}
	if named == j.Version && stated(t, pinned) < stated(t, dump) {
		t.Errorf("%s: not every address is written out\n%s", j.Name, pinned)
	}
	Must(t, o.Pin(d))
	Same(t, d.String(), string(pinned))
}

// reserves checks Reserve, for the named version, against libvirt, and reports whether it refused.
func reserves(t *testing.T, libvirt *libvirttest.Driver, j judged, named string, asked int) (refused bool) {
	t.Helper()
	fail := func(format string, args ...any) {
		t.Errorf("%s for %s: %s\n%s", j.Name, named, fmt.Sprintf(format, args...), j.Input)
	}
	d, o := Parse(t, j.Input), pcie.Options{Libvirt: named}
	added, err := o.Reserve(d, asked)
	if _, unpredictable := o.Ports(d); errors.Is(err, pcie.ErrNotPCIe) || err != nil && unpredictable != nil && named != j.Version {
		return false
	} else if err != nil {
		if !errors.Is(err, pcie.ErrFull) || !strings.Contains(err.Error(), "another would move") && !tooNew(err) || string(d.Bytes()) != string(j.Input) {
			fail("%v", err)
		}
		return true
	}
	reserved := d.Bytes()
	dump, err := libvirt.Dump(t, reserved)
	if err != nil {
		fail("libvirt refuses the result: %v\n%s", err, reserved)
		return false
	}
	before, after := readDump(t, j.Dump), readDump(t, dump)
	stayed := slices.Equal(after.devices, before.devices)
	exact := stayed && after.free == max(asked, before.free) && added == after.free-before.free
	if named == j.Version && !exact || after.free < asked || !stayed && !follows(t, named, j.Input, after) {
		fail("asked for %d, added %d, libvirt has %d free\nbefore %q\nafter  %q\n%s", asked, added, after.free, before.devices, after.devices, reserved)
	}
	if added, err := o.Reserve(d, asked); added != 0 || err != nil || string(d.Bytes()) != string(reserved) {
		fail("a second call added %d: %v", added, err)
	}
	if err := diff.Check(j.Input, reserved); err != nil && named == "11.3" {
		fail("%v", err)
	}
	return false
}

// agree checks the prediction, and Pin and Reserve for libvirt's own version and one other.
func agree(t *testing.T, libvirt *libvirttest.Driver, j judged, other string, asked int) (refused bool) {
	t.Helper()
	if !predicts(t, j) {
		return false
	}
	pins(t, libvirt, j, j.Version)
	pins(t, libvirt, j, other)
	reserves(t, libvirt, j, other, asked)
	return reserves(t, libvirt, j, j.Version, asked)
}

var versions = []string{"9.0", "11.3", "12.8"}

func TestLibvirtAgreesOnTheCorpus(t *testing.T) {
	t.Parallel()
	eachJudge(t, func(t *testing.T, dumps []judged) {
		var libvirt *libvirttest.Driver
		if !dumps[0].recorded {
			libvirt = libvirttest.Start(t)
		}
		var express, conventional, refusals int
		for i, j := range dumps {
			again := judged{Name: "the dump of " + j.Name, Input: j.Dump, Dump: j.Dump, Version: j.Version}
			switch {
			case strings.Contains(string(j.Dump), "'pcie-root'"):
				express++
			case strings.Contains(string(j.Dump), "machine='pc-i440fx"):
				conventional++
			default:
				continue
			}
			if predicts(t, again); libvirt == nil || !strings.Contains(string(j.Dump), "'pcie-root'") && i%8 != 0 {
				predicts(t, j)
			} else {
				refusals += btoi(agree(t, libvirt, j, versions[i%3], 4))
			}
		}
		t.Logf("FIGURE libvirt %s: PCI was predicted for %d Express and %d i440fx domains; Reserve refused %d", dumps[0].Version, express, conventional, refusals)
		if express < 50 || conventional < 50 {
			t.Error("libvirt defined too few")
		}
	})
}

func TestLibvirtAgreesOnRandomDomains(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	wanted := 500
	if n, err := strconv.Atoi(os.Getenv("DOMKEEP_RANDOM_DOMAINS")); err == nil {
		wanted = n
	}
	defined, refusals, seed := 0, 0, uint64(0)
	for ; defined < wanted && seed < uint64(4*wanted) && !t.Failed(); seed++ {
		r := rand.New(rand.NewPCG(seed, 1))
		j := judged{Name: fmt.Sprint("seed ", seed), Input: randomTopology(r, "/srv", false), Version: libvirt.Version}
		var err error
		if j.Dump, err = libvirt.Dump(t, j.Input); err == nil {
			defined, refusals = defined+1, refusals+btoi(agree(t, libvirt, j, versions[seed%3], r.IntN(12)))
		}
	}
	t.Logf("FIGURE libvirt %s: PCI was predicted for %d of %d random domains, all that it defines; Reserve refused %d", libvirt.Version, defined, seed, refusals)
	Same(t, defined, wanted)
}

// firmwareView waits for SeaBIOS to number the buses, and returns the addresses of the devices that have an id.
func firmwareView(t *testing.T, libvirt *libvirttest.Driver, name string, want int) []string {
	t.Helper()
	type device struct {
		Bus, Slot, Function int
		ID                  string                      `json:"qdev_id"`
		Bridge              *struct{ Devices []device } `json:"pci_bridge"`
	}
	var found []string
	var walk func([]device)
	walk = func(devices []device) {
		for _, d := range devices {
			if d.ID != "" || d.Bus == 0 && d.Slot == 31 && d.Function == 2 {
				found = append(found, fmt.Sprintf("0000:%02x:%02x.%d", d.Bus, d.Slot, d.Function))
			}
			if d.Bridge != nil {
				walk(d.Bridge.Devices)
			}
		}
	}
	for deadline := time.Now().Add(time.Minute); len(found) < want && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		out, err := libvirt.Run("qemu-monitor-command " + name + " query-pci")
		Must(t, err)
		var reply struct{ Return []struct{ Devices []device } }
		Must(t, json.Unmarshal([]byte(out), &reply))
		found = nil
		for _, root := range reply.Return {
			walk(root.Devices)
		}
	}
	slices.Sort(found)
	return found
}

func TestReservedDomainsStartAndTakeTheirHotplugs(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	libvirt.Write(t, "disk.img", make([]byte, 1<<20))
	const wanted = 16
	started, booted := 0, 0
	for seed := uint64(0); started < wanted && seed < 8*wanted; seed++ {
		r := rand.New(rand.NewPCG(seed, 2))
		xml := randomTopology(r, libvirt.Dir, true)
		d := Parse(t, xml)
		o := pcie.Options{Libvirt: libvirt.Version}
		if _, err := o.Reserve(d, 1+r.IntN(9)); err != nil {
			continue
		}
		topology, err := o.Ports(d)
		Must(t, err)
		name, err := libvirt.Create(t, d.Bytes(), "--paused")
		if err != nil {
			if _, unreserved := libvirt.Create(t, xml, "--paused"); unreserved == nil {
				t.Fatalf("seed %d starts only without the ports: %v\n%s", seed, err, d)
			}
			continue
		}
		started++
		if strings.Contains(string(xml), "q35") {
			var predicted []string
			for _, port := range topology {
				for _, device := range port.Devices {
					predicted = append(predicted, device.Address)
				}
			}
			slices.Sort(predicted)
			_, err := libvirt.Run("resume " + name)
			Must(t, err)
			Same(t, strings.Join(firmwareView(t, libvirt, name, len(predicted)), " "), strings.Join(predicted, " "))
			booted++
		}
		if got := libvirt.HotplugUntilFull(t, name); got != topology.Free() {
			t.Errorf("seed %d: %d hotplugs, %d promised\n%s", seed, got, topology.Free(), d)
		}
		libvirt.Destroy(name)
	}
	t.Logf("%d domains started, %d of them checked against SeaBIOS's bus numbers", started, booted)
	Same(t, started, wanted)
}

func TestAPortBesideADMIBridgeWorks(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	d := Parse(t, Domain(Devices("<controller type='pci' index='1' model='dmi-to-pci-bridge'/><controller type='pci' index='2' model='pci-bridge'/>",
		"<controller type='usb' model='none'/><memballoon model='none'/><interface type='user'><model type='e1000'/></interface>")))
	_, err := pcie.Reserve(d, 3)
	Must(t, err)
	name, err := libvirt.Create(t, d.Bytes(), "--validate")
	Must(t, err)
	Same(t, strings.Join(firmwareView(t, libvirt, name, 7), " "), "0000:00:1e.0 0000:00:1e.1 0000:00:1e.2 0000:00:1e.3 0000:00:1f.2 0000:01:00.0 0000:02:01.0")
	Same(t, libvirt.HotplugUntilFull(t, name), 3)
}

func TestReserveAvoidsWhatFailsAtStart(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	const bare = "<controller type='usb' model='none'/><memballoon model='none'/>"
	port := func(content string) string {
		return "<controller type='pci' index='1' model='pcie-root-port'>" + content + "</controller>"
	}
	device := func(value string) string {
		return "<qemu:commandline><qemu:arg value='-device'/><qemu:arg value='" + value + "'/></qemu:commandline>"
	}
	for name, c := range map[string]struct{ devices, args string }{
		"chassis of a new port":        {bare + port("<target chassis='3'/>"), ""},
		"chassis of an implied one":    {port("<target chassis='2'/>"), ""},
		"multifunction off":            {bare + port("<address type='pci' slot='2' multifunction='off'/>"), ""},
		"libvirt's own packing":        {port("<address type='pci' slot='1' multifunction='off'/>"), ""},
		"addr in qemu:arg":             {"", device("virtio-rng-pci,addr=2")},
		"addr where libvirt packs":     {"", device("virtio-rng-pci,addr=0x01.0")},
		"addr in JSON":                 {"", device(`{"driver":"virtio-rng-pci","bus":"pcie.0","addr":"0x2"}`)},
		"no addr, where libvirt packs": {"", device("virtio-rng-pci")},
		"no addr, in JSON":             {"", device(`{"driver":"virtio-rng-pci"}`)},
		"no addr":                      {bare, device("virtio-rng-pci")},
	} {
		d := Parse(t, "<domain type='qemu' "+QEMU+"><name>t</name><memory>65536</memory><os><type arch='x86_64' machine='q35'>hvm</type></os>"+
			"<features><acpi/></features><devices>"+c.devices+"</devices>"+c.args+"</domain>")
		_, err := pcie.Reserve(d, 10)
		Must(t, err)
		domain, err := libvirt.Create(t, d.Bytes(), "--paused", "--validate")
		if err != nil {
			t.Errorf("%s: %v\n%s", name, err, d)
			continue
		}
		Same(t, libvirt.HotplugUntilFull(t, domain), 10)
		libvirt.Destroy(domain)
	}
}
