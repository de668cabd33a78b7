//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

// guestInit runs in Debian's initramfs, and prints what udev makes of the devices.
const guestInit = `#!/bin/sh
export PATH=/sbin:/usr/sbin:/bin:/usr/bin
mkdir -p /proc /sys /run; mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs udev /dev
/lib/systemd/systemd-udevd --daemon --resolve-names=never
udevadm trigger --action=add; udevadm settle
until [ -e /dev/sdb ]; do sleep 1; done
udevadm settle
for link in /dev/disk/by-path/pci-*; do echo "SEEN ${link##*/} $(cat /sys/block/$(basename $(readlink $link))/size)"; done
for nic in /sys/class/net/e*; do echo "SEEN $(udevadm info -q property $nic | sed -n s/^ID_PATH=//p) $(cat $nic/address)"; done
`

func TestALinuxGuestSeesThePredictedAddresses(t *testing.T) {
	kernel, initrd := os.Getenv("DOMKEEP_GUEST_KERNEL"), os.Getenv("DOMKEEP_GUEST_INITRD")
	if kernel == "" || initrd == "" {
		t.Skip("this test is opt-in: see CONTRIBUTING.md")
	}
	libvirt := libvirttest.Start(t)
	kernelData, err := os.ReadFile(kernel)
	Must(t, err)
	initrdData, err := os.ReadFile(initrd)
	Must(t, err)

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
		output := libvirt.BootLinux(t, d, kernelData, initrdData, guestInit)
		names := predictedNames(t, d, marks)
		Contains(t, output, names...)
		Same(t, len(names), len(marks))
		views = append(views, strings.Join(names, ""))

		Must(t, fwcfg.SetIgnition(d, fwcfg.Entry{Data: Config}))
		_, err = pcie.Reserve(d, 6)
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
