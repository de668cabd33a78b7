package domain

import (
	"strings"
	"unicode/utf8"

	"github.com/domkeep/domkeep/internal/syntax"
)

// RPCLimit is the longest text, in bytes, that libvirt's RPC carries.
const RPCLimit = 4 << 20

// DumpSize returns about how many bytes the longer of a domain and libvirt's dump of it has.
// A dump can be six times as long, since libvirt writes " as &quot;.
func DumpSize(domain *syntax.Node) int {
	const addedToDevice = 150 // libvirt adds an address, an alias and a default or two to each device.
	size := 0
	var visit func(n *syntax.Node, depth int, inMetadata bool)
	visit = func(n *syntax.Node, depth int, inMetadata bool) {
		size += 2*depth + len(n.Tag()) + len("</>\n")
		for a := range n.Attrs() {
			size += len(a.Written()) + len(` =""`) + escapedSize(a.Value, inMetadata, true)
		}
		if n.HasText() || n.First() != nil {
			size += len(n.Tag()) + len("<>") + escapedSize(n.Text(), inMetadata, false)
		}
		if IsDevice(n) {
			size += addedToDevice
		}
		for child := range n.Children() {
			visit(child, depth+1, inMetadata || depth == 0 && child.Is("metadata"))
		}
	}
	visit(domain, 0, false)
	return max(size, len(domain.String()))
}

// escapedSize follows virBufferEscapeString or, for metadata, libxml2, which writes what is not ASCII as a reference.
func escapedSize(text string, inMetadata, inAttr bool) int {
	size := len(text) + 3*(strings.Count(text, "<")+strings.Count(text, ">")) + 4*strings.Count(text, "&")
	if !inMetadata || inAttr {
		size += 5 * strings.Count(text, `"`)
	}
	if !inMetadata {
		return size + 5*strings.Count(text, "'")
	}
	return size + 4*(len(text)-utf8.RuneCountInString(text))
}
