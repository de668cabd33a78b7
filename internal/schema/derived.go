package schema

import (
	"slices"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Part is an element or, if Attr is set, one of its attributes.
type Part struct {
	Node *syntax.Node
	Attr string
}

// Required reports whether no domain can do without an attribute of n or, if attr is "", without n.
func Required(n *syntax.Node, attr string) bool {
	switch parent := n.Parent(); {
	case parent == nil:
		return attr == "type"
	case attr != "":
		return false
	case parent.Parent() == nil:
		return n.Is("name") || n.Is("uuid") || n.Is("memory")
	default:
		return n.Is("type") && parent.Is("os") && parent.Parent().Parent() == nil
	}
}

func attrsOf(n *syntax.Node, names ...string) []Part {
	parts := make([]Part, len(names))
	for i, name := range names {
		parts[i] = Part{n, name}
	}
	return parts
}

// DerivedFromValue returns what libvirt has worked out from an attribute (or the
// text) of n, which is about to change to value. Left in place, it would bring the
// old value back, or make libvirt refuse the new. Some parts may not exist.
func DerivedFromValue(n *syntax.Node, attr, value string) []Part {
	parent := n.Parent()
	if RuleOf(n).Opaque {
		return nil
	}
	switch parent.Tag() + "/" + n.Tag() + "@" + attr {
	case "domain/memory@":
		if current := parent.Child("currentMemory"); bytesOf(current) == bytesOf(n) {
			return []Part{{Node: current}}
		}
	case "domain/cpu@mode":
		return attrsOf(n, "match", "check", "migratable")
	case "devices/graphics@listen", "devices/graphics@socket":
		return []Part{{Node: n.Child("listen")}}
	case "devices/graphics@port":
		return attrsOf(n, "autoport")
	case "graphics/listen@address", "graphics/listen@socket", "graphics/listen@type":
		return DerivedFromElement(n)
	case "video/model@type":
		return attrsOf(n, "ram", "vram", "vgamem")
	case "devices/controller@model":
		if n.Get("type") == "pci" {
			return []Part{{Node: n.Child("model")}, {Node: n.Child("target")}}
		}
	case "devices/console@type":
		return DerivedFromElement(n)
	case "disk/target@bus":
		if value != "" && value != DiskBus(parent) {
			return []Part{{Node: parent.Child("address")}}
		}
	case "disk/target@dev":
		if old := n.Get("dev"); old[:min(2, len(old))] != value[:min(2, len(value))] {
			return []Part{{Node: parent.Child("address")}, {n, "bus"}}
		} else if address := parent.Child("address"); address.Get("type") == "drive" {
			return []Part{{Node: address}}
		}
	}
	return nil
}

// DerivedFromElement is DerivedFromValue for an element that is about to go.
func DerivedFromElement(n *syntax.Node) []Part {
	parent := n.Parent()
	if n.Is("listen") && parent.Is("graphics") {
		return attrsOf(parent, "listen", "socket")
	}
	if !IsDevice(n) || !n.Is("serial") && !n.Is("console") {
		return nil
	}
	// The first serial port and the first console are one device, shown twice.
	twins := []*syntax.Node{parent.Child("serial"), parent.Child("console")}
	if i := slices.Index(twins, n); i >= 0 && twins[1].Child("target").Get("type") == "serial" {
		return []Part{{Node: twins[1-i]}}
	}
	return nil
}
