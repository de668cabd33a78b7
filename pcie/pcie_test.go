package pcie_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fuzz"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

const bare = "<controller type='usb' model='none'/><memballoon model='none'/>"

func port(content string) string {
	return "<controller type='pci' index='1' model='pcie-root-port'>" + content + "</controller>"
}

func TestPortsPredictsAnUnaddressedDomain(t *testing.T) {
	topology, err := pcie.Ports(Parse(t, Domain(Devices("<disk><target dev='sdb' bus='scsi'/></disk><disk><target dev='sdc' bus='sata'/></disk><interface type='user'/>"))))
	Must(t, err)
	Same(t, topology.String(), `pcie-root
├─ pcie-root-port 1         0000:00:01.0  bus 01 (predicted)
│  └─ pcie-to-pci-bridge 2  0000:01:00.0  bus 02 (predicted)
│     ├─ interface          0000:02:01.0  pci-0000:02:01.0 (predicted)
│     └─ controller scsi 0  0000:02:02.0  pci-0000:02:02.0 (predicted)
│        └─ disk sdb        0000:02:02.0  pci-0000:02:02.0-scsi-0:0:1:0 (predicted)
├─ pcie-root-port 3         0000:00:01.1  bus 03 (predicted)
│  └─ controller usb 0      0000:03:00.0  pci-0000:03:00.0 (predicted)
├─ pcie-root-port 4         0000:00:01.2  bus 04 (predicted)
│  └─ memballoon            0000:04:00.0  pci-0000:04:00.0 (predicted)
├─ pcie-root-port 5         0000:00:01.3  bus 05, free (predicted)
└─ controller sata 0        0000:00:1f.2  pci-0000:00:1f.2 (predicted)
   └─ disk sdc              0000:00:1f.2  pci-0000:00:1f.2-ata-3 (predicted)
free hotplug ports: 1
`)
}

func TestReserveOnlyAddsLines(t *testing.T) {
	for name, free := range map[string]int{"node.xml": 1, "cases/no-free-root-port/before.xml": 0} {
		before := string(Read(t, name))
		d := Parse(t, before)
		added, err := pcie.Reserve(d, 12)
		Must(t, err)
		Same(t, added, 12-free)
		Same(t, OnlyAdds(before, d.String()), true)
	}
}

func TestNewPortsGoBehindTheLastBridgeInUse(t *testing.T) {
	d := Parse(t, Domain(Devices(bare, port("<address type='pci' slot='5'/>"), "<rng model='virtio'/>")))
	_, err := pcie.Reserve(d, 1)
	Must(t, err)
	Contains(t, d.String(), "index='2' model='pcie-root-port'><address type='pci' domain='0x0000' bus='0x00' slot='0x05' function='0x1'/>")
}

func TestReserveRefuses(t *testing.T) {
	const dmi = "<controller type='pci' index='1' model='dmi-to-pci-bridge'/><controller type='pci' index='2' model='pci-bridge'/>"
	for _, c := range []struct {
		domain string
		free   int
		kind   error
		want   string
	}{
		{strings.Replace(Domain(), "q35", "pc", 1), 1, pcie.ErrNotPCIe, `machine="pc"`},
		{string(Read(t, "cases/s390x-no-fwcfg/before.xml")), 0, pcie.ErrNotPCIe, "s390x"},
		{"<domain/>", 1, pcie.ErrNotPCIe, `machine=""`},
		{Domain(Devices(bare)), 241, pcie.ErrFull, "at most 240 free ports fit"},
		{Domain(Devices(bare, "<video/>")), 1 << 62, pcie.ErrFull, "at most 232"},
		{strings.Replace(Domain(), "x86_64' machine='q35", "aarch64' machine='virt", 1), 249, pcie.ErrFull, "at most 248"},
		{Domain(Devices(bare, "<controller type='pci' index='1' model='pcie-expander-bus'><target busNr='9'/></controller>")), 9, pcie.ErrFull, "at most 8"},
		{Domain(Devices(bare, dmi, "<interface><mac address='52:54:00:00:00:01'/></interface>")), 8, pcie.ErrFull, "at most 7 free ports fit; another would move interface 52:54:00:00:00:01"},
		{Domain(Devices(strings.Repeat("<rng model='virtio'/>", 300))), 1, pcie.ErrFull, "remove devices"},
		{Domain(), -1, nil, "0 or more"},
		{Domain(Devices(port(""), port(""))), 1, nil, "controller[2]: another PCI controller has index 1"},
		{Domain(Devices("<controller type='pci' index='0x3' model='pcie-root-port'/>")), 1, nil, "not a decimal number"},
		{Domain(Devices("<controller type='pci' model='pcie-root-port'/>")), 1, nil, "declare pcie-root first"},
		{Domain(Devices("<rng><address type='pci' slot='08'/></rng>")), 1, nil, `/domain/devices/rng: the PCI address has slot="08"`},
		{Domain(Devices(strings.Repeat("<rng><address type='pci' slot='3'/></rng>", 2))), 1, nil, "used twice"},
	} {
		d := Parse(t, c.domain)
		_, err := pcie.Reserve(d, c.free)
		Fails(t, err, c.want)
		if c.kind != nil && !errors.Is(err, c.kind) {
			t.Errorf("%v does not wrap %v", err, c.kind)
		}
		Same(t, d.String(), c.domain)
	}
	_, err := pcie.Reserve(Parse(t, Domain(Devices(bare))), 240)
	Must(t, err)
}

func FuzzReserveIsIdempotent(f *testing.F) {
	for _, file := range Files(f, Path("testdata")) {
		f.Add(file.Data, uint8(3))
	}
	f.Add([]byte("\x00\x00\x00\x0a\x03\x01\x0a\x04\x00\x09\x00\x00\x03\x08"), uint8(9))
	f.Fuzz(func(t *testing.T, input []byte, free uint8) {
		d, err := domainxml.Parse(input)
		if err != nil {
			d = Parse(t, fuzz.Domain(input))
		}
		before := d.Bytes()
		was, _ := pcie.Ports(d)
		added, err := pcie.Reserve(d, int(free))
		if err != nil {
			Same(t, string(d.Bytes()), string(before))
			return
		}
		once := d.Bytes()
		now, err := pcie.Ports(Parse(t, once))
		Must(t, err)
		Same(t, now.Free(), max(int(free), was.Free()))
		Same(t, added, now.Free()-was.Free())
		Must(t, diff.Check(before, once))
		added, err = pcie.Reserve(d, int(free))
		Must(t, err)
		Same(t, added, 0)
		Same(t, string(d.Bytes()), string(once))
	})
}

// QEMU does not start with two ports in one chassis, and a port's chassis is its index unless it says otherwise.
func TestANewPortAvoidsAChassisInUse(t *testing.T) {
	d := Parse(t, strings.Replace(string(Read(t, "node.xml")), "chassis='1'", "chassis='4'", 1))
	_, err := pcie.Reserve(d, 2)
	Must(t, err)
	Contains(t, d.String(), "index='4' model='pcie-root-port'>\n      <target chassis='1'/>")
}

func TestReserveSlotsAddsABridgeOnlyIfSlotsAreShort(t *testing.T) {
	d := Parse(t, Domain(Devices(bare, port(""))))
	for _, step := range []struct{ free, bridges int }{{0, 0}, {1, 1}, {31, 1}, {32, 2}} {
		Must(t, pcie.ReserveSlots(d, step.free))
		Same(t, strings.Count(d.String(), "model='pcie-to-pci-bridge'"), step.bridges)
		Same(t, strings.Count(d.String(), "model='pcie-root-port'"), 1+step.bridges)
	}
	Fails(t, pcie.ReserveSlots(d, -1), "0 or more")
}
