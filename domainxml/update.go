package domainxml

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/plan/update"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// The refusals of [Update] and [UpdateWith]. They come wrapped with the path and the way round.
var (
	// ErrAmbiguous says that the edit has two readings, which differ in what
	// happens to content that the struct does not hold. reconcile.Apply uses it too.
	ErrAmbiguous = patch.ErrAmbiguous
	// ErrNotApplied says that the edited document would not decode to what the callback left.
	ErrNotApplied = update.ErrNotApplied
)

// Update edits the document through a struct, such as libvirtxml.Domain. It
// decodes the document into a T with [Unmarshal], calls edit, and carries over
// only what edit changed.
//
// Content that T does not hold stays, byte for byte, unless the element that
// holds it is removed. A field set to nil or an item dropped from a slice goes.
// Emptying a container such as <features> or <metadata> removes only what T showed of it.
//
// An item of a slice keeps its hidden content when edit moves or changes it. It is known by
// two witnesses: the memory of its strings and pointers, and its keys, such as a target, a MAC
// or a source. A new item has none. If the witnesses disagree, as when a loop writes one item's
// keys into another, and hidden content is at stake, the error wraps [ErrAmbiguous].
//
// On any error the document is unchanged. An error from edit is returned as it
// is. The callback may read the document but must not change it.
func Update[T any](d *Document, edit func(*T) error) error {
	decode := func(data []byte) (*T, error) {
		v := new(T)
		return v, Unmarshal(data, v)
	}
	var tracer update.Tracer
	return update.Codec[*T]{
		Decode: decode, Encode: marshal[T],
		Shape: func(v *T, beforeEdit bool) *update.Shape { return tracer.Shape(reflect.ValueOf(v), beforeEdit) },
	}.Run(d.Root().node(), edit)
}

// Marshal returns a new document that says what a struct does, indented as libvirt does it and with libvirt's
// namespaces declared on the root. It refuses text that XML cannot hold, which encoding/xml would alter.
func Marshal[T any](v *T) (*Document, error) {
	data, err := marshal(v)
	if v == nil {
		err = errors.New("it is nil")
	}
	if err != nil {
		return nil, fmt.Errorf("domainxml: the struct cannot be encoded; correct the value: %w", err)
	}
	encoded, err := syntax.ParseIn(libvirt.WellKnown, data)
	if err != nil {
		return nil, asSyntaxError(err)
	}
	for n := range encoded.Root.Walk() {
		if prefix := n.UnboundPrefix(); prefix != "" {
			return nil, fmt.Errorf("domainxml: %s has the prefix %.40q, which nothing declares; "+
				"write the namespace's URI in the field's tag", locate.Path(n), prefix)
		}
	}
	if root := encoded.Root; root.First() == nil || root.HasText() || root.Name().Space != "" {
		return ParseAny(data) // Such a root is no document of libvirt's that could be indented.
	}
	d, err := ParseAny([]byte("<" + encoded.Root.Tag() + ">\n</" + encoded.Root.Tag() + ">\n"))
	if err != nil {
		return nil, err
	}
	root := d.tree.Root
	err = root.EditAttrs(slices.Collect(encoded.Root.Attrs()), nil)
	for child := range encoded.Root.Children() {
		_, failure := xmledit.Insert(root, child, root.Last())
		err = cmp.Or(err, failure)
	}
	if err != nil {
		return nil, fmt.Errorf("domainxml: %w", err)
	}
	return ParseAny(d.Bytes()) // Parsing again finds the domains that a snapshot now holds.
}

func marshal[T any](v *T) ([]byte, error) {
	data, err := xml.Marshal(v)
	if err == nil && bytes.Contains(data, []byte("\uFFFD")) {
		err = checkStrings(reflect.ValueOf(v))
	}
	return data, err
}

// UpdateWith is [Update] for any representation. Decode gets the root element in
// UTF-8, with attribute values as libvirt reads them. T is usually a pointer,
// since edit must change it in place. Each function may be called more than once,
// except edit.
//
// If T points to a struct with an XMLName, which encode writes as encoding/xml would, items are followed
// as Update follows them. Otherwise they are known by their keys alone, and more is refused, such as
// removing one disk and giving another its target.
func UpdateWith[T any](d *Document, decode func([]byte) (T, error),
	encode func(T) ([]byte, error), edit func(T) error) error {
	var tracer update.Tracer
	return update.Codec[T]{Decode: decode, Encode: encode, Shape: func(v T, beforeEdit bool) *update.Shape {
		if !followsItsTags(v, encode) {
			return nil
		}
		return tracer.Shape(reflect.ValueOf(v), beforeEdit)
	}}.Run(d.Root().node(), edit)
}

// followsItsTags reports whether a view is a struct whose tags say which field encode writes as which element.
func followsItsTags[T any](view T, encode func(T) ([]byte, error)) bool {
	v := reflect.ValueOf(view)
	if v.Kind() != reflect.Pointer || v.Elem().Kind() != reflect.Struct || !v.Elem().FieldByName("XMLName").IsValid() {
		return false
	}
	return update.EncodeAlike(view, encode, func(v T) ([]byte, error) { return xml.Marshal(v) })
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
	}
	return err
}
