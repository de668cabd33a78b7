package patch

import (
	"cmp"
	"errors"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Error is a failure or a refusal at an element. Its path is worked out when
// it is read, by which time the document is as it was.
type Error struct {
	Node *syntax.Node
	Err  error
}

func (e *Error) Error() string { return locate.Path(e.Node) + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// ErrAmbiguous is the refusal of a planner to write a guess.
var ErrAmbiguous = errors.New("ambiguous edit")

// Apply carries the plan out on the document of root. After an error, which is an *Error, that is unchanged.
func (p *Plan) Apply(root *syntax.Node) error {
	if len(p.Ops) == 0 {
		return nil
	}
	ops := slices.Clone(p.Ops)
	// The kinds up to SetText keep the order in which they were planned. The others follow, kind by kind.
	slices.SortStableFunc(ops, func(a, b Op) int { return int(max(a.Kind, SetText)) - int(max(b.Kind, SetText)) })
	ops = joinAttrs(ops)
	planned := len(ops)
	a := applier{map[*syntax.Node]*syntax.Node{}, map[*syntax.Node]*syntax.Node{}}
	p.Copies = a.copies
	return syntax.Atomically(root, func() error {
		for i := 0; i < len(ops); i++ {
			op := ops[i]
			if op.Kind == SetText && a.resolve(op.Node).First() != nil && i < planned {
				ops = append(ops, op) // A Tidy waits its turn, since later operations may remove the children.
			} else if err := a.apply(op); err != nil {
				return &Error{a.existing(op.Node), err}
			}
		}
		return nil
	})
}

// joinAttrs makes one operation of a run on one element's attributes, since each writes the whole tag.
func joinAttrs(ops []Op) []Op {
	joined := ops[:0]
	// These are the attributes that the last joined operation removes. Within one operation, a removal outranks a value.
	var unset map[syntax.Name]bool
	for _, op := range ops {
		last := len(joined) - 1
		continuesRun := last >= 0 && op.Kind == SetAttrs && joined[last].Kind == SetAttrs && joined[last].Node == op.Node
		if !continuesRun || slices.ContainsFunc(op.Set, func(a syntax.Attr) bool { return unset[a.Name] }) {
			op.Set, op.Unset, unset = slices.Clip(op.Set), slices.Clip(op.Unset), nil
			joined = append(joined, op)
		} else {
			joined[last].Set, joined[last].Unset = append(joined[last].Set, op.Set...), append(joined[last].Unset, op.Unset...)
		}
		for _, name := range op.Unset {
			if unset == nil {
				unset = map[syntax.Name]bool{}
			}
			unset[name] = true
		}
	}
	return joined
}

type applier struct {
	copies  map[*syntax.Node]*syntax.Node // by their sources
	anchors map[*syntax.Node]*syntax.Node // likewise
}

// existing returns n or, if that is a stand-in, the element of the document at which it was inserted.
func (a *applier) existing(n *syntax.Node) *syntax.Node {
	for a.anchors[n] != nil {
		n = a.anchors[n]
	}
	return n
}

func (a *applier) resolve(n *syntax.Node) *syntax.Node { return cmp.Or(a.copies[n], n) }

func (a *applier) apply(op Op) error {
	n := a.resolve(op.Node)
	switch op.Kind {
	case Declare:
		return n.Declare(op.Set[0].Prefix, op.Set[0].Value)
	case Append, InsertAfter, InsertBefore:
		return a.insert(op, n)
	case SetAttrs:
		return n.EditAttrs(op.Set, op.Unset)
	case SetText:
		return n.SetMixedText(op.Text)
	case Reorder, ReorderOptions:
		var order []*syntax.Node
		for _, item := range op.Order {
			item = a.resolve(item)
			if item.Attached() {
				order = append(order, item)
			}
		}
		if len(order) > 0 && op.Kind == ReorderOptions {
			order = byOptions(order)
		}
		return syntax.Permute(order)
	case Remove, Tidy:
		// The attributes of a list's item only say which one it is.
		saysNothing := n.Empty() && (!n.HasAttrs() || libvirt.RuleOf(n).List)
		if n.Parent() != nil && (op.Kind == Remove || saysNothing) {
			n.Remove()
		}
	}
	return nil
}

func (a *applier) insert(op Op, n *syntax.Node) (err error) {
	if op.Source == nil {
		return errors.New("the new element has no valid name; correct it")
	}
	parent, after := n.Parent(), n
	switch op.Kind {
	case Append:
		parent, after = n, libvirt.Place(n, op.Source.Name())
	case InsertBefore:
		after = n.Prev()
	}
	a.anchors[op.Source] = op.Node
	a.copies[op.Source], err = xmledit.Insert(parent, op.Source, after)
	return err
}
