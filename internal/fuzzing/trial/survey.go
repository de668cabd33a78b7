package trial

import (
	"errors"
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/fuzzing/frozen"
	"github.com/domkeep/domkeep/internal/fuzzing/specimen"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// What can become of a path.
const (
	Dropped  = "dropped"
	Altered  = "altered"
	Rejected = "rejected"
)

// survey works on domains in which no element has a namesake, so that no finding can be a mistake in pairing.
// Whether namesakes survive is asked apart, by doubling each element that came through.
type survey struct {
	Trial
	outcomes  map[string]string // by path
	accepted  map[string]bool   // the paths in the inputs that the rewrite took
	survived  map[string]bool   // those of them that came through at least once
	doubled   map[string]bool
	rejection error
}

// Survey returns what becomes of each path of libvirt's vocabulary that does not always come through as it
// was, and which paths do at times. It leaves out what is inside an element that is dropped or rejected.
func (t Trial) Survey() (outcomes map[string]string, survived map[string]bool, err error) {
	s := survey{Trial: t, outcomes: map[string]string{}, accepted: map[string]bool{},
		survived: map[string]bool{}, doubled: map[string]bool{}}
	var inputs [][]byte
	for turn := range 4 { // The variant of an element may hide a path, so each path is tried in several variants.
		inputs = append(inputs, specimen.SweepSingly(turn)...)
	}
	splitter := Splitter{Try: func(domain []byte) (accepted bool) {
		if err == nil {
			accepted, err = s.try(domain)
		}
		return accepted || err != nil
	}}
	if carrier := frozen.Domain(nil); s.takes(carrier) {
		splitter.Carrier = carrier
	}
	for _, input := range inputs {
		splitter.Cover(input)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(s.accepted) == 0 {
		return nil, nil, fmt.Errorf("the rewrite rejected every domain, so nothing is known. The last error: %w", s.rejection)
	}
	for _, input := range inputs {
		d, _ := domainxml.Parse(input) // try has parsed this input before.
		eachPath(tree.Root(d), func(path, parent string) {
			if !s.accepted[path] && s.accepted[parent] {
				s.outcomes[path] = Rejected
			}
		})
	}
	return s.outcomes, s.survived, nil
}

func (s *survey) takes(domain []byte) bool {
	_, _, _, rejection := s.run(domain)
	return rejection == nil
}

func eachPath(root *syntax.Node, visit func(path, parent string)) {
	for n := range root.Walk() {
		path := locate.Outline(n)
		visit(path, locate.Outline(n.Parent()))
		for a := range n.Attrs() {
			visit(path+"/@"+a.Written(), path)
		}
	}
}

func (s *survey) try(input []byte) (accepted bool, err error) {
	before, err := domainxml.Parse(input)
	if err != nil {
		return false, err
	}
	_, after, failure, rejection := s.run(input)
	if failure != nil {
		s.Policy = func(*domainxml.Document) diff.Policy { return diff.Policy{} }
		domain, failure := s.Shrink(input, failure, Tries(200))
		return false, errors.New(failure.Report(domain))
	}
	if rejection != nil {
		s.rejection = rejection
		return false, nil //nolint:nilerr // a rewrite may reject a domain
	}
	gone, hit := map[*syntax.Node]bool{}, map[string]bool{}
	for _, f := range compare.All(tree.Root(before), tree.Root(after)).Changes {
		if f.Kind == change.Removed || f.Kind == change.Modified && f.Topic != change.Effect {
			hit[s.note(f)] = true
			gone[f.Subject()] = gone[f.Subject()] || f.Kind == change.Removed && f.Topic != change.Value
		}
	}
	left := map[string]bool{}
	eachPath(tree.Root(after), func(path, _ string) { left[path] = true })
	eachPath(tree.Root(before), func(path, _ string) {
		s.accepted[path], s.survived[path] = true, s.survived[path] || left[path] && !hit[path]
	})
	s.tryNamesakes(tree.Root(before), gone, before)
	return true, nil
}

// note returns the path that it has noted the outcome of.
func (s *survey) note(f change.Change) string {
	path, outcome := locate.Outline(f.Subject()), map[change.Kind]string{change.Removed: Dropped,
		change.Modified: Altered}[f.Kind]
	switch {
	case f.Topic == change.Address && f.Subject().Find(libvirt.Address) == nil:
		return "" // The change only makes room for another device, or takes that room.
	case f.Topic == change.Address:
		path += "/address"
		if f.After[0].Find(libvirt.Address) == nil {
			outcome = Dropped
		}
	case f.DropsUnit():
		path, outcome = path+"/@unit", Dropped
	case f.Topic == change.Value && !f.Old.IsText():
		path += "/@" + f.Old.Written(f.Subject()).Local
	}
	if s.outcomes[path] != Dropped {
		s.outcomes[path] = outcome
	}
	return path
}

// tryNamesakes doubles each element below n that may repeat. A struct with one field for it drops the second.
func (s *survey) tryNamesakes(n *syntax.Node, gone map[*syntax.Node]bool, d *domainxml.Document) {
	for child := range n.Children() {
		rule, path := libvirt.RuleOf(child), locate.Outline(child)
		if gone[child] || rule.Term == nil {
			continue
		}
		if rule.List && !s.doubled[path] {
			twin, err := xmledit.Insert(n, child, child)
			if err != nil {
				continue
			}
			_, after, _, _ := s.run(d.Bytes())
			twin.Remove()
			s.doubled[path] = true
			if after != nil && count(tree.Root(after), path) == 1 {
				s.outcomes[path+"[2]"] = Dropped
			}
		}
		s.tryNamesakes(child, gone, d)
	}
}

func count(n *syntax.Node, path string) (total int) {
	own := locate.Outline(n)
	if own == path {
		return 1
	}
	for child := n.First(); child != nil && strings.HasPrefix(path, own+"/"); child = child.Next() {
		total += count(child, path)
	}
	return total
}
