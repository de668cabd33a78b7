package xpath

import (
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Step is one step of a location path, with what it would take to make a node that it selects.
type Step struct {
	Text string
	// Deep says that // comes before it.
	Deep bool
	// Name is "disk", "qemu:arg" or "@cache"; "" for any other node test, and with an axis.
	Name string
	// Filtered says that it has predicates. Keys is nil unless they are all equations, or [1].
	Filtered bool
	Keys     []Key
}

// Key is an equation such as target/@dev='vda'. Path has names as a Step has, and is empty for a dot.
type Key struct {
	Path  []string
	Value string
}

// Members returns the paths that the expression joins with |, or else the expression itself.
func (x *Expr) Members() []*Expr {
	if e := x.tree; e.form == operation && e.name == "|" {
		return append((&Expr{e.args[0].text, e.args[0]}).Members(), (&Expr{e.args[1].text, e.args[1]}).Members()...)
	}
	return []*Expr{x}
}

// Steps takes the expression apart, if it is one absolute path.
func (x *Expr) Steps(variables Variables) (steps []Step, err error) {
	if !x.tree.absolute || x.tree.steps == nil {
		return nil, fmt.Errorf("XPath %q does not say what to make; write one path, from /domain on", x.text)
	}
	for _, s := range x.tree.steps {
		made := Step{Text: s.text, Deep: s.deep, Name: s.name(), Filtered: s.predicates != nil}
		if keys, sufficient := keysOf(s.predicates, variables); sufficient {
			made.Keys = keys
		}
		steps = append(steps, made)
	}
	return steps, nil
}

// UpTo returns a path with only its first count steps.
func (x *Expr) UpTo(count int) *Expr {
	short := *x.tree
	short.steps = short.steps[:count]
	return &Expr{x.text, &short}
}

// CutAttribute divides a path that ends in /@name into the path to the elements, and that name. Otherwise name is "".
func (x *Expr) CutAttribute() (elements *Expr, name string) {
	last := len(x.tree.steps) - 1
	if last < 0 || last == 0 && x.tree.args == nil {
		return x, ""
	}
	if s := x.tree.steps[last]; s.axis == "attribute" && s.name() != "" && !s.deep && s.predicates == nil {
		return x.UpTo(last), s.name()
	}
	return x, ""
}

// EndsInAttribute reports whether the expression is a path whose last step goes to attributes.
func (x *Expr) EndsInAttribute() bool {
	return x.tree.steps != nil && x.tree.steps[len(x.tree.steps)-1].axis == "attribute"
}

// name returns the step's Name, as Step has it.
func (s step) name() string {
	mark, named := map[string]string{"child": "", "attribute": "@"}[s.axis]
	if !named || strings.ContainsAny(s.test, "*(") {
		return ""
	}
	return mark + s.test
}

// keysOf returns the equations in some conditions, and whether a node that fulfils those fulfils the conditions.
func keysOf(conditions []*expr, variables Variables) (keys []Key, sufficient bool) {
	keys = []Key{}
	for _, e := range conditions {
		var more []Key
		switch {
		case e.form == numeral:
			sufficient = e.name == "1"
		case e.form == operation && e.name == "and":
			more, sufficient = keysOf(e.args, variables)
		case e.form == operation && e.name == "=":
			more = make([]Key, 1)
			more[0], sufficient = equationOf(e.args[0], e.args[1], variables)
		default:
			sufficient = false
		}
		if keys = append(keys, more...); !sufficient {
			return nil, false
		}
	}
	return keys, true
}

// equationOf reads left=right as a Key, if left is a path of plain names and right is a constant.
func equationOf(left, right *expr, variables Variables) (key Key, isKey bool) {
	switch right.form {
	case literal, numeral:
		key.Value = right.name
	case variable:
		key.Value = variables[right.name]
	default:
		return key, false
	}
	if left.text == "." {
		return key, true
	}
	for i, s := range left.steps {
		if s.name() == "" || s.deep || s.predicates != nil || s.axis == "attribute" && i < len(left.steps)-1 {
			return key, false
		}
		key.Path = append(key.Path, s.name())
	}
	return key, left.form == path && !left.absolute && left.args == nil
}

// NameIn returns the name that a Step's Name stands for in an element. A bare
// name means the element's default namespace, since that is what it selects there.
func NameIn(n *syntax.Node, name string) (syntax.Name, error) {
	name, isAttr := strings.CutPrefix(name, "@")
	prefix, local := syntax.SplitTag(name)
	switch {
	case prefix == "" && isAttr:
		return syntax.Plain(local), nil
	case prefix == "":
		return syntax.Name{Space: n.Scope().Default(), Local: local}, nil
	}
	if uri := prefixes(n.Top())[prefix]; uri != "" {
		return syntax.Name{Space: uri, Local: local}, nil
	}
	return syntax.Name{}, fmt.Errorf("the prefix %.40s is not declared; add the element as XML, with its xmlns", prefix)
}
