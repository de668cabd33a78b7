// Package respell writes a domain again in another spelling, with the same meaning.
// The frozen generator uses it, so what it writes must not change.
package respell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Style is a way to spell XML. Every value is valid, and zero is libvirt's own way.
type Style uint16

// The traits of a Style.
const (
	DoubleQuotes     Style = 1 << iota
	OtherPrefix            // the qemu namespace is not called qemu
	LocalDeclaration       // it is declared on each block; with OtherPrefix, as the default namespace
	Comments
	CRLF
	Tabs
	EndTags // <a></a> for <a/>
	ReversedAttrs
	Declaration
	BOM
	OneLine
	References // for all that is not ASCII
	CDATA
)

type writer struct {
	strings.Builder
	style  Style
	prefix string // of the qemu namespace, with its colon
}

// Write returns the document of root in the given style.
func Write(root *syntax.Node, style Style) []byte {
	w := writer{style: style, prefix: "qemu:"}
	switch {
	case w.has(OtherPrefix | LocalDeclaration):
		w.prefix = ""
	case w.has(OtherPrefix) || root.Scope().URI("qemu") != qemuSpace && root.Scope().URI("qemu") != "":
		w.prefix = "q0:"
	}
	if w.has(BOM) {
		w.WriteString("\uFEFF")
	}
	if w.has(Declaration) {
		w.WriteString(`<?xml version="1.0" encoding="UTF-8"?>` + "\n")
	}
	if w.has(Comments) {
		w.WriteString("<!-- generated; <edit> & retry -->\n")
	}
	w.element(root, 0, true)
	w.WriteString("\n")
	if w.has(CRLF) {
		return []byte(strings.ReplaceAll(w.String(), "\n", "\r\n"))
	}
	return []byte(w.String())
}

func (w *writer) has(traits Style) bool { return w.style&traits == traits }

func (w *writer) newLine(depth int) {
	switch {
	case w.has(OneLine):
		return
	case w.has(Tabs):
		w.WriteString("\n" + strings.Repeat("\t", depth))
	default:
		w.WriteString("\n" + strings.Repeat("  ", depth))
	}
}

func usesQEMU(n *syntax.Node) bool {
	return slices.ContainsFunc(slices.Collect(n.Walk()), func(x *syntax.Node) bool {
		return x.Name().Space == qemuSpace
	})
}

func (w *writer) element(n *syntax.Node, depth int, indent bool) {
	tag, inQEMU := n.Tag(), n.Name().Space == qemuSpace
	var attrs [][2]string
	for a := range n.Attrs() {
		attrs = append(attrs, [2]string{a.Written(), a.Value})
	}
	for prefix, uri := range n.Declarations() {
		if uri != qemuSpace {
			attrs = append(attrs, [2]string{strings.TrimSuffix("xmlns:"+prefix, ":"), uri})
		}
	}
	if inQEMU {
		tag = w.prefix + n.Name().Local
	}
	if w.has(LocalDeclaration) && inQEMU && n.Parent().Name().Space != qemuSpace ||
		!w.has(LocalDeclaration) && depth == 0 && usesQEMU(n) {
		attrs = append(attrs, [2]string{strings.TrimSuffix("xmlns:"+w.prefix, ":"), qemuSpace})
	}
	if w.has(ReversedAttrs) {
		slices.Reverse(attrs)
	}
	quote := "'"
	if w.has(DoubleQuotes) {
		quote = `"`
	}
	w.WriteString("<" + tag)
	for _, a := range attrs {
		w.WriteString(" " + a[0] + "=" + quote + w.escape(a[1], quote+"\t\n") + quote)
	}
	if n.First() == nil && n.Text() == "" && !w.has(EndTags) {
		w.WriteString("/>")
		return
	}
	w.WriteString(">")
	w.content(n, depth, indent && n.First() != nil && !n.HasText())
	w.WriteString("</" + tag + ">")
}

func (w *writer) content(n *syntax.Node, depth int, indent bool) {
	for p := range n.Content() {
		switch {
		case p.Kind == syntax.ElementPiece:
			if indent && w.has(Comments) && p.Element.First() != nil {
				w.newLine(depth + 1)
				w.WriteString("<!-- next -->")
			}
			if indent {
				w.newLine(depth + 1)
			}
			w.element(p.Element, depth+1, indent)
		case !p.IsText() || indent:
			continue // Comments and the old indentation are not copied.
		case w.has(CDATA) && strings.ContainsAny(p.Value(), "<&") && !strings.ContainsAny(p.Value(), "]\r"):
			w.WriteString("<![CDATA[" + p.Value() + "]]>")
		default:
			w.WriteString(w.escape(p.Value(), ""))
		}
	}
	if indent {
		w.newLine(depth)
	}
}

var entities = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '"': "&quot;", '\'': "&apos;"}

func (w *writer) escape(text, also string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case !strings.ContainsRune("&<>\r"+also, r) && (r <= '~' || !w.has(References)):
			out.WriteRune(r)
		case entities[r] != "":
			out.WriteString(entities[r])
		default:
			fmt.Fprintf(&out, "&#x%X;", r)
		}
	}
	return out.String()
}

const qemuSpace = "http://libvirt.org/schemas/domain/qemu/1.0"

// Text is Write for a generated domain, which may use the prefixes of libvirt's drivers without declaring them.
func Text(xml string, style Style) []byte {
	var scope *syntax.Scope
	for _, driver := range []string{"qemu", "lxc", "bhyve", "xen", "vmware"} {
		scope = scope.Bind(driver, "http://libvirt.org/schemas/domain/"+driver+"/1.0")
	}
	root, err := syntax.ParseElement(xml, scope)
	if err != nil {
		return []byte(xml) // Malformed XML is a flaw of the generator, which the caller's parser will report.
	}
	return Write(root, style)
}
