package fwcfg

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// inventory is what a setter must know of a domain. It outlives a setter's own edit, so
// that a loop over many entries does not read them all again each time.
type inventory struct {
	root     *syntax.Node
	options  []qemu.Option
	entries  []qemu.Found
	byKey    map[string][]int // indexes of the first entries; with adds the others
	indexed  int
	capacity *int // nil until it is needed
}

// onDisk is the key of Ignition's disk. That of any other entry is its name, which XML cannot make this.
const onDisk = "\x00"

func (v *inventory) Root() *syntax.Node { return v.root }

func inventoryOf(root *syntax.Node) *inventory {
	if kept, ok := root.Memo().Kept.(*inventory); ok && kept.Root() == root {
		return kept
	}
	v := &inventory{root: root, options: qemu.Options(root)}
	v.entries = qemu.Entries(root, v.options)
	v.keep()
	return v
}

func (v *inventory) keep() { v.root.Memo().Kept = v }

// with returns the indexes of the entries that have one of the keys, in order.
func (v *inventory) with(keys []string) (indexes []int) {
	for ; v.indexed < len(v.entries); v.indexed++ {
		key := v.entries[v.indexed].Name
		if v.entries[v.indexed].Source == qemu.Disk {
			key = onDisk
		}
		if v.byKey == nil {
			v.byKey = map[string][]int{}
		}
		v.byKey[key] = append(v.byKey[key], v.indexed)
	}
	for _, key := range keys {
		indexes = append(indexes, v.byKey[key]...)
	}
	slices.Sort(indexes)
	return indexes
}

// checkRoom returns an error if QEMU has no room for one more entry.
func (v *inventory) checkRoom() error {
	if len(v.entries) == 0 {
		return nil
	}
	if v.capacity == nil {
		capacity := qemu.EntryCapacity(v.root, v.options)
		v.capacity = &capacity
	}
	if most := *v.capacity; most > 0 && len(v.entries) >= most {
		return fmt.Errorf("QEMU aborts at start with more than %d entries on this machine; remove one, or pack several into one file", most)
	}
	return nil
}
