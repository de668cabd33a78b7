package pcie_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

var macs = regexp.MustCompile(` 52:54:00[0-9a-f:]*`)

func layout(t *testing.T, version string, xml []byte) string {
	t.Helper()
	topology, err := pcie.Options{Libvirt: version}.Ports(Parse(t, xml))
	Must(t, err)
	return strings.Join(strings.Fields(strings.ReplaceAll(topology.String(), " (predicted)", "")), " ")
}

// A dump states every address, so its layout is libvirt's own.
func TestThePredictionEqualsEachVersionsDump(t *testing.T) {
	for name, version := range map[string]string{"controller-order": "11.3", "crypto-is-legacy": "11.3", "arm-scsi-default": "12.8", "second-scsi-model": "12.8", "nvme-disk": "12.8"} {
		want := macs.ReplaceAllString(layout(t, version, Read(t, "cases/"+name+"/dump-"+version)), "")
		Same(t, layout(t, version, Read(t, "cases/"+name+"/before.xml")), want)
	}
}

func TestAVersionBetweenHasTheRulesOfItsTime(t *testing.T) {
	arm := Read(t, "cases/arm-scsi-default/before.xml")
	Same(t, layout(t, "11.5", arm), layout(t, "", arm))
	Same(t, layout(t, "11.6.0", arm), layout(t, "12.8", arm))
	Same(t, layout(t, "11.5", arm) == layout(t, "11.6", arm), false)
	_, err := pcie.Options{Libvirt: "13.0"}.Reserve(Parse(t, arm), 1)
	Fails(t, err, `"13.0"`, "9.0, 11.3, 12.8")
}

func TestReserveWritesAModelOnlyWhereVersionsDiffer(t *testing.T) {
	for version, model := range map[string]string{"9.0": "lsilogic", "12.8": "virtio-scsi"} {
		d := Case(t, "arm-scsi-default/before")
		_, err := pcie.Options{Libvirt: version}.Reserve(d, 2)
		Must(t, err)
		Contains(t, d.String(), "model='"+model+"'")
	}
	d := Parse(t, Domain(Devices("<controller type='scsi'/>")))
	_, err := pcie.Reserve(d, 2)
	Must(t, err)
	Contains(t, d.String(), "<controller type='scsi'/>")
}

func TestAPortGoesBesideADMIBridge(t *testing.T) {
	d := Case(t, "dmi-bridge/before")
	before := d.Bytes()
	_, err := pcie.Reserve(d, 1)
	Must(t, err)
	Same(t, diff.Compare(Case(t, "dmi-bridge/after"), d).String(), "")
	Same(t, OnlyAdds(string(before), d.String()), true)
}

func TestPinWritesOutWhatLibvirtWouldAssign(t *testing.T) {
	const head = "<domain type='qemu'>\n  <os><type machine='ubuntu-q35'>hvm</type></os>\n  <devices>\n"
	d := Parse(t, head+"    <controller type='usb' model='none'/>\n    <rng model='virtio'>\n      <address type='pci'/>\n    </rng>\n    <memballoon model='none'/>\n  </devices>\n</domain>")
	Must(t, pcie.Pin(d))
	Same(t, d.String(), head+`    <controller type='usb' model='none'/>
    <controller type='pci' index='1' model='pcie-root-port'>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x0' multifunction='on'/>
    </controller>
    <controller type='pci' index='2' model='pcie-root-port'>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x1'/>
    </controller>
    <controller type='sata' index='0'>
      <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
    </controller>
    <rng model='virtio'>
      <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
    </rng>
    <memballoon model='none'/>
  </devices>
</domain>`)
}

func TestAnI440FXHasSlots(t *testing.T) {
	d := Parse(t, strings.Replace(Domain(Devices("<interface type='user'/>")), "q35", "pc", 1))
	topology, err := pcie.Ports(d)
	Must(t, err)
	Contains(t, topology.String(), "interface         0000:00:02.0", "free hotplug slots: 28")
}
