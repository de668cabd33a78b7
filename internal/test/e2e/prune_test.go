//go:build linux

package e2e

import (
	"hash/crc32"
	"regexp"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// These leave as much as they can to libvirt.
var (
	boards = []string{"arch='x86_64' machine='q35'", "arch='x86_64' machine='pc'", "arch='aarch64' machine='virt'",
		"arch='s390x' machine='s390-ccw-virtio'", "arch='ppc64le' machine='pseries'", "arch='riscv64' machine='virt'"}
	bareDevices = []string{"", "<graphics type='vnc'/>", "<graphics type='spice'/>", "<interface type='user'><mac address='52:54:00:00:00:01'/></interface>", "<serial/>", "<console/>",
		"<disk><source file='/a'/><target dev='sda'/></disk>", "<input type='tablet'/>", "<input type='mouse'/>", "<panic/>", "<video/>"}
	// libvirt adds each of these to some domain by itself.
	usualDevices = []string{"<memballoon model='virtio'/>", "<controller type='usb'/>", "<controller type='usb' model='qemu-xhci'/>",
		"<controller type='sata'/>", "<input type='mouse' bus='usb'/>", "<input type='keyboard' bus='usb'/>", "<input type='mouse' bus='ps2'/>",
		"<panic/>", "<video/>", "<hub type='usb'/>", "<audio id='1' type='none'/>", "<watchdog model='itco'/>"}
	saysNothing = regexp.MustCompile(`doubled|text= $|gains sysinfo`)
	// A VM keeps these under pruning.
	itsOwn = regexp.MustCompile(`/address|/uuid|/mac|@type='pci'|/@machine|/emulator|/@port|/@passwd`)
)

// DOMKEEP_ALL=1 tries every change.
func TestPruningSparesOnlyWhatThisDomainGetsByItself(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	tried := 0
	for _, board := range boards {
		seen := map[string]bool{}
		for _, device := range bareDevices {
			desired := "<domain type='qemu'><name>a</name><memory>1048576</memory><os><type " + board + ">hvm</type></os>" + Devices(device) + "</domain>"
			fresh, err := libvirt.Dump(t, []byte(desired))
			if err != nil {
				continue
			}
			judge := func(what string, changed []byte) {
				live, err := libvirt.Dump(t, changed)
				if err != nil {
					return
				}
				d := Parse(t, live)
				if _, err := reconcile.Apply(d, Parse(t, desired), reconcile.Options{Prune: true, Libvirt: libvirt.Version}); err != nil {
					return
				}
				pruned, err := libvirt.Dump(t, d.Bytes())
				Must(t, err)
				tried++
				for _, c := range diff.Compare(Parse(t, fresh), Parse(t, pruned)) {
					if !itsOwn.MatchString(c.Path) && c.Loss != diff.LossAddress && c.Kind != diff.Reordered {
						t.Errorf("%s %s, %s: %s", board, device, what, c.Summary)
					}
				}
			}
			for _, usual := range usualDevices {
				judge(usual, []byte(strings.Replace(desired, "</devices>", usual+"</devices>", 1)))
			}
			for what, change := range singleChanges(t, fresh) {
				variant := variantOf(tree(t, fresh), what)
				if seen[variant] || itsOwn.MatchString(what) || saysNothing.MatchString(what) || !All() && crc32.ChecksumIEEE([]byte(board+variant))%8 != 0 {
					continue
				}
				seen[variant] = true
				if changed := change(); len(driftOf(t, Parse(t, changed), Parse(t, desired), reconcile.Options{Prune: true})) == 0 {
					judge(what, changed)
				}
			}
		}
	}
	t.Logf("FIGURE libvirt %s: pruning ends as a fresh define does after %d changes", libvirt.Version, tried)
	Same(t, tried > 100, true)
}
