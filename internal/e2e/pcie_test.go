//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/internal/libvirttest"
	. "github.com/domkeep/domkeep/internal/testkit"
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
			case model == "pcie-expander-bus":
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
		d.models[number(c, "index")] = c.SelectAttrValue("model", "")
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

// agree checks the prediction and a reservation against libvirt. It returns libvirt's
// dump, nil if libvirt refuses the domain, and whether Reserve refused.
func agree(t *testing.T, libvirt *libvirttest.Driver, name string, xml []byte, asked int) (dump []byte, refused bool) {
	t.Helper()
	dump, err := libvirt.Dump(t, xml)
	if err != nil {
		return nil, false
	}
	fail := func(format string, args ...any) { t.Errorf("%s: %s\n%s", name, fmt.Sprintf(format, args...), xml) }
	actual, d := readDump(t, dump), Parse(t, xml)
	topology, err := pcie.Ports(d)
	if err != nil {
		fail("%v", err)
		return dump, false
	}
	var predicted, models []string
	for _, port := range topology {
		models = append(models, port.Model)
		for _, device := range port.Devices {
			if !strings.HasPrefix(device.Name, "controller") && !strings.HasPrefix(device.Name, "disk") {
				device.Name, _, _ = strings.Cut(device.Name, " ")
			}
			predicted = append(predicted, device.Address+" "+device.Name)
		}
	}
	slices.Sort(predicted)
	if !slices.Equal(predicted, actual.all) || !slices.Equal(models, actual.models) || topology.Free() != actual.free {
		fail("predicted %d free, %q\nlibvirt has %d free, %q", topology.Free(), predicted, actual.free, actual.all)
		return dump, false
	}
	for _, c := range diff.Compare(d, Parse(t, dump)) {
		if c.Loss == diff.LossAddress {
			fail("libvirt's dump is said to move a device: %v", c)
		}
	}

	added, err := pcie.Reserve(d, asked)
	if err != nil {
		if !errors.Is(err, pcie.ErrFull) || !strings.Contains(err.Error(), "another would move") || string(d.Bytes()) != string(xml) {
			fail("%v", err)
		}
		return dump, true
	}
	reserved := d.Bytes()
	again, err := libvirt.Dump(t, reserved)
	if err != nil {
		fail("libvirt refuses the result: %v\n%s", err, reserved)
		return dump, false
	}
	if after := readDump(t, again); after.free != max(asked, actual.free) || added != after.free-actual.free || !slices.Equal(after.devices, actual.devices) {
		fail("asked for %d, added %d, libvirt has %d free\nbefore %q\nafter  %q\n%s", asked, added, after.free, actual.devices, after.devices, reserved)
	}
	if added, err := pcie.Reserve(d, asked); added != 0 || err != nil || string(d.Bytes()) != string(reserved) {
		fail("a second call added %d: %v", added, err)
	}
	if err := diff.Check(xml, reserved); err != nil {
		fail("%v", err)
	}
	return dump, false
}

var (
	domainType = regexp.MustCompile(`(<domain[^>]*\stype=.)kvm`)
	unknown    = regexp.MustCompile(`<emulator>[^<]*</emulator>|<watchdog model=.itco[^>]*/>|(?s:<crypto .*</crypto>)`)
)

// emulated makes a corpus domain fit a host without KVM, and a libvirt from before the iTCO watchdog and <crypto>.
func emulated(xml []byte) []byte {
	return unknown.ReplaceAll(domainType.ReplaceAll(xml, []byte("${1}qemu")), nil)
}

func TestLibvirtAgreesOnTheCorpus(t *testing.T) {
	t.Parallel()
	corpus, libvirt := Corpus(t), libvirttest.Start(t)
	var candidates, defined, refusals int
	for _, file := range corpus {
		if _, err := pcie.Ports(Parse(t, file.Data)); errors.Is(err, pcie.ErrNotPCIe) {
			continue
		}
		candidates++
		dump, refused := agree(t, libvirt, file.Name, emulated(file.Data), 4)
		if dump != nil {
			_, refusedDump := agree(t, libvirt, "the dump of "+file.Name, dump, 4)
			defined, refusals = defined+1, refusals+btoi(refused)
			Same(t, refusedDump, refused)
		}
	}
	t.Logf("%d q35 and virt domains, %d that libvirt defines, %d refused because a device would move", candidates, defined, refusals)
	if defined < 140 {
		t.Errorf("libvirt defined only %d domains", defined)
	}
}

func TestLibvirtAgreesOnRandomDomains(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	wanted := 500
	if n, err := strconv.Atoi(os.Getenv("DOMKEEP_RANDOM_DOMAINS")); err == nil {
		wanted = n
	}
	defined, refusals, seed := 0, 0, uint64(0)
	for ; defined < wanted && seed < uint64(2*wanted) && !t.Failed(); seed++ {
		r := rand.New(rand.NewPCG(seed, 1))
		dump, refused := agree(t, libvirt, fmt.Sprint("seed ", seed), randomTopology(r, "/srv", false), r.IntN(12))
		defined, refusals = defined+btoi(dump != nil), refusals+btoi(refused)
	}
	t.Logf("%d domains, %d that libvirt defines, %d refused because a device would move", seed, defined, refusals)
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
	for seed := uint64(0); started < wanted && seed < 4*wanted; seed++ {
		r := rand.New(rand.NewPCG(seed, 2))
		xml := randomTopology(r, libvirt.Dir, true)
		d := Parse(t, xml)
		if _, err := pcie.Reserve(d, 1+r.IntN(9)); err != nil {
			continue
		}
		topology, err := pcie.Ports(d)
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
		"chassis of a new port":     {bare + port("<target chassis='3'/>"), ""},
		"chassis of an implied one": {port("<target chassis='2'/>"), ""},
		"multifunction off":         {bare + port("<address type='pci' slot='2' multifunction='off'/>"), ""},
		"libvirt's own packing":     {port("<address type='pci' slot='1' multifunction='off'/>"), ""},
		"addr in qemu:arg":          {"", device("virtio-rng-pci,addr=2")},
		"addr where libvirt packs":  {"", device("virtio-rng-pci,addr=0x01.0")},
		"addr in JSON":              {"", device(`{"driver":"virtio-rng-pci","bus":"pcie.0","addr":"0x2"}`)},
		"no addr":                   {bare, device("virtio-rng-pci")},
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
