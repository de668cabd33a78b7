package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/redact"
)

const xpathHelp = `XPATH is XPath 1.0. The prefixes qemu, lxc, bhyve, xen, vmware, dnsmasq, fs and rbd
mean libvirt's namespaces whatever the document calls them; dk and the document's
other prefixes work too.
FILE may be any XML. In a snapshot, a checkpoint or a status file, /domain means
each domain inside.`

type matchItem struct {
	Path   string `json:"path,omitempty"`
	Line   int    `json:"line,omitempty"`
	Value  string `json:"value"`
	Masked bool   `json:"masked,omitempty"`
}

func (a *app) getCommand() *cobra.Command {
	return a.reports(command("get XPATH FILE", `Print what an XPath selects.

Elements are printed as XML, all else as text. Into a pipe or a file goes the exact
value, with a line end after it. A secret is shown if it is selected itself. As part
of an element it is masked, and a note on standard error says so. The exit status is
1 if nothing matches.

`+xpathHelp,
		`  domkeep get '/domain/name/text()' node.xml
  domkeep get "//disk[target/@dev='vda']/source/@file" node.xml
  domkeep get 'count(//qemu:arg)' node.xml`,
		func(args []string) error {
			return a.view(args[1], func(d *domainxml.Document) error {
				items, err := a.get(d, args[0])
				if err == nil {
					a.printMatches(items)
				}
				return err
			})
		}))
}

func (a *app) get(d *domainxml.Document, expression string) ([]matchItem, error) {
	// Nested elements are each printed whole, so the output can be larger than the input.
	const limit = 4 * domainxml.MaxSize
	matches, err := xpath.Get(d, expression, nil)
	if err != nil {
		return nil, err
	}
	items, size := []matchItem{}, 0
	for m := range matches {
		item := matchItem{Value: m.Value}
		if m.Element != nil {
			item.Value = m.Element.String()
			if !a.showSecrets {
				masked := redact.XML(m.Element)
				item.Value, item.Masked = masked, masked != item.Value
			}
			item.Value = lineEnds.Replace(item.Value)
		}
		if a.json {
			item.Path, item.Line = m.Path, m.Line
		}
		items = append(items, item)
		size += len(item.Value) + len(item.Path)
		if size > limit {
			return nil, errors.New("the matches come to more than 64 MiB; select less")
		}
	}
	return items, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (a *app) printMatches(items []matchItem) {
	masked := false
	for _, item := range items {
		masked = masked || item.Masked
		if !a.json {
			a.stdout.value(item.Value)
		}
	}
	if a.json {
		printJSON(a.stdout, items)
	}
	a.noteMasked(masked)
	if len(items) == 0 {
		a.stderr.text("nothing matches; a path starts at the root, such as /domain, or with //")
		a.found()
	}
}

func (a *app) noteMasked(masked bool) {
	if masked {
		a.stderr.line(yellow, "note: what may be secret is shown as [masked]; add --show-secrets for the real value")
	}
}
