//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

// guestInit prints what udev makes of the devices.
const guestInit = `modprobe -a virtio_blk virtio_net virtio_scsi sd_mod ahci e1000
until [ -e /dev/sdb ]; do sleep 1; done
path() { udevadm test-builtin path_id $1 2>/dev/null | sed -n 's/^ *ID_PATH\(_ATA_COMPAT\)*=//p' | tail -n 1; }
for disk in /sys/block/?d?; do echo "SEEN $(path $disk) $(cat $disk/size)"; done
for nic in /sys/class/net/e*; do echo "SEEN $(path $nic) $(cat $nic/address)"; done
`

func TestALinuxGuestSeesThePredictedAddresses(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)

	// Each disk has its own size in sectors, by which the guest tells them apart.
	marks := map[string]string{"interface 52:54:00:00:00:01": "52:54:00:00:00:01", "interface 52:54:00:00:00:02": "52:54:00:00:00:02"}
	var disks string
	for i, disk := range [][2]string{{"vdb", "virtio"}, {"vda", "virtio"}, {"sdc", "scsi"}, {"sdb", "sata"}} {
		marks["disk "+disk[0]] = fmt.Sprint(2048 * (i + 1))
		disks += fmt.Sprintf("<disk type='file'><source file='%s'/><target dev='%s' bus='%s'/></disk>", libvirt.Write(t, disk[0], make([]byte, (i+1)<<20)), disk[0], disk[1])
	}
	d := Parse(t, strings.NewReplacer(">64<", ">1024<").Replace(Domain(Devices(disks,
		"<controller type='pci' index='2' model='pcie-root-port'><address type='pci' slot='5'/></controller><controller type='scsi' model='virtio-scsi'/>",
		"<interface type='user'><mac address='52:54:00:00:00:01'/><model type='virtio'/></interface>",
		"<interface type='user'><mac address='52:54:00:00:00:02'/><model type='e1000'/></interface>"))))

	var views []string
	for range 2 {
		output := libvirt.Boot(t, d, guestInit)
		names := predictedNames(t, d, marks)
		Contains(t, output, names...)
		Same(t, len(names), len(marks))
		views = append(views, strings.Join(names, ""))

		Must(t, fwcfg.SetIgnition(d, fwcfg.Entry{Data: Config}))
		_, err := pcie.Reserve(d, 6)
		Must(t, err)
	}
	Same(t, views[0], views[1])
	t.Log("\n" + views[1])
}

func predictedNames(t *testing.T, d *domainxml.Document, marks map[string]string) (lines []string) {
	topology, err := pcie.Ports(d)
	Must(t, err)
	for _, port := range topology {
		for _, device := range port.Devices {
			for _, x := range append(device.Drives, device) {
				if mark := marks[x.Name]; mark != "" {
					lines = append(lines, "SEEN "+x.ByPath+" "+mark+"\r\n")
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}
