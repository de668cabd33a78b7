package pull

import (
	"slices"

	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// isOnCommandLine reports whether an element is a QEMU argument or a fw_cfg entry.
func isOnCommandLine(n *syntax.Node) bool {
	return n.Parent() != nil && qemu.OwnsChildren(n.Parent(), n.Name())
}

func touchesCommandLine(n *syntax.Node) bool {
	return slices.ContainsFunc(slices.Collect(n.Walk()), isOnCommandLine)
}

// takeCommandLine declares the options and the entries that the host has, in its order. The merge pairs them anew.
// Of the declared ones, those that are ignored stay as they are.
func (in *inverter) takeCommandLine(declared *syntax.Node) {
	var taken []*syntax.Node
	isSpared := func(nodes []*syntax.Node) bool {
		return slices.ContainsFunc(nodes, func(n *syntax.Node) bool { return in.Spared.Has(n, syntax.Plain("value")) })
	}
	exchange := func(old, live []*syntax.Node, same bool) {
		if isSpared(old) {
			return
		}
		for _, n := range old {
			in.copies[n].Remove()
		}
		if same || !isSpared(live) && (old != nil || in.TakesAll) {
			taken = append(taken, live...)
		}
	}
	inSysinfo := func(root *syntax.Node) []qemu.Found {
		return slices.DeleteFunc(qemu.Entries(root, nil), func(e qemu.Found) bool { return e.Source != qemu.Sysinfo })
	}
	eachPair(match.Entries(inSysinfo(declared), inSysinfo(in.Live)), func(old, live qemu.Found) {
		exchange(old.Nodes, live.Nodes, old.Entry == live.Entry)
	})
	eachPair(match.Options(qemu.Options(declared), qemu.Options(in.Live)), func(old, live qemu.Option) {
		exchange(old.Nodes, live.Nodes, old.Meaning() == live.Meaning())
	})
	// The operations may have added a whole block, whose content is taken here instead.
	for n := range in.Live.Walk() {
		if isOnCommandLine(n) && in.copies[n].Attached() {
			in.copies[n].Remove()
		}
	}
	for _, n := range taken {
		if !in.counterpart(n.Parent()).Attached() {
			delete(in.Declared, n.Parent())
		}
		if in.err == nil {
			in.insert(n, n)
		}
	}
}

// eachPair visits the items of After with their partners, and then those of Before that have none.
func eachPair[T any](p *match.Pairing[T], visit func(before, after T)) {
	var none T
	for j, i := range p.Old {
		if i == match.None {
			visit(none, p.After[j])
		} else {
			visit(p.Before[i], p.After[j])
		}
	}
	gone, _ := p.Leftovers()
	for _, i := range gone {
		visit(p.Before[i], none)
	}
}
