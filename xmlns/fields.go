package xmlns

import (
	"encoding"
	"encoding/xml"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// taggedField is a struct field that has a prefixed tag, or leads to one that has.
type taggedField struct {
	index    []int
	path     []string // the tag's name, split at >
	attr     bool
	prefixed bool
}

var fieldCache sync.Map // reflect.Type to []taggedField

// fieldsToFill returns the fields of t, or of what t points to or lists, that Unmarshal must visit.
func fieldsToFill(t reflect.Type) []taggedField {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]taggedField)
	}
	t, key := structOf(t), t
	fields := slices.DeleteFunc(xmlFields(t), func(f taggedField) bool {
		return !f.prefixed && (f.attr || !reachesPrefix(t.FieldByIndex(f.index).Type, map[reflect.Type]bool{}))
	})
	fieldCache.Store(key, fields)
	return fields
}

// reachesPrefix reports whether a struct has a prefixed tag at any depth.
func reachesPrefix(t reflect.Type, seen map[reflect.Type]bool) bool {
	t = structOf(t)
	if seen[t] {
		return false
	}
	seen[t] = true
	return slices.ContainsFunc(xmlFields(t), func(f taggedField) bool {
		return f.prefixed || !f.attr && reachesPrefix(t.FieldByIndex(f.index).Type, seen)
	})
}

// structOf returns the struct type behind pointers and slices, or nil.
func structOf(t reflect.Type) reflect.Type {
	for range 8 { // The bound is for a type that is a slice of itself.
		switch t.Kind() {
		case reflect.Struct:
			return t
		case reflect.Pointer, reflect.Slice:
			t = t.Elem()
		default:
		}
	}
	return nil
}

// xmlFields returns the fields that encoding/xml maps to named elements and attributes.
func xmlFields(t reflect.Type) []taggedField {
	if t == nil {
		return nil
	}
	var fields []taggedField
	for _, field := range reflect.VisibleFields(t) {
		tag := field.Tag.Get("xml")
		embedded := field.Anonymous && field.Type.Kind() != reflect.Slice && structOf(field.Type) != nil
		if !field.IsExported() || tag == "-" || field.Name == "XMLName" || embedded {
			continue
		}
		name, flags, _ := strings.Cut(tag, ",")
		f := taggedField{index: field.Index}
		named := true
		for _, flag := range strings.Split(flags, ",") {
			f.attr = f.attr || flag == "attr"
			named = named && (flag == "" || flag == "attr" || flag == "omitempty")
		}
		if !named {
			continue
		}
		if name == "" {
			name = defaultName(field)
		}
		f.path = []string{name}
		if !strings.Contains(name, " ") {
			f.path, f.prefixed = strings.Split(name, ">"), strings.Contains(name, ":")
		}
		fields = append(fields, f)
	}
	return fields
}

// anyField returns the field of a struct that gets the elements which have no other, or the zero Value.
func anyField(v reflect.Value) reflect.Value {
	for _, field := range reflect.VisibleFields(v.Type()) {
		flags := strings.Split(field.Tag.Get("xml"), ",")[1:]
		if field.IsExported() && slices.Contains(flags, "any") && !slices.Contains(flags, "attr") {
			value, _ := v.FieldByIndexErr(field.Index) // The value is zero if the field is in an embedded pointer that is nil.
			return value
		}
	}
	return reflect.Value{}
}

// defaultName returns the name that encoding/xml gives a field whose tag has none.
func defaultName(field reflect.StructField) string {
	if t := structOf(field.Type); t != nil {
		if own, ok := t.FieldByName("XMLName"); ok && own.Tag.Get("xml") != "" {
			name, _, _ := strings.Cut(own.Tag.Get("xml"), ",")
			return name
		}
	}
	return field.Name
}

// decodesItself reports whether t has a method by which it may have filled its prefixed fields already.
func decodesItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[xml.Unmarshaler]()) || t.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}
