package update

import (
	"cmp"
	"reflect"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Tracer makes the two Shapes of a struct that is edited. The zero value is ready to use.
type Tracer struct {
	// kept holds what the struct held before the edit, so that the collector gives none of those addresses out again.
	kept []reflect.Value
}

// Shape returns the Shape of what v points to, which encoding/xml writes. Before the edit, it first gives
// each string memory of its own, which a constant or an empty string does not have.
func (t *Tracer) Shape(v reflect.Value, beforeEdit bool) *Shape {
	w := walker{Tracer: t, memory: new(memory), beforeEdit: beforeEdit}
	root := w.newShape("")
	w.value(v.Elem(), root, mark{}, 0)
	root.to = len(w.addresses)
	return root
}

type walker struct {
	*Tracer
	*memory
	beforeEdit bool
}

// freshCopy returns a string at an address of its own, even if it is empty.
func (w *walker) freshCopy(s string) string {
	padded := string(append([]byte(s), 0, 0)) // Go shares the memory of strings of one byte.
	w.kept = append(w.kept, reflect.ValueOf(padded))
	return padded[:len(s)]
}

func (w *walker) newShape(name string) *Shape {
	return &Shape{name: name, from: len(w.addresses), memory: w.memory}
}

func (w *walker) addChild(s *Shape, name string) *Shape {
	child := w.newShape(name)
	s.children = append(s.children, child)
	return child
}

// deepest ends the walk of a value that holds itself. The encoder fails on it.
const deepest = 1024

// value notes the memory of v, which is part of the element s.
func (w *walker) value(v reflect.Value, s *Shape, direct mark, depth int) {
	switch kind := v.Kind(); {
	case depth > deepest:
		return
	case kind == reflect.String:
		if w.beforeEdit && v.CanSet() {
			v.SetString(w.freshCopy(v.String()))
		}
		w.note(v, direct)
	case (kind == reflect.Pointer || kind == reflect.Interface) && !v.IsNil():
		if kind == reflect.Pointer && v.Type().Elem().Size() > 0 {
			w.note(v, direct)
		}
		w.value(v.Elem(), s, mark{}, depth+1)
	case kind == reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			if field := v.Field(f.index); !f.nilable || !field.IsNil() {
				inner := direct
				if direct.element != nil && direct.field == 0 && !f.embedded {
					inner.field = direct.element.marks + 1
				}
				w.field(field, f.path, s, inner, depth+1)
			}
		}
	}
}

func (w *walker) note(v reflect.Value, direct mark) {
	if v.Pointer() == 0 {
		return
	}
	if s := direct.element; s != nil {
		direct.field = cmp.Or(direct.field, s.marks+1) // The element is itself a string or a pointer.
		s.marks = direct.field
	}
	w.addresses, w.direct = append(w.addresses, v.Pointer()), append(w.direct, direct)
	if w.beforeEdit && v.Kind() == reflect.Pointer {
		w.kept = append(w.kept, v.Elem())
	}
}

// field walks a field that is written as the elements at path, or as part of s if there is no path.
func (w *walker) field(v reflect.Value, path []string, s *Shape, direct mark, depth int) {
	if len(path) == 0 {
		w.value(v, s, direct, depth)
		return
	}
	if len(path) > 1 { // The tag has a path, as in xml:"a>b".
		if last := len(s.children) - 1; last < 0 || s.children[last].name != path[0] {
			w.addChild(s, path[0])
		}
		wrapper := s.children[len(s.children)-1]
		w.field(v, path[1:], wrapper, direct, depth)
		wrapper.to = len(w.addresses)
		return
	}
	name := path[0]
	if v.Kind() != reflect.Slice || v.Type().Elem().Kind() == reflect.Uint8 {
		c := w.addChild(s, name)
		w.value(v, c, direct, depth)
		c.to = len(w.addresses)
		return
	}
	for i := range v.Len() {
		c, item := w.addChild(s, name), v.Index(i)
		if item.Kind() == reflect.Pointer && !item.IsNil() {
			w.note(item, mark{element: c})
			item = item.Elem()
		}
		w.value(item, c, mark{element: c}, depth)
		c.to = len(w.addresses)
	}
}

// field is a field of a struct that can hold memory.
type field struct {
	index             int
	path              []string // the local names of its elements; none for attributes and text
	nilable, embedded bool
}

var fields sync.Map // by reflect.Type

func fieldsOf(t reflect.Type) []field {
	if known, ok := fields.Load(t); ok {
		return known.([]field)
	}
	var all []field
	for i := range t.NumField() {
		f := t.Field(i)
		kind := f.Type.Kind()
		nilable := kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Interface
		if (f.IsExported() || f.Anonymous) && (nilable || kind == reflect.String || kind == reflect.Struct) &&
			f.Name != "XMLName" {
			all = append(all, field{i, elementPath(f), nilable, f.Anonymous})
		}
	}
	fields.Store(t, all)
	return all
}

// elementPath reads a field's tag. A type that writes its own XML marks the members
// of a union with "-", and writes them as part of itself.
func elementPath(f reflect.StructField) (path []string) {
	name, options, _ := strings.Cut(f.Tag.Get("xml"), ",")
	if name == "-" || f.Anonymous && name == "" || options != "" && options != "omitempty" {
		return nil
	}
	name = name[strings.LastIndexByte(name, ' ')+1:]
	if name == "" {
		name = f.Name
		t := f.Type
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() == reflect.Struct {
			if own, ok := t.FieldByName("XMLName"); ok && own.Tag.Get("xml") != "" {
				return elementPath(own)
			}
		}
	}
	for _, step := range strings.Split(name, ">") {
		_, local := syntax.SplitTag(step)
		path = append(path, local)
	}
	return path
}
