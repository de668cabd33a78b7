package lint

import (
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// missing checks that n has all that libvirt needs of it. A domain without <os><type> is taken to declare
// only a part of a VM, as it may for apply and sync, unless that is all that it lacks.
func (in *inspector) missing(n *syntax.Node) {
	if !domain.FactsHold(in.root) {
		return
	}
	paths := in.libvirt.Missing(n)
	if in.isDomain() && in.root.Child("os").Child("type") == nil {
		if n == in.root && len(paths) == 1 && n.Child("vcpu") != nil && n.Child("devices") != nil {
			in.reportSoftly("missing-setting", n, "", "libvirt refuses a domain without <os><type>",
				"add <os><type>hvm</type></os>, unless the file only declares a part of a VM")
		}
		return
	}
	for _, path := range paths {
		in.report("missing-setting", n, "libvirt refuses "+tag(n)+" without "+describePath(path), "add it", nil)
	}
}

// describePath words target/@dev as <target dev=...>, and @type as "the attribute type".
func describePath(path string) string {
	elements, attr, isAttr := strings.Cut(path, "@")
	steps := strings.FieldsFunc(elements, func(r rune) bool { return r == '/' || r == '.' })
	switch {
	case len(steps) == 0 && isAttr:
		return "the attribute " + attr
	case len(steps) == 0:
		return "its text"
	case isAttr:
		steps[len(steps)-1] += " " + attr + "=..."
	}
	return "<" + strings.Join(steps, "><") + ">"
}
