package match

import (
	"testing"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// keyed builds an element that has only the given key, and a mark that keeps it from being equal to another.
func keyed(t *testing.T, parent *syntax.Node, name syntax.Name, key libvirt.Key, value, mark string) {
	t.Helper()
	n, err := xmledit.Add(parent, name, "mark", mark)
	for _, field := range key.Fields {
		holder := n
		for i := 0; err == nil && i < len(field.Path); i++ {
			holder, err = xmledit.Ensure(holder, syntax.Plain(field.Path[i]))
		}
		if err == nil && field.Attr == "" {
			err = holder.SetText(value)
		} else if err == nil {
			err = holder.Set(field.Attr, value)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Each key of each row must, by itself, pair two elements that have swapped places.
func TestEveryKeyIdentifies(t *testing.T) {
	tried := 0
	var walk func(holder *syntax.Node, depth int)
	walk = func(holder *syntax.Node, depth int) {
		for _, text := range libvirt.RuleOf(holder).Content().Names(false) {
			name, _ := libvirt.ParseName(text)
			child, err := xmledit.Add(holder, name)
			if err != nil {
				t.Fatal(err)
			}
			rule := libvirt.RuleOf(child)
			if depth < 4 {
				walk(child, depth+1)
			}
			child.Remove()
			tried += tryKeys(t, holder, name, rule.Keys)
		}
	}
	document, _ := syntax.Parse([]byte("<domain/>"))
	root := document.Root
	domain.Classify(root)
	if walk(root, 0); tried < 150 {
		t.Errorf("only %d keys were tried", tried)
	}
}

func tryKeys(t *testing.T, holder *syntax.Node, name syntax.Name, keys []libvirt.Key) int {
	for _, key := range keys {
		var sides [2][]*Item
		for side, values := range [][]string{{"1", "2"}, {"2", "1"}} {
			for _, value := range values {
				keyed(t, holder, name, key, value, values[0])
			}
			sides[side] = Of(holder, Meaning).Group(name)[2*side:]
		}
		p := New(sides[0], sides[1])
		p.Equal()
		if p.ByKey(); p.New[0] != 1 || p.New[1] != 0 || p.Confidence[0] != Certain {
			t.Errorf("%s/%s: the key %v pairs as %v", holder.Tag(), name.Local, key.Fields, p.New)
		}
		for n := range holder.Named(name) {
			n.Remove()
		}
	}
	return len(keys)
}
