package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// qemuElement checks an element that is in the qemu namespace, or inside one that is.
func (in *inspector) qemuElement(n *syntax.Node) {
	prefix, local := syntax.SplitTag(n.Tag())
	content := libvirt.RuleOf(n.Parent()).Child(libvirt.QEMU(local)).Content()
	known := content != nil
	switch name := n.Name(); {
	case name.Space == "" && prefix != "":
		in.unbound(n, prefix)
		return
	case known && name.Space == "":
		in.missingPrefix(n)
		return
	case known && libvirt.MeantForQEMU(name):
		in.wrongNamespace(n, prefix, "qemu")
		return
	case !known || name.Space != libvirt.QEMUSpace:
		in.unknownElement("unknown-qemu-element", n)
		return
	}
	in.declarations(n)
	for a := range n.Attrs() {
		if content.Attr(a.Name.Local) == nil && a.Name.Space != "xmlns" {
			in.unknownAttr("unknown-qemu-attribute", n, a.Name.Local)
		}
	}
	in.qemuValues(n, local)
	for child := range n.Children() {
		in.qemuElement(child)
	}
}

func (in *inspector) qemuValues(n *syntax.Node, local string) {
	invalid := func(message, remedy string, fix func() error) {
		in.report("invalid-qemu-value", n, message, remedy, fix)
	}
	value, hasValue := n.Prop("value")
	switch {
	case local == "arg" && !hasValue:
		var fix func() error
		if n.HasText() && n.First() == nil {
			fix = func() error {
				if err := n.Set("value", syntax.Trim(n.Text())); err != nil {
					return err
				}
				return n.SetText("")
			}
		}
		invalid("libvirt refuses "+tag(n)+" without a value attribute", "write the argument as value='...'", fix)
	case local == "env" && !qemu.ValidEnvName(n.Get("name")):
		invalid("libvirt refuses the name of this variable", "use a letter or _ followed by letters, digits and _", nil)
	case (local == "add" || local == "del") && n.Get("capability") == "":
		invalid(tag(n)+" names no capability", "write capability='...'", nil)
	case local == "deprecation" && !slices.Contains(qemu.Behaviors(), n.Get("behavior")):
		invalid("libvirt does not know this deprecation behaviour, and ignores it",
			"use one of "+strings.Join(qemu.Behaviors(), ", "), nil)
	case local == "device" && n.Get("alias") == "", local == "property" && n.Get("name") == "":
		invalid("libvirt refuses "+tag(n)+" without saying which", "give the device's alias and the property's name", nil)
	case local == "property":
		if err := qemu.CheckProperty(n.Get("type"), value); err != nil {
			message, remedy := split(err)
			invalid(message, remedy, nil)
		}
	case local == "device" && strings.HasPrefix(n.Get("alias"), "ua-") && !in.hasAlias(n.Get("alias")):
		in.report("override-unknown-alias", n, fmt.Sprintf("no device has the alias %.60q, so this override has no effect",
			n.Get("alias")), "give the device that <alias>, or correct the name", nil)
	}
}

// split takes apart an error of the form "cause; remedy".
func split(err error) (message, remedy string) {
	message, remedy, _ = strings.Cut(err.Error(), "; ")
	return message, remedy
}

func (in *inspector) hasAlias(alias string) bool {
	if in.aliases == nil {
		in.aliases = map[string]bool{}
		for n := range in.root.Walk() {
			if n.Is("alias") {
				in.aliases[n.Get("name")] = true
			}
		}
	}
	return in.aliases[alias]
}
