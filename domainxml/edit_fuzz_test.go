package domainxml_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fuzz"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func meaning(e *element) string {
	text := fmt.Sprintf("%q %q %q (", e.Name(), e.Attrs(), e.Text())
	for _, child := range e.Children("") {
		text += meaning(child)
	}
	return text + ")"
}

func inside(e, ancestor *element) bool {
	return e != nil && (e == ancestor || inside(e.Parent(), ancestor))
}

// FuzzEdits runs a script of edits: three bytes each, for the element, the edit and its name.
func FuzzEdits(f *testing.F) {
	for i, c := range edits {
		f.Add([]byte(c.input), []byte{0, byte(i), 1, 1, byte(i + 3), 2, 2, 5, 0, 1, 6, 3}, "<x a='1'>]]&gt;é</x>")
		f.Add(fuzz.Domain([]byte(c.name)), []byte(c.input), "a\r\n'\"]]>")
	}
	f.Fuzz(func(t *testing.T, data, script []byte, text string) {
		d, err := domainxml.Parse(data)
		if err != nil || len(data) > 1<<13 {
			return
		}
		for script = script[:min(len(script), 36)]; len(script) >= 3; script = script[3:] {
			all := descendants(d.Root())
			e, name := all[int(script[0])%len(all)], []string{"a", "disk", "qemu:arg", "{urn:x}b", "{urn:y}b", "xml:lang", text}[script[2]%7]
			sources, comments, before := make([]string, len(all)), strings.Count(d.String(), "<!--"), string(d.Bytes())
			for i, x := range all {
				sources[i] = x.String()
			}
			parent, readsBack := e.Parent(), func() bool { return true }
			var added *element
			switch script[1] % 7 {
			case 0:
				err, readsBack = e.SetAttr(name, text), func() bool { return e.Attr(name) == text }
			case 1:
				err, readsBack = e.RemoveAttr(name), func() bool { return e.Attr(name) == "" }
			case 2:
				err, readsBack = e.SetText(text), func() bool { return e.Text() == text }
			case 3:
				added, err = e.Add(name, domainxml.Attr{Name: "{urn:y}k", Value: text})
				readsBack = func() bool { return added.Attr("{urn:y}k") == text && slices.Contains(e.Children(name), added) }
			case 4:
				added, err = e.AddXML(text)
				readsBack = func() bool { return added.Parent() == e }
			case 5:
				comments -= strings.Count(e.String(), "<!--")
				err, readsBack = e.Remove(), func() bool { return !slices.Contains(parent.Children(""), e) }
			case 6:
				sibling := all[int(script[2])%len(all)]
				err, readsBack = e.MoveBefore(sibling), func() bool {
					return e == sibling || slices.Index(parent.Children(""), e)+1 == slices.Index(parent.Children(""), sibling)
				}
			}
			if err != nil {
				Same(t, string(d.Bytes()), before)
				continue
			}
			if !readsBack() || meaning(Parse(t, d.Bytes()).Root()) != meaning(d.Root()) {
				t.Fatalf("edit %d does not read back:\n%q\n%q", script[1]%7, before, d.Bytes())
			}
			for i, x := range all {
				if !inside(e, x) && !inside(parent, x) && x.String() != sources[i] {
					t.Fatalf("edit %d changed %s:\n%q\n%q", script[1]%7, x.Path(), before, d.Bytes())
				}
			}
			if strings.Count(d.String(), "<!--") < comments && !strings.Contains(before, "CDATA") {
				t.Fatalf("edit %d lost a comment:\n%q\n%q", script[1]%7, before, d.Bytes())
			}
		}
	})
}
