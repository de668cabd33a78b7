package update

import (
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/kinds"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Codec turns a document into a view and back.
type Codec[T any] struct {
	Decode func([]byte) (T, error)
	Encode func(T) ([]byte, error)
	// Shape is optional. It is called before the edit and after it, and may return nil.
	Shape func(view T, beforeEdit bool) *Shape
}

// Run calls edit with a view of the document, and carries over what it changed. On an error the
// document is unchanged. One from edit is returned as it is.
func (c Codec[T]) Run(root *syntax.Node, edit func(T) error) error {
	if root == nil || c.Decode == nil || c.Encode == nil || edit == nil {
		return errors.New("domainxml: Update needs a document from Parse and functions that are not nil")
	}
	var own error // This holds an error of the codec, as opposed to one of the callback.
	err := syntax.Atomically(root, func() error {
		source := root.String()
		view, err := c.read(root)
		if err != nil {
			return fmt.Errorf("domainxml: the struct cannot decode this domain; edit it through Element: %w", err)
		}
		var before *Shape
		if c.Shape != nil {
			before = c.Shape(view, true)
		}
		base, err := c.write(view)
		if err == nil {
			err = edit(view)
		}
		if err != nil {
			return err
		}
		if root.String() != source {
			return errors.New("domainxml: the document was changed during Update; make those edits before or after it")
		}
		own = c.carryOver(root, base, before, view)
		return own
	})
	if refusal := new(patch.Error); errors.As(own, &refusal) {
		return fmt.Errorf("domainxml: %w", own)
	}
	return err
}

func (c Codec[T]) carryOver(root *syntax.Node, base string, before *Shape, view T) error {
	edited, err := c.write(view)
	if err != nil {
		return err
	}
	var after *Shape
	if before != nil {
		after = c.Shape(view, false)
	}
	if after != nil {
		relate(before, after)
	}
	if base == edited && !after.hasOtherMemory() {
		return nil
	}
	scope := viewScope(root)
	baseRoot, err := parseView(base, scope)
	if err != nil {
		return err
	}
	editedRoot, err := parseView(edited, scope)
	if err != nil {
		return err
	}
	if baseRoot.Name() != editedRoot.Name() {
		return notApplied(root, "the root element cannot be renamed or replaced")
	}
	t := &target{plan: new(patch.Plan), item: match.Root(root, match.Meaning), node: root}
	if err := t.element(side{match.Root(baseRoot, match.Literal), before},
		side{match.Root(editedRoot, match.Literal), after}); err != nil {
		return err
	}
	if err, failure := t.plan.Apply(root), new(patch.Error); errors.As(err, &failure) {
		return notApplied(failure.Node, "%w", failure.Err)
	}
	return c.verify(root, editedRoot)
}

func notApplied(n *syntax.Node, format string, args ...any) error {
	return &patch.Error{Node: n, Err: fmt.Errorf("%w: %w", ErrNotApplied, fmt.Errorf(format, args...))}
}

// verify checks that the document now reads back as the edited view.
func (c Codec[T]) verify(root, edited *syntax.Node) error {
	again, err := c.read(root)
	if err != nil {
		return notApplied(root, "the struct cannot decode the result; edit through Element: %w", err)
	}
	readBack, err := c.tree(again, viewScope(root))
	if err != nil {
		return err
	}
	n := mismatch(readBack, edited, false)
	if n == nil || mismatch(readBack, edited, true) == nil && c.decodesTo(edited, readBack) {
		return nil
	}
	return notApplied(n, "the struct does not read this back as it was set; check that its decoder reads all that its encoder writes, or edit this through Element")
}

// decodesTo reports whether the decoder makes readBack of edited itself. What
// readBack has besides is then the decoder's own default, such as the type that
// libvirtxml gives a disk without a source.
func (c Codec[T]) decodesTo(edited, readBack *syntax.Node) bool {
	view, err := c.read(edited)
	if err != nil {
		return false
	}
	redecoded, err := c.tree(view, readBack.Scope())
	return err == nil && mismatch(readBack, redecoded, false) == nil
}

func (c Codec[T]) tree(view T, scope *syntax.Scope) (*syntax.Node, error) {
	data, err := c.write(view)
	if err != nil {
		return nil, err
	}
	return parseView(data, scope)
}

func (c Codec[T]) read(root *syntax.Node) (view T, err error) {
	defer recoverAs(&err)
	if root.Embedded() {
		root = root.Extract("domain").Root
	}
	return c.Decode([]byte(root.Normalized()))
}

func (c Codec[T]) write(view T) (_ string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("domainxml: the struct cannot be encoded; correct the value, or edit through Element: %w", err)
		}
	}()
	defer recoverAs(&err)
	data, err := c.Encode(view)
	return string(data), err
}

// EncodeAlike reports whether two encoders give a view the same elements in the same order.
func EncodeAlike[T any](view T, a, b func(T) ([]byte, error)) bool {
	x, errA := Codec[T]{Encode: a}.tree(view, nil)
	y, errB := Codec[T]{Encode: b}.tree(view, nil)
	return errA == nil && errB == nil && mismatch(x, y, false) == nil
}

// recoverAs keeps a codec that trips over an odd domain from taking the program down.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}

// viewScope binds the prefixes that a struct may write without declaring them:
// the document's, which ,innerxml fields copy, and libvirt's.
func viewScope(root *syntax.Node) *syntax.Scope {
	var scope *syntax.Scope
	bound := map[string]bool{"": true}
	bind := func(n *syntax.Node) {
		for prefix, uri := range n.Declarations() {
			if !bound[prefix] {
				scope, bound[prefix] = scope.Bind(prefix, uri), true
			}
		}
	}
	for _, prefix := range libvirt.Drivers {
		scope, bound[prefix] = scope.Bind(prefix, libvirt.WellKnown.URI(prefix)), true
	}
	bind(root.Child("metadata"))
	for n := range root.Walk() {
		bind(n)
	}
	return scope.Indexed(nil)
}

func parseView(data string, scope *syntax.Scope) (*syntax.Node, error) {
	tree, err := syntax.ParseIn(scope, []byte(data))
	if err != nil {
		return nil, fmt.Errorf("domainxml: %w: the struct encodes to malformed XML, perhaps from a raw XML field: %w",
			ErrNotApplied, err)
	}
	kinds.Classify(tree.Root)
	return tree.Root, nil
}
