package xmlns

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"maps"
	"slices"
	"strings"
)

// libvirtSpaces holds the namespaces of libvirt's drivers, by the prefixes that libvirt writes for them.
var libvirtSpaces = map[string]string{
	"qemu":   "http://libvirt.org/schemas/domain/qemu/1.0",
	"lxc":    "http://libvirt.org/schemas/domain/lxc/1.0",
	"bhyve":  "http://libvirt.org/schemas/domain/bhyve/1.0",
	"xen":    "http://libvirt.org/schemas/domain/xen/1.0",
	"vmware": "http://libvirt.org/schemas/domain/vmware/1.0",
}

// element is an element of the document, with its names resolved as encoding/xml does.
type element struct {
	name     xml.Name
	attrs    []xml.Attr        // without the declarations of namespaces
	declared map[string]string // those declarations by their prefixes, "" being that of the default namespace
	parent   *element
	children []*element
	source   []byte // from its start tag to its end tag
}

// parse returns the root element. Like xml.Unmarshal, it reads no further.
func parse(data []byte) (*element, error) {
	var open *element
	var starts []int64 // These are the offsets of the open elements.
	decoder := xml.NewDecoder(bytes.NewReader(data))
	for {
		offset := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			open, starts = newElement(token, open), append(starts, offset)
		case xml.EndElement:
			last := len(starts) - 1
			if open.source = data[starts[last]:decoder.InputOffset()]; last == 0 {
				return open, nil
			}
			open, starts = open.parent, starts[:last]
		}
	}
}

func newElement(start xml.StartElement, parent *element) *element {
	e := &element{name: start.Name, parent: parent, declared: map[string]string{}}
	for _, a := range start.Attr {
		switch {
		case a.Name.Space == "xmlns":
			e.declared[a.Name.Local] = a.Value
		case a.Name == xml.Name{Local: "xmlns"}:
			e.declared[""] = a.Value
		default:
			e.attrs = append(e.attrs, a)
		}
	}
	if parent != nil {
		parent.children = append(parent.children, e)
	}
	return e
}

// scope returns the declarations that hold in e, by their prefixes.
func (e *element) scope() map[string]string {
	scope := map[string]string{}
	if e.parent != nil {
		scope = e.parent.scope()
	}
	maps.Copy(scope, e.declared)
	return scope
}

// matches reports whether a tag stands for the name of e, or of one of its attributes.
func (e *element) matches(tag string, name xml.Name) bool {
	if space, local, spaced := strings.Cut(tag, " "); spaced {
		return name == xml.Name{Space: space, Local: local}
	}
	prefix, local, prefixed := strings.Cut(tag, ":")
	switch {
	case !prefixed:
		return name.Local == tag // A tag without a prefix matches in any namespace, as it does for encoding/xml.
	case name.Local != local:
		return false
	case prefix == "xml":
		return name.Space == "http://www.w3.org/XML/1998/namespace"
	}
	// encoding/xml takes a prefix that is not declared for the namespace itself.
	return name.Space == cmp.Or(libvirtSpaces[prefix], e.scope()[prefix], prefix)
}

// find returns the elements below e that a tag such as a>qemu:b names.
func (e *element) find(path []string) (found []*element) {
	if len(path) == 0 {
		return []*element{e}
	}
	for _, child := range e.children {
		if child.matches(path[0], child.name) {
			found = append(found, child.find(path[1:])...)
		}
	}
	return found
}

// attr returns the value for a field whose tag names an attribute of e.
func (e *element) attr(tag string) (value string, found bool) {
	if prefix, isDeclaration := strings.CutPrefix(tag, "xmlns:"); isDeclaration {
		value = e.neededSpace(prefix)
		return value, value != ""
	}
	for _, a := range e.attrs {
		if e.matches(tag, a.Name) {
			return a.Value, true
		}
	}
	return "", false
}

// neededSpace returns what e must declare a prefix to be, for the names in it to be written
// correctly. That is "" if the document declares no such namespace around e or in it.
func (e *element) neededSpace(prefix string) string {
	among := func(declared map[string]string) string {
		if space, isLibvirts := libvirtSpaces[prefix]; !isLibvirts {
			return declared[prefix]
		} else if slices.Contains(slices.Collect(maps.Values(declared)), space) {
			return space
		}
		return ""
	}
	space := among(e.scope())
	for queue := slices.Clone(e.children); space == "" && len(queue) > 0; queue = append(queue[1:], queue[0].children...) {
		space = among(queue[0].declared)
	}
	return space
}

// decoder returns a decoder that has just read e's start tag, inside an element that declares the namespaces around e.
func (e *element) decoder() (*xml.Decoder, error) {
	text := bytes.NewBufferString("<scope")
	for prefix, space := range e.scope() {
		text.WriteString(" " + strings.TrimSuffix("xmlns:"+prefix, ":") + `="`)
		if err := xml.EscapeText(text, []byte(space)); err != nil {
			return nil, err
		}
		text.WriteString(`"`)
	}
	text.WriteString(">")
	text.Write(e.source)
	decoder := xml.NewDecoder(text)
	_, err := decoder.Token()
	if err == nil {
		_, err = decoder.Token()
	}
	return decoder, err
}

// path returns the local names from the root down to e, for an error.
func (e *element) path() string {
	if e == nil {
		return ""
	}
	return e.parent.path() + "/" + e.name.Local
}
