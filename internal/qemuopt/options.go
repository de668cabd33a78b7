// Package qemuopt reads a domain's qemu:arg elements as QEMU reads its command line.
package qemuopt

import (
	"regexp"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// MaxArg is the longest argument that Linux passes to a program.
const MaxArg = 128<<10 - 1

// Entries returns the qemu elements called entry in all the root's blocks called
// block, in the order in which libvirt reads them.
func Entries(root *syntax.Node, block, entry string) []*syntax.Node {
	var found []*syntax.Node
	for b := range root.Named(schema.QEMU(block)) {
		for n := range b.Named(schema.QEMU(entry)) {
			found = append(found, n)
		}
	}
	return found
}

// Option is a flag with its value, if it takes one, or a stray argument.
type Option struct {
	Nodes []*syntax.Node // one or two
	Flag  string         // as written
	Value string
}

// Options groups the arguments of a domain.
func Options(root *syntax.Node) []Option {
	nodes := Entries(root, "commandline", "arg")
	values := make([]string, len(nodes))
	for i, n := range nodes {
		values[i] = n.Get("value")
	}
	var options []Option
	for i := 0; i < len(nodes); {
		width := Width(values[i:])
		o := Option{Nodes: nodes[i : i+width : i+width], Flag: values[i]}
		if width == 2 {
			o.Value = values[i+1]
		}
		options, i = append(options, o), i+width
	}
	return options
}

// Width returns how many of args, one or two, make up the first option.
func Width(args []string) int {
	flag := Option{Flag: args[0]}.Name()
	switch {
	case len(args) == 1 || !strings.HasPrefix(flag, "-") || strings.ContainsAny(flag, " =") || flags[flag] == bare:
		return 1
	case flags[flag] == unknown && strings.HasPrefix(args[1], "-"):
		return 1
	}
	return 2
}

type arity uint8

const (
	unknown  arity = iota
	bare           // takes no value
	single         // takes a value, and is given once
	repeated       // takes a value, and is given for each of several things
)

// flags holds the options of QEMU 7.2 to 10.
var flags = func() map[string]arity {
	table := map[string]arity{}
	for kind, names := range map[arity]string{
		bare: `S s h help version preconfig async-teardown audio-help daemonize enable-kvm enable-sync-profile full-screen mem-prealloc
			no-acpi no-fd-bootchk no-hpet no-reboot no-shutdown no-user-config nodefaults nographic only-migratable portrait semihosting perfmap jitdump
			singlestep snapshot usb win2k-hack xen-attach xen-domid-restrict`,
		single: `D L append bios boot cdrom chroot cpu d debugcon dfilter display dtb dump-vmstate echr fda fdb gdb hda hdb hdc hdd icount
			incoming initrd k kernel loadvm m mem-path name pidfile rotate rtc runas sandbox seed semihosting-config shim smp uuid vga watchdog-action xen-domid`,
		repeated: `M accel acpitable action add-fd audio audiodev blockdev chardev compat device drive fsdev fw_cfg global iscsi machine mon
			monitor msg mtdblock net netdev nic numa object option-rom overcommit parallel pflash plugin prom-env qmp qmp-pretty readconfig run-with sd serial
			set smbios spice tpmdev trace usbdevice virtfs vnc`,
	} {
		for _, name := range strings.Fields(names) {
			table["-"+name] = kind
		}
	}
	return table
}()

// Removed gives what to use in place of each option that QEMU 7.2 has and QEMU 10 does not.
var Removed = map[string]string{
	"-no-hpet":        "<timer name='hpet' present='no'/> in <clock>",
	"-no-acpi":        "<features> without <acpi/>",
	"-singlestep":     "-global tcg-accel.one-insn-per-tb=on",
	"-chroot":         "-run-with chroot=DIR",
	"-runas":          "<seclabel model='dac'>, or -run-with user=NAME",
	"-async-teardown": "<async-teardown enabled='yes'/> in <features>",
	"-portrait":       "the guest's own rotation",
	"-rotate":         "the guest's own rotation",
	"-audio-help":     "<audio>",
}

// IsJSON reports whether the value is given as JSON, and not as key=value.
func (o Option) IsJSON() bool { return strings.HasPrefix(o.Value, "{") }

// Name returns the flag with one dash; QEMU accepts two as well.
func (o Option) Name() string {
	if strings.HasPrefix(o.Flag, "--") {
		return o.Flag[1:]
	}
	return o.Flag
}

// Joined splits an option that is written with its value in one argument, which QEMU refuses.
func (o Option) Joined() (flag, value string, ok bool) {
	i := strings.IndexAny(o.Flag, " =")
	if i < 0 || flags[Option{Flag: o.Flag[:i]}.Name()] == unknown {
		return "", "", false
	}
	return o.Flag[:i], strings.TrimLeft(o.Flag[i+1:], " "), true
}

// Dangling reports whether the option lacks the value that QEMU wants for it,
// so that it would swallow an argument added after it.
func (o Option) Dangling() bool { return len(o.Nodes) == 1 && flags[o.Name()] > bare }

// Last returns the element of the value or, without one, of the flag.
func (o Option) Last() *syntax.Node { return o.Nodes[len(o.Nodes)-1] }

// Text is equal for options that are written alike.
func (o Option) Text() string {
	if len(o.Nodes) == 1 {
		return o.Name()
	}
	return o.Name() + "\x00" + o.Value
}

// Identity is equal for options that set the same thing, and "" if the option does not say what it sets.
func (o Option) Identity() string {
	name := o.Name()
	var which string
	switch {
	case len(o.Nodes) == 1:
		return ""
	case flags[name] == single:
		return name
	case name == "-fw_cfg":
		which = o.Property("name", "name")
	case (name == "-global" || name == "-set") && o.Property("property", "") == "":
		which, _, _ = strings.Cut(o.Value, "=")
	case name == "-global":
		which = o.Property("driver", "") + "." + o.Property("property", "")
	default:
		which = o.Property("id", "driver") + o.Property("node-name", "driver")
	}
	if which == "" {
		return ""
	}
	return name + "\x00" + which
}

// Family is equal for options of one sort, such as all -device virtio-rng-pci.
func (o Option) Family() string {
	first, _, _ := strings.Cut(o.Value, ",")
	if key, _, keyed := strings.Cut(first, "="); keyed && key != "type" && key != "driver" && key != "name" {
		first = key
	}
	return o.Name() + "\x00" + first
}

var jsonMember = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"([\w-]+)"\s*:\s*"?([^",}\s]*)`) })

// Property returns one setting of a value in key=value or flat JSON syntax, or "".
// A first item without a key has the key implied.
func (o Option) Property(key, implied string) string {
	var found string
	if o.IsJSON() {
		for _, member := range jsonMember().FindAllStringSubmatch(o.Value, -1) {
			if member[1] == key {
				return member[2]
			}
		}
		return ""
	}
	for item := range Items(o.Value, implied) {
		if item.Key == key {
			found = item.Value
		}
	}
	return found
}
