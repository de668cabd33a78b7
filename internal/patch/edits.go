package patch

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// InsertArgs puts copies of QEMU arguments behind the argument after or, if that is nil, ahead of
// all. It returns the last.
func (p *Plan) InsertArgs(root, after *syntax.Node, args ...*syntax.Node) *syntax.Node {
	for _, arg := range args {
		if after != nil {
			after = p.InsertAfter(after, arg)
			continue
		}
		block := p.Ensure(root, libvirt.QEMU("commandline"))
		if first := block.Find(libvirt.Arg); first != nil {
			after = p.InsertBefore(first, arg)
		} else {
			after = p.Append(block, arg)
		}
	}
	return after
}

// RemoveArgs removes elements, and the blocks that they leave empty.
func (p *Plan) RemoveArgs(nodes ...*syntax.Node) {
	for _, n := range nodes {
		p.Remove(n)
		p.Tidy(n.Parent())
	}
}

// RemoveEntry removes a fw_cfg entry.
func (p *Plan) RemoveEntry(f qemu.Found) {
	if f.Source == qemu.Disk {
		p.Remove(f.Node())
	} else {
		p.RemoveArgs(f.Nodes...)
	}
}

// SetValue gives n the value that source has. is, which may be nil, is the one that n has now.
func (p *Plan) SetValue(n *syntax.Node, is *match.Value, source *syntax.Node, value *match.Value) {
	var set []syntax.Attr
	var unset []syntax.Name
	switch {
	case value.IsText():
		p.SetText(n, value.Value)
	case is != nil:
		set = append(set, syntax.Attr{Name: is.Written(n), Value: value.Value})
	default:
		set = append(set, value.Attr)
	}
	// A number and its unit are written together.
	if size := libvirt.RuleOf(n).Size; size != nil && value.Name == syntax.Plain(size.Attr) {
		if unit, given := source.Lookup(libvirt.Unit); given {
			set = append(set, syntax.Attr{Name: libvirt.Unit, Value: unit})
		} else {
			unset = append(unset, libvirt.Unit)
		}
	}
	p.SetAttrs(n, set, unset)
}

// RemoveValue removes an attribute of n, or its text.
func (p *Plan) RemoveValue(n *syntax.Node, is *match.Value) {
	var unset []syntax.Name
	if is.IsText() {
		p.SetText(n, "")
	} else {
		unset = append(unset, is.Written(n))
	}
	if size := libvirt.RuleOf(n).Size; size != nil && is.Name == syntax.Plain(size.Attr) {
		unset = append(unset, libvirt.Unit)
	}
	p.SetAttrs(n, nil, unset)
}

// RemoveParts removes elements and values.
func (p *Plan) RemoveParts(parts []libvirt.Setting) {
	for _, part := range parts {
		if part.IsValue {
			p.RemoveValue(part.Node, &match.Value{Attr: syntax.Attr{Name: syntax.Plain(part.Attr)}})
		} else {
			p.Remove(part.Node)
		}
	}
}

// byOptions widens an order of some QEMU arguments to all of them, so that whole options change
// places. Single arguments would not do: a flag could land between another option and its value.
func byOptions(order []*syntax.Node) (all []*syntax.Node) {
	rank := make(map[*syntax.Node]int, len(order))
	for i, n := range order {
		rank[n] = i + 1
	}
	options := qemu.Options(order[0].Root())
	moving := slices.DeleteFunc(slices.Clone(options), func(o qemu.Option) bool { return rank[o.Nodes[0]] == 0 })
	slices.SortFunc(moving, func(a, b qemu.Option) int { return rank[a.Nodes[0]] - rank[b.Nodes[0]] })
	for _, o := range options {
		if rank[o.Nodes[0]] > 0 {
			o, moving = moving[0], moving[1:]
		}
		all = append(all, o.Nodes...)
	}
	return all
}
