package main

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xpath"
)

const xpathHelp = `XPATH is XPath 1.0. The prefixes qemu, lxc, bhyve, xen and vmware mean libvirt's
namespaces whatever the document calls them; the document's other prefixes work too.`

func selectNodes(root *syntax.Node, expression string) ([]xpath.Match, error) {
	matches, err := xpath.Select(root, expression)
	if len(matches) > 0 && matches[0].Kind == xpath.Scalar {
		return nil, fmt.Errorf("XPath %q gives a value, not nodes; select elements or attributes", expression)
	}
	return matches, err
}

type matchItem struct {
	Path  string `json:"path,omitempty"`
	Line  int    `json:"line,omitempty"`
	Value string `json:"value"`
}

func (a *app) getCommand() *cobra.Command {
	return a.reports(command("get XPATH FILE", `Print what an XPath selects.

Elements are printed as XML, all else as text. A secret is shown if it is selected
itself, but not as part of an element. The exit status is 1 if nothing matches.

`+xpathHelp,
		`  domkeep get '/domain/name/text()' node.xml
  domkeep get "//disk[target/@dev='vda']/source/@file" node.xml
  domkeep get 'count(//qemu:arg)' node.xml`,
		func(args []string) error {
			return a.view(args[1], func(d *domainxml.Document) error {
				matches, err := xpath.Select(rootOf(d), args[0])
				if err != nil {
					return err
				}
				var places locate.Locator
				items := make([]matchItem, len(matches))
				for i, m := range matches {
					if items[i].Value = a.matchText(m); !a.json {
						a.stdout.text(items[i].Value)
					} else if m.Kind != xpath.Scalar {
						items[i].Path, items[i].Line = places.Path(m.Node), places.Line(m.Node)
						if m.Kind == xpath.Attribute {
							items[i].Path = places.AttrPath(m.Node, m.Attr)
						}
					}
				}
				if a.json {
					printJSON(a.stdout, items)
				}
				if len(matches) == 0 {
					a.stderr.text("nothing matches; a path starts at /domain, or with //")
					a.found()
				}
				return nil
			})
		}))
}

func (a *app) matchText(m xpath.Match) string {
	switch {
	case m.Kind != xpath.Element && m.Kind != xpath.Document:
		return m.Value
	case !a.showSecrets && report.HasSecret(m.Node):
		return report.Options{}.XML(m.Node)
	}
	return syntax.WithLineEnds(m.Node.String(), "\n")
}

// operation is one of the flags of edit.
type operation struct{ flag, path, value string }

// operationFlag adds to a list that the flags share, which keeps their order.
type operationFlag struct {
	name string
	list *[]operation
}

func (f operationFlag) String() string { return "" }
func (f operationFlag) Type() string   { return "string" }

func (f operationFlag) Set(text string) error {
	op := operation{flag: f.name, path: text}
	if f.name != "remove" {
		var ok bool
		if op.path, op.value, ok = cutAssignment(text); !ok {
			return errors.New("it has no = outside the XPath's brackets and quotes")
		}
	}
	*f.list = append(*f.list, op)
	return nil
}

// cutAssignment splits at the first = that is not part of the XPath.
func cutAssignment(text string) (path, value string, ok bool) {
	depth, quote := 0, rune(0)
	for i, c := range text {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case c == '[' || c == '(':
			depth++
		case c == ']' || c == ')':
			depth--
		case c == '=' && depth == 0:
			return text[:i], text[i+1:], true
		}
	}
	return "", "", false
}

func (a *app) editCommand() *cobra.Command {
	var operations []operation
	var cmd *cobra.Command
	cmd = command("edit FILE", `Set, add or remove what an XPath selects.

The edits run in the order given, each on all that its XPath selects. One that
matches nothing is an error, and then nothing is changed.

`+xpathHelp,
		`  domkeep edit node.xml --set /domain/vcpu=4 --set "//disk[target/@dev='vda']/source/@file=/srv/new.qcow2"
  domkeep edit node.xml --add "/domain/devices=<rng model='virtio'><backend model='builtin'/></rng>"
  domkeep edit node.xml --add //disk/driver/@cache=none --remove //graphics -w`,
		func(args []string) error {
			if len(operations) == 0 {
				return usageError(cmd, "give --set, --add or --remove")
			}
			return a.edit(args[0], func(d *domainxml.Document) error {
				for _, op := range operations {
					if err := op.apply(rootOf(d)); err != nil {
						return fmt.Errorf("--%s: %w", op.flag, err)
					}
				}
				return nil
			})
		})
	cmd.Flags().Var(operationFlag{"set", &operations}, "set", "`XPATH=VALUE`: set an attribute, or an element's text")
	cmd.Flags().Var(operationFlag{"add", &operations}, "add", "`XPATH=XML`: add a child element; XPATH/@NAME=VALUE adds an attribute")
	cmd.Flags().Var(operationFlag{"remove", &operations}, "remove", "remove the elements or attributes that `XPATH` selects")
	return a.edits(cmd)
}

var attributeStep = regexp.MustCompile(`^(.*[^/])/@([\w.:-]+)$`)

func (op operation) apply(root *syntax.Node) error {
	path, newAttr := op.path, ""
	if step := attributeStep.FindStringSubmatch(path); step != nil && op.flag == "add" {
		path, newAttr = step[1], step[2]
	}
	matches, err := selectNodes(root, path)
	if err != nil {
		return err
	}
	if len(matches) == 0 {
		remedy := "try it with domkeep get"
		if op.flag == "set" && attributeStep.MatchString(path) {
			remedy += ", or create the attribute with --add"
		}
		return fmt.Errorf("XPath %q matches nothing; %s", path, remedy)
	}
	for _, m := range matches {
		e := (*domainxml.Element)(m.Node)
		switch {
		case !m.Node.Attached(): // it went with an ancestor
		case m.Kind == xpath.Comment || m.Kind == xpath.Document || op.flag == "add" && m.Kind != xpath.Element:
			err = fmt.Errorf("XPath %q selects something that cannot be edited this way; select an element", path)
		case newAttr != "":
			err = e.SetAttr(newAttr, op.value)
		case op.flag == "add":
			_, err = e.AddXML(op.value)
		case m.Kind == xpath.Attribute && op.flag == "set":
			err = e.SetAttr(schema.FormatName(m.Attr), op.value)
		case m.Kind == xpath.Attribute:
			err = e.RemoveAttr(schema.FormatName(m.Attr))
		case m.Kind == xpath.Element && op.flag == "remove":
			err = e.Remove()
		default:
			err = e.SetText(op.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
