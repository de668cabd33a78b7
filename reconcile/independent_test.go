package reconcile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// The judge in this file is etree, with a comparison that knows nothing of libvirt.

func tree(t *testing.T, xml string) *etree.Document {
	t.Helper()
	doc := etree.NewDocument()
	Must(t, doc.ReadFromString(xml))
	return doc
}

// outline is equal for elements that differ only in their spelling and their children's order.
func outline(e *etree.Element) string {
	parts := []string{strings.TrimSpace(e.Text())}
	for _, a := range e.Attr {
		if a.Space != "xmlns" && a.Key != "xmlns" {
			parts = append(parts, a.Key+"="+a.Value)
		}
	}
	for _, child := range e.ChildElements() {
		parts = append(parts, outline(child))
	}
	slices.Sort(parts)
	return fmt.Sprint("<", e.Tag, parts, ">")
}

// eachRemoval calls try with a copy of the domain from which one element is missing.
func eachRemoval(t *testing.T, xml string, try func(path string, damaged *domainxml.Document)) {
	for i, e := range tree(t, xml).FindElements("/domain//*") {
		damaged := tree(t, xml)
		victim := damaged.FindElements("/domain//*")[i]
		victim.Parent().RemoveChild(victim)
		text, err := damaged.WriteToString()
		Must(t, err)
		try(e.GetPath(), Parse(t, text))
	}
}

func TestApplyBringsBackEveryElement(t *testing.T) {
	xml := string(Read(t, "everything.xml"))
	eachRemoval(t, xml, func(path string, live *domainxml.Document) {
		drift := driftOf(t, live, Parse(t, xml), reconcile.Options{})
		_, err := reconcile.Apply(live, Parse(t, xml), reconcile.Options{})
		if err != nil || len(drift) == 0 || outline(tree(t, live.String()).Root()) != outline(tree(t, xml).Root()) {
			t.Errorf("%s: %v\n%v", path, err, drift)
		}
	})
}

func TestApplyRemovesEveryDeviceThatIsRetracted(t *testing.T) {
	xml := string(Read(t, "everything.xml"))
	eachRemoval(t, xml, func(path string, desired *domainxml.Document) {
		if strings.Count(path, "/") != 3 || !strings.Contains(path, "/devices/") && !strings.Contains(path, "/cputune/") {
			return
		}
		for _, o := range []reconcile.Options{{Previous: Parse(t, xml)}, {Prune: true}} {
			live := Parse(t, xml)
			_, err := reconcile.Apply(live, desired, o)
			if err != nil || outline(tree(t, live.String()).Root()) != outline(tree(t, desired.String()).Root()) {
				t.Errorf("%s, prune %v: %v", path, o.Prune, err)
			}
		}
	})
}

func TestRestoreAddsWhatWentAndNothingElseChanges(t *testing.T) {
	xml := string(Read(t, "everything.xml"))
	eachRemoval(t, xml, func(path string, damaged *domainxml.Document) {
		for _, o := range []reconcile.RestoreOptions{{}, {Strict: true}} {
			want, result := xml, damaged.Clone()
			if !o.Strict && !strings.Contains(path, "/metadata") && !strings.Contains(path, "/commandline") {
				want = damaged.String()
			}
			_, err := o.Restore(result, Parse(t, xml))
			if err != nil || outline(tree(t, result.String()).Root()) != outline(tree(t, want).Root()) {
				t.Errorf("%s, strict %v: %v", path, o.Strict, err)
			}
		}
	})
}
