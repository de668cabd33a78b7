package qemu

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// libvirtsOwn gives the settings that libvirt passes to QEMU itself, with the element from which it makes each.
var libvirtsOwn = map[string]string{
	"-m size": "memory", "-smp cpus": "name", "-cpu": "cpu", "-uuid": "name", "-machine type": "os", "-machine accel": "os", "-rtc base": "clock",
	"-machine firmware": "os/loader", "-machine kernel": "os/kernel", "-machine initrd": "os/initrd", "-machine append": "os/cmdline", "-vga": "devices/video",
	"-machine acpi": "os", "-machine smm": "features/smm", "-machine vmport": "features/vmport", "-machine hpet": "clock/timer",
	"-machine memory-backend": "memory", "-machine pflash0": "os/loader", "-machine pflash1": "os/loader", "-machine mem-merge": "memoryBacking/nosharepages",
	"-machine kernel-irqchip": "features/ioapic", "-machine gic-version": "features/gic", "-overcommit": "memoryBacking/locked",
	"-boot order": "os", "-boot menu": "os/bootmenu", "-display": "name", "-compat": "name", "-pidfile": "name",
}

// disruptive options end QEMU at once, keep the guest from running, take QEMU from libvirt's
// control, or throw the guest's writes away.
const disruptive = "-h|-help|-version|-audio-help|-dump-vmstate|-preconfig|-incoming|-loadvm|-daemonize|-chroot|-runas|-snapshot"

// Hazards counts the options that may be meant, and may as well break the VM: those that overrule
// the domain's own elements, take an id of libvirt's, name an id that nothing has, double another,
// are disruptive, or are unknown.
func Hazards(root *syntax.Node) (count int) {
	options := Options(root)
	taken, seen := domain.Aliases(root), map[string]bool{}
	defined := Effects(root).Defined
	for _, o := range options {
		identity, repeat := o.Repeat()
		_, id, _ := strings.Cut(identity, " ")
		overrules := func(s Item) bool {
			n := root
			for _, step := range strings.Split(libvirtsOwn[s.Key], "/") {
				n = n.Child(step)
			}
			return n != nil
		}
		undefined := func(id string) bool { return defined[id] == nil && !domain.ImpliedAlias(id) && id != "pcie" }
		// libvirt names a backend by a prefix and the device's alias, as in hostnet0.
		backend := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(id, "host"), "char"), "obj")
		if flags[o.Name()].repeat == unknown || libvirt.MatchesAny(disruptive, o.Name()) ||
			slices.ContainsFunc(o.Settings(), overrules) || slices.ContainsFunc(o.References(), undefined) ||
			repeat == Fatal && (taken[backend] != nil || domain.ImpliedAlias(id)) ||
			len(o.Nodes) == 2 && identity == "" && seen[o.Text()] {
			count++
		}
		seen[o.Text()] = true
	}
	return count
}
