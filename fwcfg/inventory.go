package fwcfg

import (
	"slices"

	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// inventory is what a setter must know of a domain. It outlives a setter's own edit, so
// that a loop over many entries does not read them all again each time.
type inventory struct {
	root     *syntax.Node
	options  []qemu.Option
	entries  []qemu.Found     // those that a setter has added come last, whatever their source
	byKey    map[string][]int // indexes of entries
	capacity int
}

// onDisk is the key of Ignition's disk. That of any other entry is its name, which XML cannot make this.
const onDisk = "\x00"

func (v *inventory) Root() *syntax.Node { return v.root }

func inventoryOf(root *syntax.Node) *inventory {
	if kept, ok := root.Memo().Kept.(*inventory); ok && kept.Root() == root {
		return kept
	}
	v := &inventory{root: root, options: qemu.Options(root)}
	v.capacity = qemu.EntryCapacity(root, v.options)
	for _, f := range qemu.Entries(root, v.options) {
		v.add(f)
	}
	v.keep()
	return v
}

func (v *inventory) keep() { v.root.Memo().Kept = v }

func (v *inventory) add(f qemu.Found) {
	key := f.Name
	if f.Source == qemu.Disk {
		key = onDisk
	}
	if v.byKey == nil {
		v.byKey = map[string][]int{}
	}
	v.byKey[key], v.entries = append(v.byKey[key], len(v.entries)), append(v.entries, f)
}

// with returns the indexes of the entries that have one of the keys, in order.
func (v *inventory) with(keys []string) (indexes []int) {
	for _, key := range keys {
		indexes = append(indexes, v.byKey[key]...)
	}
	slices.Sort(indexes)
	return indexes
}
