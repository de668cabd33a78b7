package main

import (
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/lint"
)

// warnOfMistakes tells of what an edit did that its author can hardly have meant.
func (a *app) warnOfMistakes(operations []operation, before, after *domainxml.Document) {
	var warnings []string
	for _, op := range operations {
		if op.looksLikeXML() {
			warnings = append(warnings, "the value of --"+op.flag+" looks like XML, and was written as text; to write an element, use --replace")
		}
	}
	before, after = inDomain(before), inDomain(after)
	for _, dom := range after.Domains() {
		for _, warning := range lint.LeftBehind(counterpart(before, dom), dom) {
			if isHeld(dom) {
				warning = "in <" + dom.Root().Name() + ">: " + warning
			}
			warnings = append(warnings, warning)
		}
	}
	known := map[[2]string]int{}
	for _, f := range lint.Check(before) {
		known[[2]string{f.Rule, f.Message}]++
	}
	for _, f := range lint.Check(after) {
		key := [2]string{f.Rule, f.Message}
		known[key]--
		if known[key] < 0 && (f.Severity != lint.Hint || strings.HasPrefix(f.Rule, "unknown-") ||
			f.Rule == "line-end-in-value") {
			warnings = append(warnings, strings.Replace(f.String(), ": "+string(f.Severity)+": ", ": ", 1))
		}
	}
	for _, warning := range warnings[:min(len(warnings), maxLines)] {
		a.stderr.line(yellow, "warning: "+warning)
	}
	a.stderr.rest("", len(warnings), "warning")
}

// inDomain wraps a single device in a domain, so that lint reads it. It returns any other document as it is.
func inDomain(d *domainxml.Document) *domainxml.Document {
	if d.Kind() != "device" {
		return d
	}
	wrapped, err := domainxml.Parse([]byte("<domain><devices>" + d.Root().String() + "</devices></domain>"))
	if err != nil { // The two wrapping elements have taken the document past the limit on depth.
		return nil
	}
	return wrapped
}
