package domainxml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"reflect"

	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/merge"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// The refusals of [Update] and [UpdateWith]. They come wrapped with the path and the way round.
var (
	// ErrAmbiguous says that the edit has two readings, which differ in what
	// happens to content that the struct does not hold. reconcile.Apply uses it too.
	ErrAmbiguous = merge.ErrAmbiguous
	// ErrNotApplied says that the edited document would not decode to what the callback left.
	ErrNotApplied = merge.ErrNotApplied
)

// Update edits the document through a struct, such as libvirtxml.Domain. It
// decodes the document into a T with [Unmarshal], calls edit, and carries over
// only what edit changed.
//
// Content that T does not hold stays, byte for byte, unless the element that
// holds it is removed. A field set to nil or an item dropped from a slice goes.
// Emptying a container such as <features> or <metadata> removes only what T showed of it.
//
// On any error the document is unchanged. An error from edit is returned as it
// is. The callback may read the document but must not change it.
func Update[T any](d *Document, edit func(*T) error) error {
	decode := func(data []byte) (*T, error) {
		v := new(T)
		return v, Unmarshal(data, v)
	}
	encode := func(v *T) ([]byte, error) {
		data, err := xml.Marshal(v)
		if err == nil && bytes.Contains(data, []byte("\uFFFD")) {
			// encoding/xml writes this in silence for a character that XML cannot hold.
			err = checkStrings(reflect.ValueOf(v))
		}
		return data, err
	}
	return update(d, codec[*T]{decode, encode, func(a, b *T) bool { return reflect.DeepEqual(a, b) }}, edit)
}

// UpdateWith is [Update] for any representation. Decode gets the root element in
// UTF-8, with attribute values as libvirt reads them. T is usually a pointer,
// since edit must change it in place. Each function may be called more than once,
// except edit.
func UpdateWith[T any](d *Document, decode func([]byte) (T, error), encode func(T) ([]byte, error), edit func(T) error) error {
	return update(d, codec[T]{decode: decode, encode: encode}, edit)
}

type codec[T any] struct {
	decode func([]byte) (T, error)
	encode func(T) ([]byte, error)
	equal  func(a, b T) bool // optional: true saves encoding both to compare them
}

func update[T any](d *Document, c codec[T], edit func(T) error) error {
	root := d.Root().node()
	if root == nil || c.decode == nil || c.encode == nil || edit == nil {
		return errors.New("domainxml: Update needs a document from Parse and functions that are not nil")
	}
	err := syntax.Atomically(root, func() error {
		source := root.String()
		view, err := c.read(root)
		if err != nil {
			return fmt.Errorf("domainxml: the struct cannot decode this domain; edit it through Element: %w", err)
		}
		base, err := c.write(view)
		if err != nil {
			return err
		}
		if err := edit(view); err != nil {
			return err
		}
		if root.String() != source {
			return errors.New("domainxml: the document was changed during Update; make those edits before or after it")
		}
		return c.carryOver(root, base, view)
	})
	if refusal, ok := err.(*merge.Refusal); ok { //nolint:errorlint // a wrapped one came from the callback, and is complete
		return fmt.Errorf("domainxml: %s: %w", locate.Path(refusal.Node), refusal.Err)
	}
	return err
}

// carryOver applies to root what turned base into view, and checks that it reads back.
func (c codec[T]) carryOver(root *syntax.Node, base []byte, view T) error {
	edited, err := c.write(view)
	if err != nil || bytes.Equal(base, edited) {
		return err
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
		return &merge.Refusal{Node: root, Err: fmt.Errorf("%w: the root element cannot be renamed or replaced", ErrNotApplied)}
	}
	if err := merge.Apply(root, baseRoot, editedRoot); err != nil {
		return err
	}

	again, err := c.read(root)
	if err != nil {
		return &merge.Refusal{Node: root, Err: fmt.Errorf("%w: the struct cannot decode the result; edit through Element: %w", ErrNotApplied, err)}
	}
	if c.equal != nil && c.equal(again, view) {
		return nil
	}
	readBack, err := c.tree(again, viewScope(root))
	if err != nil {
		return err
	}
	n := merge.Mismatch(readBack, editedRoot, false)
	if n == nil || merge.Mismatch(readBack, editedRoot, true) == nil && c.decodesTo(editedRoot, readBack) {
		return nil
	}
	return &merge.Refusal{Node: n, Err: fmt.Errorf("%w: the struct does not read this back as it was set; "+
		"check that its decoder reads all that its encoder writes, or edit this through Element", ErrNotApplied)}
}

// decodesTo reports whether the decoder makes readBack of edited itself. What
// readBack has besides is then the decoder's own default, such as the type that
// libvirtxml gives a disk without a source.
func (c codec[T]) decodesTo(edited, readBack *syntax.Node) bool {
	view, err := c.read(edited)
	if err != nil {
		return false
	}
	settled, err := c.tree(view, readBack.Scope())
	return err == nil && merge.Mismatch(readBack, settled, false) == nil
}

func (c codec[T]) tree(view T, scope *syntax.Scope) (*syntax.Node, error) {
	data, err := c.write(view)
	if err != nil {
		return nil, err
	}
	return parseView(data, scope)
}

func (c codec[T]) read(root *syntax.Node) (view T, err error) {
	defer recoverAs(&err)
	return c.decode([]byte(root.Normalized()))
}

func (c codec[T]) write(view T) (data []byte, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("domainxml: the struct cannot be encoded; correct the value, or edit through Element: %w", err)
		}
	}()
	defer recoverAs(&err)
	data, err = c.encode(view)
	return bytes.Clone(data), err // an encoder may reuse its buffer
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
	for _, prefix := range schema.Drivers {
		scope, bound[prefix] = scope.Bind(prefix, schema.WellKnown.URI(prefix)), true
	}
	bind(root.Child("metadata"))
	for n := range root.Walk() {
		bind(n)
	}
	return scope.Indexed(nil)
}

func parseView(data []byte, scope *syntax.Scope) (*syntax.Node, error) {
	tree, err := syntax.Parse(data, scope)
	if err != nil {
		return nil, fmt.Errorf("domainxml: %w: the struct encodes to malformed XML, perhaps from a raw XML field: %w", ErrNotApplied, err)
	}
	return tree.Root, nil
}

// checkStrings returns an error if v holds a string that XML cannot.
func checkStrings(v reflect.Value) error {
	var err error
	switch v.Kind() {
	case reflect.String:
		return syntax.CheckText(v.String())
	case reflect.Pointer, reflect.Interface:
		return checkStrings(v.Elem())
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
			return syntax.CheckText(string(v.Bytes()))
		}
		for i := 0; i < v.Len() && err == nil; i++ {
			err = checkStrings(v.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			if field := v.Type().Field(i); (field.IsExported() || field.Anonymous) && field.Tag.Get("xml") != "-" {
				if err = checkStrings(v.Field(i)); err != nil {
					err = fmt.Errorf("%s: %w", field.Name, err)
				}
			}
		}
	default:
	}
	return err
}
