package match

import (
	"cmp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// keyValues returns the item's value for each of its rule's keys; "" where it lacks one.
func (it *Item) keyValues() []string {
	if it.keys == nil && len(it.Rule.Keys) > 0 {
		it.keys = make([]string, len(it.Rule.Keys))
		for i, key := range it.Rule.Keys {
			it.keys[i] = it.keyValue(key)
		}
	}
	return it.keys
}

func (it *Item) keyValue(key libvirt.Key) string {
	var joined string
	for _, field := range key.Fields {
		holder, rule := it.Node, it.Rule
		for _, step := range field.Path {
			holder = holder.Child(step)
			if holder == nil {
				return ""
			}
			rule = rule.Child(syntax.Plain(step))
		}
		value, _ := field.Value(holder)
		if value == "" {
			return ""
		}
		joined += rule.Canonical(holder, field.Attr, value) + "\x01"
	}
	if key.Weak && joined == "0\x010\x010\x01" {
		return "" // A PCI address of all zeros asks libvirt to choose one.
	}
	return joined
}

// Key is an item's value for one of its rule's keys.
type Key struct {
	*libvirt.Key
	Value string
}

// KeysOf returns the keys that an item states, in the order of its rule.
func KeysOf(it *Item) (keys []Key) {
	for i, value := range it.keyValues() {
		if value != "" {
			keys = append(keys, Key{&it.Rule.Keys[i], value})
		}
	}
	return keys
}

// evidence counts what the keys say about two items being one.
type evidence struct {
	strong, weak int // keys that agree
	against      int // keys that differ
	dropped      int // keys that only the first item has
	droppedWeak  int // those of them that are weak
	gained       int // keys that only the second has
	sameAlias    bool
	contradicted bool // a key that is not weak differs
}

func weigh(a, b *Item) evidence {
	var e evidence
	if a.Rule != b.Rule {
		return e
	}
	theirs := b.keyValues()
	for i, ours := range a.keyValues() {
		switch key := a.Rule.Keys[i]; {
		case ours == "" && theirs[i] == "":
			continue
		case ours == "":
			e.gained++
		case theirs[i] == "":
			e.dropped++
			if key.Weak {
				e.droppedWeak++
			}
		case ours != theirs[i]:
			e.against++
			e.contradicted = e.contradicted || !key.Weak && !key.Editable
		case key.Weak:
			e.weak++
		default:
			e.strong++
			e.sameAlias = e.sameAlias || key.Decisive
		}
	}
	return e
}

// outweighed reports whether one item has more likely taken the other's place than been edited from it.
func (e evidence) outweighed() bool {
	return !e.sameAlias && e.contradicted && e.against+e.dropped > max(1, e.strong)
}

// Distinct reports whether two items say that they are different things.
func Distinct(a, b *Item) bool {
	if kind := a.Rule.Class; kind != "" {
		x, y := cmp.Or(a.Node.Get(kind), a.Rule.DefaultClass), cmp.Or(b.Node.Get(kind), a.Rule.DefaultClass)
		if x != y && x != "" && y != "" {
			return true
		}
	}
	e := weigh(a, b)
	return e.contradicted && e.strong == 0 && (e.weak == 0 || e.outweighed())
}

// Contradict reports whether two items have different values for a key that is not weak.
func Contradict(a, b *Item) bool { return weigh(a, b).contradicted }

// Unrelated is Distinct, but also suspects items that have keys and share none.
// One key that comes or goes is an edit.
func Unrelated(a, b *Item) bool {
	e := weigh(a, b)
	return Distinct(a, b) || e.strong+e.weak == 0 && e.dropped > 0 && e.dropped+e.gained > 1
}

// SameKeys reports whether a has a key that is not weak, and b has all of a's.
func SameKeys(a, b *Item) bool {
	e := weigh(a, b)
	return e.strong > 0 && e.against+e.dropped == 0
}

// Edited reports whether a's keys speak for it being b as much as against. That a has an
// address, and b none, says nothing.
func Edited(a, b *Item) bool {
	e := weigh(a, b)
	return e.strong > 0 && e.against+e.dropped-e.droppedWeak <= e.strong
}

// Renamed reports whether two items differ in their first key, and share no alias.
func Renamed(a, b *Item) bool {
	x, y := a.keyValues(), b.keyValues()
	return len(x) > 0 && len(y) > 0 && x[0] != "" && y[0] != "" &&
		x[0] != y[0] && !a.Rule.Keys[0].Weak && !a.Rule.Keys[0].Editable && !weigh(a, b).sameAlias
}

// Redefined reports whether two items differ in a key that says what they are.
func Redefined(a, b *Item) bool { return Renamed(a, b) && a.Rule.Keys[0].Defining }

// OtherSource reports whether two items differ in the children that depend on their type: what backs a device.
func OtherSource(a, b *Item) bool {
	return a.Rule.Variant != nil && slices.ContainsFunc(a.Rule.Variant.Children, func(name string) bool {
		return !slices.EqualFunc(a.Group(syntax.Plain(name)), b.Group(syntax.Plain(name)), Equal)
	})
}

// Distance counts the values and the groups of children in which two items differ.
func Distance(a, b *Item) int {
	distance := 0
	for x, y := range Join(a.Values(), b.Values()) {
		if x == nil || y == nil || x.Canonical != y.Canonical {
			distance++
		}
	}
	for name := range Names(a, b) {
		if !slices.EqualFunc(a.Group(name), b.Group(name), Equal) {
			distance++
		}
	}
	return distance
}

// Name returns what no other device of a VM can have beside this one, such as a disk's target or
// a NIC's MAC, or "" if the item states no such thing. An alias and an address are no name.
func Name(it *Item) string {
	if it.Rule.Sole {
		return it.Name.Local + strings.TrimRight(" "+it.Node.Get(it.Rule.Class), " ")
	}
	for i, value := range it.keyValues() {
		if i == 0 && domain.IsCompanion(it.Node) {
			continue // The next key is this one together with the model.
		}
		if key := it.Rule.Keys[i]; value != "" && !key.Weak && !key.Decisive && !key.Common {
			return strings.ReplaceAll(strings.TrimSuffix(value, "\x01"), "\x01", " ")
		}
	}
	return ""
}
