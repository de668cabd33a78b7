package host_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

// watchDevices prints one line after another with the guest's vCPUs and memory, and udev's names for its devices.
const watchDevices = `modprobe -a virtio_blk virtio_net virtio_balloon
udev() { udevadm test-builtin $1 $3 2>/dev/null | sed -n "s/^ *$2=//p"; }
while sleep 1; do
  for cpu in /sys/devices/system/cpu/cpu*/online; do echo 1 > $cpu; done 2>/dev/null
  echo SEEN $(
    for disk in /sys/block/vd*; do echo "$(cat $disk/serial)=$(udev path_id ID_PATH $disk)"; done | sort
    for nic in /sys/class/net/e*; do echo "$(cat $nic/address)=$(udev net_id ID_NET_NAME_PATH $nic)"; done | sort
    echo "cpus=$(grep -c ^processor /proc/cpuinfo) ballooned=$(awk '/^MemTotal/ {print $2 < 400000}' /proc/meminfo)") END
done`

// Linux takes a hot-plugged vCPU only under a hypervisor that it knows, and software emulation is none.
// With these settings it takes QEMU's vmport for VMware's.
const knownHypervisor = `<sysinfo type='smbios'><system><entry name='serial'>VMware-1</entry></system></sysinfo>
	<cpu><model>qemu64</model><feature policy='disable' name='hypervisor'/></cpu>`

var lastSeen = regexp.MustCompile(`(?s).*SEEN ([^\n]*) END`)

func TestABootedGuestSeesWhatIsPluggedUnderTheNamesThatItKeeps(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn, guest := connect(t, libvirt.URI), libvirt.Guest(t, watchDevices)
	disk := func(target string) string {
		return fmt.Sprintf("<disk type='file'><source file='%s'/><target dev='%s'/><serial>%[2]s</serial></disk>", libvirt.Write(t, target, make([]byte, 1<<16)), target)
	}
	nic := func(last string) string {
		return "<interface type='user'><mac address='52:54:00:00:00:" + last + "'/><model type='virtio'/></interface>"
	}
	vda, vdb := disk("vda"), disk("vdb")
	sync := func(vcpus, mebibytes int, devices ...string) {
		t.Helper()
		file := fmt.Sprintf(`<domain type='qemu' xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:free-ports='2'><name>a</name>
			<memory unit='MiB'>512</memory><currentMemory unit='MiB'>%d</currentMemory><vcpu current='%d'>2</vcpu>
			<os><type arch='x86_64' machine='q35'>hvm</type><smbios mode='sysinfo'/>%s</os><features><acpi/></features>%s</domain>`,
			mebibytes, vcpus, strings.Join(guest.OS, ""), knownHypervisor+Devices(append(devices, guest.Serial)...))
		results, err := conn.Sync(ctx, []*domainxml.Document{Parse(t, file)}, host.SyncOptions{Live: true, Patience: 2 * time.Minute})
		Must(t, cmp.Or(err, results[0].Err))
		Same(t, results[0].Pending.String()+results[0].Held.String(), "")
	}
	sees := func(want string) {
		t.Helper()
		seen := func(console string) string { return append(lastSeen.FindStringSubmatch(console), "", console)[1] }
		if console := guest.Await(func(console string) bool { return seen(console) == want }); seen(console) != want {
			t.Fatalf("the guest should see %q:\n%s", want, strings.Join(slices.Compact(strings.Split(console, "\n")), "\n"))
		}
	}
	// predicted returns the devices of the definition as the guest is to name them.
	predicted := func(names ...string) (line string) {
		t.Helper()
		ports, err := pcie.Ports(Parse(t, libvirt.Definition(t, "a")))
		Must(t, err)
		for _, name := range names {
			for _, port := range ports {
				for _, device := range port.Devices {
					var bus int
					if _, err := fmt.Sscanf(device.ByPath, "pci-0000:%x:00.0", &bus); err == nil && device.Name == "interface "+name {
						line += fmt.Sprintf("%s=enp%ds0 ", name, bus)
					} else if device.Name == "disk "+name {
						line += name + "=" + device.ByPath + " "
					}
				}
			}
		}
		Same(t, strings.Count(line, "="), len(names))
		return line
	}
	const first, second = "52:54:00:00:00:01", "52:54:00:00:00:02"

	sync(1, 512, vda, nic("01"))
	libvirt.Must(t, "start", "a")
	atBoot := predicted("vda", first)
	sees(atBoot + "cpus=1 ballooned=0")

	sync(2, 512, vda, vdb, nic("01"), nic("02"))
	Same(t, predicted("vda", first), atBoot)
	sees(predicted("vda", "vdb", first, second) + "cpus=2 ballooned=0")
	kept := predicted("vda", "vdb", second)

	sync(2, 384, vda, vdb, nic("02"))
	sees(kept + "cpus=2 ballooned=1")

	libvirt.Must(t, "destroy", "a")
	libvirt.Write(t, "console", nil)
	libvirt.Must(t, "start", "a")
	sees(kept + "cpus=2 ballooned=1")
}
