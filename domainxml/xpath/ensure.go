package xpath

import (
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	engine "github.com/domkeep/domkeep/internal/xpath"
)

// Ensure is [Set], but first makes what is missing of the path, in libvirt's order and the
// neighbours' style. A second call changes nothing. An empty value only makes sure of an element.
//
//	xpath.Ensure(d, "/domain/devices/disk[target/@dev=$dev]/iotune/total_iops_sec", "500", xpath.Vars{"dev": dev})
//
// A step that is a name is made in each element that lacks it. One with predicates is made only if it
// matches nowhere, and if they say what to make, as in timer[@name='hpet']. A device of which a
// domain can have several is never made, so a mistyped key is an error.
func Ensure(d *domainxml.Document, expression, value string, vars Vars) error {
	return atomically(d, func() error {
		x, err := engine.Parse(expression)
		if err != nil {
			return err
		}
		if _, err := x.Nodes(tree.Root(d), engine.Variables(vars)); err != nil {
			return err
		}
		steps, err := x.Steps(engine.Variables(vars))
		if err != nil {
			return err
		}
		for _, root := range x.Roots(tree.Root(d)) {
			if err := (path{x, root, steps, engine.Variables(vars)}).ensure(value); err != nil {
				return fmt.Errorf("XPath %q: %w", expression, err)
			}
		}
		return nil
	})
}

// path is an absolute path that is being made in one root.
type path struct {
	*engine.Expr
	root  *syntax.Node
	steps []engine.Step
	vars  engine.Variables
}

// upTo returns what the first count steps select.
func (p path) upTo(count int) ([]engine.Match, error) {
	return p.UpTo(count).Nodes(p.root, p.vars)
}

func (p path) ensure(value string) error {
	if last := len(p.steps) - 1; p.steps[last].Text == "text()" && last > 0 {
		p.steps = p.steps[:last]
	}
	made := false
	for i, step := range p.steps {
		parents, err := p.lacking(i)
		for k := 0; err == nil && k < len(parents); k++ {
			made, err = true, p.make(parents[k], step)
		}
		if err != nil {
			return fmt.Errorf("at the step %s: %w", step.Text, err)
		}
	}
	matches, err := p.upTo(len(p.steps))
	for i := 0; err == nil && i < len(matches); i++ {
		switch m := matches[i]; {
		case m.Kind != engine.Element && m.Kind != engine.Attribute && m.Kind != engine.Text:
			err = notEditable(p.String())
		case value != "" || m.Kind != engine.Element:
			err = set(m, value)
		}
	}
	if again, _ := p.upTo(len(p.steps)); err == nil && made && len(again) == 0 {
		return errors.New("it no longer selects what it made, and would make that again on each run; do not set the key that selects it")
	}
	return err
}

// lacking returns the elements in which the ith step is to be made.
func (p path) lacking(i int) ([]*syntax.Node, error) {
	step := p.steps[i]
	found, err := p.upTo(i + 1)
	switch {
	case err != nil || len(found) > 0 && (step.Name == "" || step.Filtered || step.Deep || i == 0):
		return nil, err
	case step.Name == "" || step.Deep || i == 0:
		return nil, fmt.Errorf("it %w, and does not say what to make; correct it, or write the names from /domain on",
			ErrNoMatch)
	}
	has := map[*syntax.Node]bool{}
	for _, m := range found {
		if m.Kind == engine.Attribute {
			has[m.Node] = true
		} else {
			has[m.Node.Outer()] = true
		}
	}
	candidates, err := p.upTo(i)
	var parents []*syntax.Node
	for _, m := range candidates {
		if m.Kind != engine.Element {
			return nil, notEditable(p.String())
		}
		parents = append(parents, m.Node)
	}
	return slices.DeleteFunc(parents, func(n *syntax.Node) bool { return has[n] }), err
}

func (p path) make(parent *syntax.Node, step engine.Step) error {
	name, err := engine.NameIn(parent, step.Name)
	if err != nil {
		return err
	}
	if step.Name[0] == '@' && !step.Filtered {
		return (*domainxml.Element)(parent).SetAttr(libvirt.FormatName(name), "")
	}
	rule := libvirt.RuleOf(parent).Child(name)
	switch {
	case rule.List && parent.Name() == libvirt.Devices || rule.Term == nil && !rule.List && step.Filtered:
		return fmt.Errorf("it %w, and a device is never made from a path; correct the key, or add the device whole",
			ErrNoMatch)
	case step.Filtered && (step.Keys == nil || step.Name[0] == '@'):
		return fmt.Errorf("it %w, and its predicate does not say what to make; write one such as [@name='x']", ErrNoMatch)
	}
	made, err := (*domainxml.Element)(parent).Add(libvirt.FormatName(name))
	for i := 0; err == nil && i < len(step.Keys); i++ {
		err = setKey(made, step.Keys[i])
	}
	if err != nil {
		return err
	}
	return once(made, "correct the predicate, or select that one and set those values too")
}

func setKey(e *domainxml.Element, key engine.Key) error {
	for _, text := range key.Path {
		name, err := engine.NameIn((*syntax.Node)(e), text)
		if err != nil {
			return err
		}
		if text[0] == '@' {
			return e.SetAttr(libvirt.FormatName(name), key.Value)
		}
		if child := e.Child(libvirt.FormatName(name)); child != nil {
			e = child
		} else if e, err = e.Add(libvirt.FormatName(name)); err != nil {
			return err
		}
	}
	return e.SetText(key.Value)
}
