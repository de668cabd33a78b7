// Package redact masks what may be secret in a document, by the rules that all of domkeep's reports follow.
// A mask is always the text [masked], since a hash or a length would help to guess a secret.
package redact

import (
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// XML returns an element as its document spells it, with a mask for each value that may be secret,
// and for each comment.
func XML(e *domainxml.Element) string {
	if e == nil {
		return ""
	}
	return report.Masked((*syntax.Node)(e))
}

// Values returns a copy of a document with a mask for each value that may be secret. Comments stay as they are.
func Values(d *domainxml.Document) *domainxml.Document {
	masked := d.Clone()
	report.MaskValues(tree.Root(masked), tree.Root(d))
	return masked
}

// Find returns the attributes that may hold a secret, and the elements whose text may, in document order.
func Find(d *domainxml.Document) (found []domainxml.Node) {
	for n := range tree.Root(d).Walk() {
		attrs, inText := report.Secrets(n)
		for _, a := range attrs {
			found = append(found, domainxml.Node{Element: (*domainxml.Element)(n), Attr: libvirt.FormatName(a.Name)})
		}
		if inText != "" {
			found = append(found, domainxml.Node{Element: (*domainxml.Element)(n)})
		}
	}
	return found
}

// Entry returns a fw_cfg entry with masks for its data, and for the user and the query of a URL in its File.
func Entry(e fwcfg.Entry) fwcfg.Entry {
	e.File, e.Data = report.Options{}.File(e.File), report.Options{}.Data(e.Data)
	return e
}
