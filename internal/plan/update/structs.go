package update

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Tracer makes the two Shapes of a struct that is edited. They take more memory than the
// struct itself, so Release passes it on to the next Tracer.
type Tracer struct {
	before, after memory
	shapes        []*Shape // those past the length are spare
	// keep holds what the struct held before the edit, so that no address is used again meanwhile.
	keep []reflect.Value
}

var tracers = sync.Pool{New: func() any { return new(Tracer) }}

// NewTracer returns a Tracer for one edit.
func NewTracer() *Tracer { return tracers.Get().(*Tracer) }

// Release says that the Shapes will not be used again.
func (t *Tracer) Release() {
	const tooMany = 8192 // to keep for the sake of one odd domain
	if len(t.shapes) < tooMany {
		clear(t.keep)
		*t = Tracer{t.before.emptied(), t.after.emptied(), t.shapes[:0], t.keep[:0]}
		tracers.Put(t)
	}
}

func (m *memory) emptied() memory { return memory{addresses: m.addresses[:0], direct: m.direct[:0]} }

// Shape returns the Shape of what v points to, which encoding/xml writes. Before the edit, it first gives
// each string memory of its own, which a constant or an empty string does not have.
func (t *Tracer) Shape(v reflect.Value, beforeEdit bool) *Shape {
	w := walker{Tracer: t, memory: &t.after, beforeEdit: beforeEdit}
	if beforeEdit {
		w.memory = &t.before
	}
	root := w.newShape("")
	w.value(v.Elem(), root, mark{}, 0)
	root.to = len(w.addresses)
	return root
}

type walker struct {
	*Tracer
	*memory
	beforeEdit bool
	text       strings.Builder // the fresh strings, many to an allocation
}

// freshCopy returns a string at an address of its own, even if it is empty.
func (w *walker) freshCopy(s string) string {
	if w.text.Cap()-w.text.Len() <= len(s) {
		w.text = strings.Builder{}
		w.text.Grow(max(1024, len(s)+2))
		w.text.WriteByte(0)
		w.keep = append(w.keep, reflect.ValueOf(w.text.String()))
	}
	start := w.text.Len()
	w.text.WriteString(s)
	w.text.WriteByte(0)
	return w.text.String()[start:][:len(s)]
}

func (w *walker) newShape(name string) *Shape {
	last := len(w.shapes)
	w.shapes = slices.Grow(w.shapes, 1)[:last+1]
	if w.shapes[last] == nil {
		w.shapes[last] = new(Shape)
	}
	s := w.shapes[last]
	*s = Shape{name: name, children: s.children[:0], from: len(w.addresses), memory: w.memory}
	return s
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
		direct.field = cmp.Or(direct.field, s.marks+1) // the element is itself a string or a pointer
		s.marks = direct.field
	}
	w.addresses, w.direct = append(w.addresses, v.Pointer()), append(w.direct, direct)
	if w.beforeEdit && v.Kind() == reflect.Pointer {
		w.keep = append(w.keep, reflect.ValueOf(v.UnsafePointer()))
	}
}

// field walks a field that is written as the elements at path, or as part of s if there is no path.
func (w *walker) field(v reflect.Value, path []string, s *Shape, direct mark, depth int) {
	if len(path) == 0 {
		w.value(v, s, direct, depth)
		return
	}
	if len(path) > 1 { // a>b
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
		if (f.IsExported() || f.Anonymous) && (nilable || kind == reflect.String || kind == reflect.Struct) && f.Name != "XMLName" {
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
