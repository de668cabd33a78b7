// Package xmlns has an Unmarshal that reads back what encoding/xml writes for a tag with a prefix:
//
//	type Domain struct {
//		Prefix      string       `xml:"xmlns:qemu,attr,omitempty"`
//		CommandLine *CommandLine `xml:"qemu:commandline"`
//	}
//
// xml.Marshal writes both fields, but xml.Unmarshal leaves them empty and returns no error. That is how
// KubeVirt's virt-launcher and its sidecars lose the QEMU arguments of a libvirt domain.
//
// The package imports only the standard library, and nothing else of this module.
package xmlns

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"reflect"
	"strings"
)

// Unmarshal is [xml.Unmarshal], but also fills the fields whose tags hold a prefix.
//
// libvirt's prefixes (qemu, lxc, bhyve, xen and vmware) stand for their namespaces, whatever the document
// calls those and wherever it declares them, so that [xml.Marshal] of the result is correct. Any other prefix
// means what the document declares it to. For a struct without such tags, the result is that of xml.Unmarshal.
func Unmarshal(data []byte, v any) error {
	if err := xml.Unmarshal(data, v); err != nil || len(fieldsToFill(indirect(reflect.ValueOf(v)).Type())) == 0 {
		return err
	}
	root, err := parse(data)
	if err != nil {
		return err
	}
	return fill(reflect.ValueOf(v), root)
}

// indirect follows pointers and interfaces as far as they lead.
func indirect(v reflect.Value) reflect.Value {
	for (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && !v.IsNil() {
		v = v.Elem()
	}
	return v
}

// fill completes v, which encoding/xml has decoded from e.
func fill(v reflect.Value, e *element) error {
	v = indirect(v)
	if v.Kind() == reflect.Slice && v.Len() > 0 {
		return fill(v.Index(v.Len()-1), e) // Decoding into a slice appends an item, so the last one is for this element.
	}
	if v.Kind() != reflect.Struct || !v.CanAddr() {
		return nil
	}
	for _, f := range fieldsToFill(v.Type()) {
		value, err := v.FieldByIndexErr(f.index)
		switch {
		case err != nil:
			continue // The field is in an embedded pointer that nothing was decoded into.
		case f.prefixed && !value.IsZero() && decodesItself(v.Type()):
			continue
		case f.attr:
			err = fillAttr(value, f.path[0], e)
		case f.prefixed:
			err = cmp.Or(takeFromAny(v, e.find(f.path[:1])), decodeAll(value, f.path[len(f.path)-1], e.find(f.path)))
		default:
			err = fillAll(value, e.find(f.path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeFromAny removes elements from the field of a struct that is tagged ",any". encoding/xml has put
// them there for want of a field of their own, and would write them twice.
func takeFromAny(v reflect.Value, elements []*element) error {
	field := anyField(v)
	if len(elements) == 0 || !field.IsValid() || field.IsZero() {
		return nil
	}
	name := reflect.ValueOf(elements[0].name)
	nameOf := func(item reflect.Value) (name reflect.Value) {
		if item = indirect(item); item.Kind() == reflect.Struct {
			name = item.FieldByName("XMLName")
		}
		return name
	}
	if field.Kind() != reflect.Slice || !nameOf(field.Index(0)).IsValid() {
		return fmt.Errorf("xmlns: %s is in a field of its own and in one that is tagged \",any\", and would be written twice; "+
			"make that a slice of structs with an XMLName", elements[0].path())
	}
	kept := field.Slice(0, 0)
	for i := range field.Len() {
		if !nameOf(field.Index(i)).Equal(name) {
			kept = reflect.Append(kept, field.Index(i))
		}
	}
	if kept.Len() == 0 {
		kept = reflect.Zero(field.Type())
	}
	field.Set(kept)
	return nil
}

// fillAll completes a field that encoding/xml has decoded from the elements.
func fillAll(field reflect.Value, elements []*element) error {
	for i, e := range elements {
		item := field
		if slice := reflect.Indirect(field); slice.Kind() == reflect.Slice {
			// The slice ends with one item for each element, unless a method of the struct has decoded it in another way.
			if slice.Len() < len(elements) {
				return nil
			}
			item = slice.Index(slice.Len() - len(elements) + i)
		}
		if err := fill(item, e); err != nil {
			return err
		}
	}
	return nil
}

// decodeAll decodes elements that encoding/xml has passed over into a field, as if each were called tag.
func decodeAll(field reflect.Value, tag string, elements []*element) error {
	for _, e := range elements {
		decoder, err := e.decoder()
		if err == nil {
			err = decoder.DecodeElement(field.Addr().Interface(), &xml.StartElement{Name: xml.Name{Local: tag}, Attr: e.attrs})
		}
		if err != nil {
			return fmt.Errorf("xmlns: %s: %w", e.path(), err)
		}
		if err := fill(field, e); err != nil {
			return err
		}
	}
	return nil
}

// fillAttr gives a field the value of the attribute that its tag names, if e has that.
func fillAttr(field reflect.Value, tag string, e *element) error {
	value, found := e.attr(tag)
	if !found {
		return nil
	}
	// encoding/xml converts an attribute only into a field of a struct, so we make a struct for the purpose.
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Value", Type: field.Type(),
		Tag: `xml:",any,attr"`}}))
	start := xml.StartElement{Name: xml.Name{Local: "holder"},
		Attr: []xml.Attr{{Name: xml.Name{Local: tag}, Value: value}}}
	decoder := xml.NewDecoder(strings.NewReader("<holder/>"))
	_, err := decoder.Token()
	if err == nil {
		err = decoder.DecodeElement(holder.Interface(), &start)
	}
	if err != nil {
		return fmt.Errorf("xmlns: %s/@%s: %w", e.path(), tag, err)
	}
	field.Set(holder.Elem().Field(0))
	return nil
}
