package qemuns

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// values holds the attributes of one entry, in the order of list.attrs.
type values [3]string

func singles(texts []string) []values {
	entries := make([]values, len(texts))
	for i, text := range texts {
		entries[i][0] = text
	}
	return entries
}

// list is a sequence of like elements, which may span blocks.
type list struct {
	name    syntax.Name
	attrs   []string
	current []*syntax.Node
	parent  func() (*syntax.Node, error) // makes room for a first entry
}

func blockList(root *syntax.Node, block, entry string, attrs ...string) list {
	return list{libvirt.QEMU(entry), attrs, qemu.Elements(root, block, entry), func() (*syntax.Node, error) {
		return xmledit.Ensure(root, libvirt.QEMU(block))
	}}
}

// set keeps the longest run of entries that are right already, and between them
// rewrites, adds or removes the others.
func (l list) set(wanted []values) error {
	current := make([]values, len(l.current))
	for i, n := range l.current {
		for k, attr := range l.attrs {
			current[i][k] = n.Get(attr)
		}
	}
	if err := l.checkNew(current, wanted); err != nil {
		return err
	}
	partner := align.Equal(current, wanted)
	kept := align.InOrder(partner)
	// limit[j] is the first current entry that is spoken for by wanted[j] or a later one.
	limit := make([]int, len(wanted)+1)
	limit[len(wanted)] = len(current)
	for j := len(wanted) - 1; j >= 0; j-- {
		limit[j] = limit[j+1]
		if kept[j] {
			limit[j] = partner[j]
		}
	}

	var doomed []*syntax.Node
	var last *syntax.Node
	next := 0
	for j, entry := range wanted {
		var err error
		switch {
		case kept[j]:
			doomed = append(doomed, l.current[next:partner[j]]...)
			last, next = l.current[partner[j]], partner[j]+1
		case next < limit[j] && l.current[next].First() == nil:
			// An entry that has children is not reused, since they would pass to the new value.
			last, next = l.current[next], next+1
			err = l.write(last, entry)
		default:
			last, err = l.insert(last)
			if err == nil {
				err = l.write(last, entry)
			}
		}
		if err != nil {
			return fmt.Errorf("%s %d: %w", l.name.Local, j+1, err)
		}
	}
	for _, n := range append(doomed, l.current[next:]...) {
		xmledit.RemoveTidily(n)
	}
	return nil
}

// checkNew refuses values that libvirt would change. One that the domain has already must not bar other edits.
func (l list) checkNew(current, wanted []values) error {
	for j, entry := range wanted {
		for _, value := range entry {
			if err := qemu.CheckBreaks(value); err != nil && !slices.Contains(current, entry) {
				return fmt.Errorf("%s %d: %w", l.name.Local, j+1, err)
			}
		}
	}
	return nil
}

// insert adds a blank entry behind after or, if that is nil, ahead of all.
func (l list) insert(after *syntax.Node) (*syntax.Node, error) {
	src, err := xmledit.Template(l.name)
	switch {
	case err != nil:
		return nil, err
	case after != nil:
		return xmledit.Insert(after.Parent(), src, after)
	case len(l.current) > 0:
		return xmledit.Insert(l.current[0].Parent(), src, l.current[0].Prev())
	}
	parent, err := l.parent()
	if err != nil {
		return nil, err
	}
	return xmledit.Append(parent, src)
}

func (l list) write(n *syntax.Node, entry values) error {
	for k, attr := range l.attrs {
		var err error
		if attr == "value" && n.Get("type") == "remove" {
			err = n.EditAttrs(nil, []syntax.Name{syntax.Plain(attr)})
		} else {
			err = qemu.SetProp(n, attr, entry[k])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
