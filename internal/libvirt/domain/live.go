package domain

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// LiveNoteIn returns the element in which sync notes the declared devices of a running domain, or nil.
func LiveNoteIn(dom *syntax.Node) *syntax.Node {
	return dom.Find(libvirt.Metadata).Find(syntax.Name{Space: libvirt.LiveNoteSpace, Local: "declared"})
}

// LiveState returns the elements that a running domain gets from changes while it runs, and that
// no definition asks for.
func LiveState(running, definition *syntax.Node) (state []*syntax.Node) {
	state = []*syntax.Node{LiveNoteIn(running), LiveNoteIn(definition)}
	if definition.Child("vcpus") == nil {
		state = append(state, running.Child("vcpus")) // libvirt lists the vCPUs one by one after it has plugged any.
	}
	return slices.DeleteFunc(state, func(n *syntax.Node) bool { return n == nil })
}
