// Package qemu reads a domain's qemu:arg elements as QEMU reads its command line: the
// options' syntax, what a repeated one does, and the fw_cfg entries among them.
package qemu

import (
	"regexp"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// MaxArg is the longest argument that Linux passes to a program.
const MaxArg = 128<<10 - 1

// Elements returns the qemu elements called entry in all the root's blocks called
// block, in the order in which libvirt reads them.
func Elements(root *syntax.Node, block, entry string) []*syntax.Node {
	var found []*syntax.Node
	for b := range root.Named(libvirt.QEMU(block)) {
		for n := range b.Named(libvirt.QEMU(entry)) {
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

// Args returns a domain's qemu:arg elements.
func Args(root *syntax.Node) []*syntax.Node { return Elements(root, "commandline", "arg") }

// OptionAt returns the option that a flag's element and its value's make.
func OptionAt(nodes []*syntax.Node) Option {
	return Option{nodes, nodes[0].Get("value"), nodes[1].Get("value")}
}

// Options groups the arguments of a domain.
func Options(root *syntax.Node) []Option {
	nodes := Args(root)
	values := make([]string, 0, 16)
	for _, n := range nodes {
		values = append(values, n.Get("value"))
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
	if len(args) == 1 || !strings.HasPrefix(flag, "-") || strings.ContainsAny(flag, " =") {
		return 1
	}
	if repeat := flags[flag].repeat; repeat == bare || repeat == unknown && strings.HasPrefix(args[1], "-") {
		return 1
	}
	return 2
}

// Removed gives what to use in place of each option that QEMU 10 no longer has.
var Removed = map[string]string{
	"-no-hpet":        "<timer name='hpet' present='no'/> in <clock>",
	"-no-acpi":        "<features> without <acpi/>",
	"-singlestep":     "-global tcg-accel.one-insn-per-tb=on",
	"-chroot":         "-run-with chroot=DIR",
	"-runas":          "<seclabel model='dac'>, or -run-with user=NAME",
	"-async-teardown": "<async-teardown enabled='yes'/> in <features>",
	"-portrait":       "the guest's own rotation",
	"-rotate":         "the guest's own rotation",
	"-soundhw":        "<sound>",
	"-watchdog":       "<watchdog>",
	"-balloon":        "<memballoon>",
	"-sdl":            "<graphics type='sdl'/>",
	"-curses":         "-display curses",
	"-show-cursor":    "-display TYPE,show-cursor=on",
	"-realtime":       "<locked/> in <memoryBacking>",
	"-localtime":      "<clock offset='localtime'/>",
	"-redir":          "hostfwd= in -netdev user",
	"-no-kvm":         "<domain type='qemu'>",
	"-tb-size":        "<tb-cache> in <tcg>",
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
	if i < 0 || flags[Option{Flag: o.Flag[:i]}.Name()].repeat == unknown {
		return "", "", false
	}
	return o.Flag[:i], strings.TrimLeft(o.Flag[i+1:], " "), true
}

// Dangling reports whether the option lacks the value that QEMU wants for it,
// so that it would swallow an argument added after it.
func (o Option) Dangling() bool { return len(o.Nodes) == 1 && flags[o.Name()].repeat > bare }

// Last returns the element of the value or, without one, of the flag.
func (o Option) Last() *syntax.Node { return o.Nodes[len(o.Nodes)-1] }

// Text is equal for options that are written alike.
func (o Option) Text() string {
	if len(o.Nodes) == 1 {
		return o.Name()
	}
	return o.Name() + "\x00" + o.Value
}

// Meaning is equal for options that QEMU reads alike, once libvirt has dumped them.
func (o Option) Meaning() string {
	if f, ok := EntryOf(o); ok && f.Fault == nil {
		return "-fw_cfg\x00" + syntax.BreaksToSpaces(f.Option())
	}
	return "=" + syntax.BreaksToSpaces(o.Text())
}

// Family is equal for options of one sort that have no Identity, such as all -device virtio-rng-pci; and else "".
func (o Option) Family() string {
	if len(o.Nodes) == 1 || o.Identity() != "" {
		return ""
	}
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
