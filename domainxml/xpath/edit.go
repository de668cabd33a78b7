package xpath

import (
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	engine "github.com/domkeep/domkeep/internal/xpath"
)

// Set gives a value to the attributes, the texts, or the elements without children that the
// expression selects. The value stays text. If nothing is selected, the error wraps [ErrNoMatch].
func Set(d *domainxml.Document, expression, value string, vars Vars) error {
	return each(d, expression, vars, func(m engine.Match) error { return set(m, value) })
}

func set(m engine.Match, value string) error {
	switch e := (*domainxml.Element)(m.Node); {
	case m.Kind == engine.Attribute:
		if m.Node.Name() == property && m.Attr == syntax.Plain("value") {
			value = qemu.InDecimal(m.Node.Get("type"), value)
		}
		return e.SetAttr(libvirt.FormatName(m.Attr), value)
	case m.Kind == engine.Text && m.Value != e.Text(), m.Kind == engine.Text && m.Node.First() != nil:
		return m.Node.SetTextAt(m.Index, value)
	default:
		return e.SetText(value)
	}
}

// Remove removes the elements, attributes or texts that the expression selects.
// If there are none, the error wraps [ErrNoMatch].
func Remove(d *domainxml.Document, expression string, vars Vars) error {
	return each(d, expression, vars, func(m engine.Match) error {
		switch e := (*domainxml.Element)(m.Node); m.Kind {
		case engine.Attribute:
			return e.RemoveAttr(libvirt.FormatName(m.Attr))
		case engine.Text:
			return set(m, "")
		default:
			return e.Remove()
		}
	})
}

// Add adds a child, given as XML, to the elements that the expression selects, as [domainxml.Element.AddXML]
// does. It refuses a second copy of what libvirt takes once. If nothing is selected, the error wraps [ErrNoMatch].
//
// If the expression ends in /@name, Add gives the elements that attribute, with the text of xml as its value.
func Add(d *domainxml.Document, expression, xml string, vars Vars) error {
	if x, err := engine.Parse(expression); err == nil { // eachElement reports a malformed expression.
		members := x.Members()
		if _, name := members[len(members)-1].CutAttribute(); name != "" {
			return atomically(d, func() error { return addAttribute(tree.Root(d), x, name, xml, vars) })
		}
	}
	return eachElement(d, expression, vars, func(e *domainxml.Element) error {
		added, err := e.AddXML(xml)
		if err != nil {
			return err
		}
		return checkAdded(added)
	})
}

// addAttribute sets an attribute, given as @name, of the elements that the members of a union lead to.
func addAttribute(root *syntax.Node, union *engine.Expr, name, value string, vars Vars) error {
	var holders []engine.Match
	for _, member := range union.Members() {
		elements, own := member.CutAttribute()
		matches, err := elements.Nodes(root, engine.Variables(vars))
		if err != nil {
			return err
		}
		if own != "" && own != name || own == "" && member.EndsInAttribute() {
			return fmt.Errorf("the paths of XPath %q do not all end in the same /%s; add each by itself", union, name)
		}
		holders = append(holders, matches...)
	}
	if len(holders) == 0 {
		return noMatch(union.String())
	}
	for _, m := range holders {
		if m.Kind != engine.Element {
			return notEditable(union.String())
		}
		attr := name[1:]
		if expanded, err := engine.NameIn(m.Node, name); err == nil { // XPath has no name for a declaration, but SetAttr does.
			attr = libvirt.FormatName(expanded)
		}
		if err := (*domainxml.Element)(m.Node).SetAttr(attr, value); err != nil {
			return err
		}
	}
	return nil
}

// Replace puts an element, given as XML, in the place of each that the expression
// selects. If there are none, the error wraps [ErrNoMatch].
func Replace(d *domainxml.Document, expression, xml string, vars Vars) error {
	return eachElement(d, expression, vars, func(e *domainxml.Element) error {
		if e.Parent() == nil || (*syntax.Node)(e).Embedded() {
			return fmt.Errorf("%s cannot be replaced whole; replace what is in it", e.Path())
		}
		added, err := e.Parent().AddXML(xml)
		if err != nil {
			return err
		}
		syntax.Exchange((*syntax.Node)(e), (*syntax.Node)(added))
		return checkAdded(added)
	})
}

var property = libvirt.QEMU("property")

// checkAdded checks an element that has been added, and writes the numbers of its overrides in
// decimal, as libvirt needs them.
func checkAdded(added *domainxml.Element) error {
	for n := range (*syntax.Node)(added).Walk() {
		if value, ok := n.Lookup(syntax.Plain("value")); ok && n.Name() == property {
			if err := n.Set("value", qemu.InDecimal(n.Get("type"), value)); err != nil {
				return err
			}
		}
	}
	return once(added, "replace that one instead")
}

// ErrDuplicate says that an edit would give libvirt a second copy of what it takes once.
var ErrDuplicate = errors.New("libvirt takes only one")

func once(e *domainxml.Element, remedy string) error {
	if other := libvirt.Namesake((*syntax.Node)(e)); other != nil {
		(*syntax.Node)(e).Remove() // Without the new element, the path of the other one needs no position.
		return fmt.Errorf("%s exists, and %w; %s", locate.Path(other), ErrDuplicate, remedy)
	}
	return nil
}

func eachElement(d *domainxml.Document, expression string, vars Vars, edit func(*domainxml.Element) error) error {
	return each(d, expression, vars, func(m engine.Match) error {
		if m.Kind != engine.Element {
			return notEditable(expression)
		}
		return edit((*domainxml.Element)(m.Node))
	})
}

func noMatch(expression string) error {
	return fmt.Errorf("XPath %q %w; try it with domkeep get", expression, ErrNoMatch)
}

func notEditable(expression string) error {
	return fmt.Errorf("XPath %q selects something that cannot be edited this way; select an element", expression)
}

func each(d *domainxml.Document, expression string, vars Vars, edit func(engine.Match) error) error {
	return atomically(d, func() error {
		matches, err := selectNodes(tree.Root(d), expression, vars)
		if err == nil && len(matches) == 0 {
			err = noMatch(expression)
		}
		// A text is known by its number, which an edit ahead of it may change.
		texts := slices.DeleteFunc(slices.Clone(matches), func(m engine.Match) bool { return m.Kind != engine.Text })
		slices.Reverse(texts)
		counting := 0 // Each text is found by counting from the first, which takes quadratic time.
		for _, m := range texts {
			counting += m.Index
			if counting > 2_000_000 {
				return fmt.Errorf("XPath %q selects thousands of texts in one element; replace that element whole", expression)
			}
		}
		for _, m := range append(texts,
			slices.DeleteFunc(matches, func(m engine.Match) bool { return m.Kind == engine.Text })...) {
			if m.Kind != engine.Element && m.Kind != engine.Attribute && m.Kind != engine.Text {
				return notEditable(expression)
			}
			if err == nil && m.Node.Attached() { // An earlier edit may have removed the element together with an ancestor.
				err = edit(m)
			}
		}
		return err
	})
}

func atomically(d *domainxml.Document, edit func() error) error {
	err := errNoDocument
	if d.Root() != nil {
		err = syntax.Atomically(tree.Root(d), edit)
	}
	if err != nil {
		return fmt.Errorf("xpath: %w", err)
	}
	return nil
}
