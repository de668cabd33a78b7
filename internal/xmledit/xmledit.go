// Package xmledit adds and removes elements where libvirt would write them.
package xmledit

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Insert adds a copy of src to parent, following after, with libvirt's
// namespaces declared where libvirt declares them.
func Insert(parent, src, after *syntax.Node) (*syntax.Node, error) {
	if libvirt.RuleOf(parent).Opaque {
		return parent.Insert(src, after, nil)
	}
	return parent.Insert(src, after, libvirt.WellKnown)
}

// Append is Insert at the place that [libvirt.Place] chooses.
func Append(parent, src *syntax.Node) (*syntax.Node, error) {
	return Insert(parent, src, libvirt.Place(parent, src.Name()))
}

// Template returns a free-standing element with attributes given as name, value, name, value.
func Template(name syntax.Name, attrs ...string) (*syntax.Node, error) {
	return syntax.Template(name, libvirt.WellKnown.Prefix(name.Space), Attrs(attrs...)...)
}

// Shell returns a free-standing element with the name and the attributes of n, and nothing in it.
func Shell(n *syntax.Node) (*syntax.Node, error) {
	prefix, _ := syntax.SplitTag(n.Tag())
	return syntax.Template(n.Name(), prefix, slices.Collect(n.Attrs())...)
}

// Attrs returns the attributes that are given as name, value, name, value.
func Attrs(pairs ...string) []syntax.Attr {
	list := make([]syntax.Attr, 0, len(pairs)/2)
	for i := 0; i+1 < len(pairs); i += 2 {
		list = append(list, syntax.Attr{Name: syntax.Plain(pairs[i]), Value: pairs[i+1]})
	}
	return list
}

// Add is Append of a Template.
func Add(parent *syntax.Node, name syntax.Name, attrs ...string) (*syntax.Node, error) {
	src, err := Template(name, attrs...)
	if err != nil {
		return nil, err
	}
	return Append(parent, src)
}

// Ensure returns the first child of parent called name, which it adds if there is none.
func Ensure(parent *syntax.Node, name syntax.Name) (*syntax.Node, error) {
	if found := parent.Find(name); found != nil {
		return found, nil
	}
	return Add(parent, name)
}

// RemoveTidily removes n, and then each silent ancestor that is left with nothing in it.
func RemoveTidily(n *syntax.Node) {
	for {
		parent := n.Parent()
		n.Remove()
		if !parent.Empty() || !libvirt.RuleOf(parent).Silent {
			return
		}
		n = parent
	}
}
