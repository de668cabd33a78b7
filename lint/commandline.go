package lint

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// commandLine checks the arguments as QEMU will read them.
func (in *inspector) commandLine() {
	options := qemu.Options(in.root)
	ownDevices := map[string]bool{}
	for _, o := range options {
		if o.Name() == "-device" {
			ownDevices[o.Property("id", "driver")] = true
		}
	}
	for _, o := range options {
		in.option(o)
		if target, ok := strings.CutPrefix(o.Value, "device."); ok && o.Name() == "-set" {
			in.setDevice(o, target, ownDevices)
		}
		for _, n := range o.Nodes {
			in.argument(n)
		}
	}
	in.repeats(options)
	in.sharedBackends(options)
	if len(ownDevices) > 0 {
		in.slots(options)
	}
	in.entries(qemu.Entries(in.root, options), qemu.EntryCapacity(in.root, options))
}

// repeats checks for options that QEMU takes only once, and for content that other content undoes.
func (in *inspector) repeats(options []qemu.Option) {
	first, repeated := map[string]qemu.Option{}, map[*syntax.Node]bool{}
	for _, o := range options {
		identity, repeat := o.Repeat()
		earlier, seen := first[identity]
		if _, isEntry := qemu.EntryOf(o); repeat != qemu.Fatal || isEntry {
			continue
		}
		repeated[o.Last()] = true
		if !seen {
			first[identity] = o
			continue
		}
		var fix func() error
		if o.Text() == earlier.Text() {
			fix = func() error {
				xmledit.RemoveTidily(o.Nodes[0])
				xmledit.RemoveTidily(o.Nodes[1])
				return nil
			}
		}
		in.report("option-duplicate", o.Last(), fmt.Sprintf("QEMU fails at start on a second %.80s", identity),
			"keep one, or give each an id of its own", fix)
	}
	if !qemu.HasContent(in.root) || !domain.UnderQEMU(in.root) {
		return
	}
	for _, c := range qemu.Effects(in.root).Items {
		if c.Void.Why != "" && c.Entry == nil && !repeated[c.Node()] {
			in.report("no-effect", c.Node(), "this "+tag(c.Node())+" does not take effect as it is written: "+c.Void.Why,
				"keep the one that you mean", nil)
		}
	}
}

// sharedBackends checks that no two devices name a backend that serves only one.
func (in *inspector) sharedBackends(options []qemu.Option) {
	type backend struct{ key, id string }
	users := map[backend]int{} // It has only the backends that the arguments themselves define.
	for _, o := range options {
		if isMux := o.Property("mux", "backend"); isMux == "" || isMux == "off" {
			users[backend{strings.TrimPrefix(o.Name(), "-"), o.Property("id", "type")}] = 0
		}
	}
	for _, o := range options {
		for _, key := range [...]string{"netdev", "drive", "chardev"} {
			named := backend{key, o.Property(key, "driver")}
			if _, defined := users[named]; !defined || named.id == "" || o.Name() != "-device" {
				continue
			}
			if users[named]++; users[named] > 1 {
				in.report("backend-in-use", o.Last(), "QEMU fails at start, since an earlier -device has this one's -"+key,
					"give each device a -"+key+" with an id of its own", nil)
			}
		}
	}
}

func (in *inspector) argument(n *syntax.Node) {
	switch value := n.Get("value"); {
	case len(value) > qemu.MaxArg:
		message, remedy := split(qemu.CheckArg(value))
		in.report("argument-too-long", n, message, remedy, nil)
	case n.HasRawBreaks() || strings.ContainsAny(value, "\t\r\n"):
		in.report("line-end-in-value", n,
			"libvirt turns this argument's tabs and line ends into spaces, at the latest when it reads its own dump",
			"that is harmless between JSON tokens; put data that must stay exact in a file", nil)
	}
}

func (in *inspector) option(o qemu.Option) {
	n := o.Nodes[0]
	_, hasValue := n.Prop("value")
	switch flag, value, joined := o.Joined(); {
	case joined:
		var fix func() error
		if value != "" && !strings.Contains(" "+value, " -") {
			fix = func() error {
				second, _ := xmledit.Template(libvirt.Arg, "value", value) // The value has been parsed.
				var plan patch.Plan
				plan.Set(n, "value", flag)
				plan.InsertArgs(in.root, n, second)
				return plan.Apply(in.root)
			}
		}
		in.report("option-with-value", n, "QEMU refuses "+flag+" and what follows it in one argument",
			"give each word a qemu:arg of its own", fix)
	case qemu.Removed[o.Name()] != "" && in.version != 0 && in.version < 1000:
		// A host with so old a libvirt most likely has an old QEMU too.
		in.reportSoftly("option-removed", n, "", "QEMU 10 no longer has "+o.Name(),
			"before you upgrade, use "+qemu.Removed[o.Name()])
	case qemu.Removed[o.Name()] != "":
		in.report("option-removed", n, "QEMU 10 no longer has "+o.Name()+", and fails at start",
			"use "+qemu.Removed[o.Name()], nil)
	case o.Dangling():
		in.report("missing-value", n, o.Flag+" has no value, and QEMU refuses it",
			"add the value as the next argument, or remove it", nil)
	case o.Flag == "" && hasValue:
		in.report("empty-argument", n, "QEMU takes an empty argument for a disk image, and fails", "remove it", nil)
	case !strings.HasPrefix(o.Flag, "-") && hasValue:
		in.report("stray-argument", n, "this argument belongs to no option, so QEMU takes it for a disk image",
			"put its option before it, or join it to the previous value", nil)
	}
}

// setDevice checks -set device.ALIAS.PROPERTY=VALUE. libvirt gives its devices to
// QEMU as JSON, which -set cannot reach.
func (in *inspector) setDevice(o qemu.Option, target string, ownDevices map[string]bool) {
	setting, value, _ := strings.Cut(target, "=")
	alias, property, _ := strings.Cut(setting, ".")
	if ownDevices[alias] {
		return
	}
	kind, shown := "string", report.Options{}.Value(o.Last(), "value", o.Value) == o.Value
	if flag, ok := map[string]string{"on": "true", "true": "true", "off": "false", "false": "false"}[value]; ok {
		kind, value = "bool", flag
	} else if number, ok := libvirt.CNumber.Number(value); ok && shown {
		kind, value = "unsigned", strconv.FormatUint(number, 10) // QEMU reads 0x10, and libvirt does not.
	} else if !shown {
		value = "..."
	} else if qemu.CheckProperty("signed", value) == nil && strings.HasPrefix(value, "-") {
		kind = "signed"
	}
	in.report("set-device-obsolete", o.Last(),
		"-set no longer reaches the devices that libvirt makes, and QEMU fails at start",
		fmt.Sprintf("use <qemu:override><qemu:device alias='%.80s'><qemu:frontend><qemu:property name='%.80s' type='%s' value='%.80s'/></qemu:frontend></qemu:device></qemu:override>",
			alias, property, kind, value), nil)
}
