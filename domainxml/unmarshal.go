package domainxml

import (
	"encoding/xml"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Unmarshal is [xml.Unmarshal], but also fills the fields whose tags hold a
// prefix, such as `xml:"qemu:commandline"` and `xml:"xmlns:qemu,attr"`, which
// encoding/xml writes and never reads.
//
// libvirt's prefixes stand for their namespaces, whatever the document calls them
// and wherever it declares them, so that [xml.Marshal] of the result is correct.
// Any other prefix must be spelled as in the document. For a struct without such
// tags the result is that of xml.Unmarshal, except that the encodings which
// [Parse] reads are accepted too. The root element need not be <domain>.
func Unmarshal(data []byte, v any) error {
	data, err := syntax.AsUTF8(data)
	if err != nil {
		return asSyntaxError(err)
	}
	if err := xml.Unmarshal(data, v); err != nil {
		return err // a drop-in returns the same errors
	}
	if len(prefixedFields(reflect.TypeOf(v))) == 0 {
		return nil
	}
	scratch := syntax.Borrow() // only strings outlive this call
	defer scratch.Release()
	tree, err := scratch.Parse(data)
	if err != nil {
		return asSyntaxError(err)
	}
	return fill(reflect.ValueOf(v), tree.Root)
}

// fill completes v, which encoding/xml has decoded from n.
func fill(v reflect.Value, n *syntax.Node) error {
	for v.Kind() == reflect.Pointer && !v.IsNil() {
		v = v.Elem()
	}
	if v.Kind() == reflect.Slice && v.Len() > 0 {
		return fill(v.Index(v.Len()-1), n)
	}
	if v.Kind() != reflect.Struct {
		return nil
	}
	for _, f := range prefixedFields(v.Type()) {
		field, err := v.FieldByIndexErr(f.index)
		// The error is for an embedded pointer that nothing was decoded into.
		if err != nil || f.prefixed && !field.IsZero() && decodesItself(v.Type()) {
			continue
		}
		if f.attr {
			err = fillAttr(field, f.path[0], n)
		} else {
			err = fillElements(field, f, selectPath(n, f.path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// selectPath returns the elements that a tag such as a>qemu:b names.
func selectPath(n *syntax.Node, path []string) []*syntax.Node {
	if len(path) == 0 {
		return []*syntax.Node{n}
	}
	var found []*syntax.Node
	local := path[0][strings.LastIndexAny(path[0], " :")+1:]
	for c := range n.Children() {
		if strings.HasSuffix(c.Tag(), local) && tagMatches(path[0], c.Tag(), c.Name()) {
			found = append(found, selectPath(c, path[1:])...)
		}
	}
	return found
}

func tagMatches(tag, written string, name syntax.Name) bool {
	if uri, local, spaced := strings.Cut(tag, " "); spaced {
		return name == syntax.Name{Space: uri, Local: local}
	}
	prefix, local := syntax.SplitTag(tag)
	if prefix == "" {
		_, own := syntax.SplitTag(written)
		return own == local // as in encoding/xml
	}
	if uri := schema.WellKnown.URI(prefix); uri != "" {
		return name == syntax.Name{Space: uri, Local: local}
	}
	return written == tag
}

func fillElements(field reflect.Value, f taggedField, nodes []*syntax.Node) error {
	for i, n := range nodes {
		if f.prefixed {
			if err := decodeElement(field, n, f.path[len(f.path)-1]); err != nil {
				return fmt.Errorf("domainxml: %s: %w", locate.Path(n), err)
			}
		}
		item := field
		if slice := reflect.Indirect(field); !f.prefixed && slice.Kind() == reflect.Slice {
			// encoding/xml appended one item for each element.
			if slice.Len() < len(nodes) {
				return nil
			}
			item = slice.Index(slice.Len() - len(nodes) + i)
		}
		if err := fill(item, n); err != nil {
			return err
		}
	}
	return nil
}

// decodeElement has encoding/xml decode n into field as if it were called tag.
func decodeElement(field reflect.Value, n *syntax.Node, tag string) error {
	if t := field.Type(); t.Kind() == reflect.Pointer && onlyPrefixed(t.Elem()) {
		if field.IsNil() {
			field.Set(reflect.New(t.Elem()))
		}
		return nil // there is nothing in it for encoding/xml to read
	}
	decoder := xml.NewDecoder(strings.NewReader(n.Standalone()))
	var start xml.StartElement
	for range 2 { // the wrapper, then the element
		token, err := decoder.Token()
		if err != nil {
			return err // the caller adds the place
		}
		start, _ = token.(xml.StartElement)
	}
	start.Name = xml.Name{Local: tag}
	start.Attr = slices.DeleteFunc(start.Attr, func(a xml.Attr) bool {
		return a.Name.Space == "xmlns" || a.Name == xml.Name{Local: "xmlns"}
	})
	return decoder.DecodeElement(field.Addr().Interface(), &start) // likewise
}

func fillAttr(field reflect.Value, tag string, n *syntax.Node) error {
	value, found := "", false
	if prefix, declared := strings.CutPrefix(tag, "xmlns:"); declared {
		value = declaredURI(n, prefix)
		found = value != ""
	}
	for a := range n.Attrs() {
		if !found && tagMatches(tag, a.Written(), a.Name) {
			value, found = a.Value, true
		}
	}
	switch {
	case !found:
		return nil
	case field.Type() == reflect.TypeFor[string]():
		field.SetString(value)
		return nil
	}
	// For any other type, encoding/xml's conversions apply through a struct made for the purpose.
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "V", Type: field.Type(), Tag: `xml:",any,attr"`}}))
	start := xml.StartElement{Name: xml.Name{Local: "a"}, Attr: []xml.Attr{{Name: xml.Name{Local: tag}, Value: value}}}
	decoder := xml.NewDecoder(strings.NewReader("<a/>"))
	_, _ = decoder.Token() // a constant that is well formed
	if err := decoder.DecodeElement(holder.Interface(), &start); err != nil {
		return fmt.Errorf("domainxml: %s/@%s: %w", locate.Path(n), tag, err)
	}
	field.Set(holder.Elem().Field(0))
	return nil
}

// declaredURI returns what a field tagged xmlns:prefix must hold for the names
// below n to be written correctly, or "" if they need nothing.
func declaredURI(n *syntax.Node, prefix string) string {
	wanted := schema.WellKnown.URI(prefix)
	if uri := n.Scope().URI(prefix); uri != "" && (wanted == "" || uri == wanted) {
		return uri
	}
	for x := range n.Walk() {
		if wanted != "" && x.Name().Space == wanted {
			return wanted
		}
		for own, uri := range x.Declarations() {
			if wanted != "" && uri == wanted || wanted == "" && own == prefix {
				return uri
			}
		}
	}
	return ""
}
