package domainxml_test

import (
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// An element that is taken out of libvirt's own dump, and added again, stands where it stood.
func TestANewElementStandsWhereLibvirtWritesIt(t *testing.T) {
	misplaced := map[string]string{}
	var visit func(parent *domainxml.Element)
	visit = func(parent *domainxml.Element) {
		for i, e := range parent.Children("") {
			if e.Name() == "metadata" {
				continue
			}
			if visit(e); len(parent.Children(e.Name())) > 1 {
				continue
			}
			Must(t, e.Remove())
			added, err := parent.AddXML(e.String())
			Must(t, err)
			if there := parent.Children("")[i]; there != added {
				misplaced[parent.Name()+"/"+e.Name()] = there.Name()
				_ = added.MoveBefore(there)
			}
		}
	}
	for _, pair := range Dumps(t) {
		visit(Parse(t, pair.Dump).Root())
	}
	for path, other := range misplaced {
		t.Errorf("%s has changed places with <%s>", path, other)
	}
}
