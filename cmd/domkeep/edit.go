package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
)

// operation is one of the flags of edit.
type operation struct {
	flag, path, value string
	complete          bool // The flag has the value that it needs.
}

// operationFlag adds to a list that the flags share, which keeps their order.
type operationFlag struct {
	name string
	list *[]operation
}

func (f operationFlag) String() string { return "" }
func (f operationFlag) Type() string   { return "string" }

// Set takes any text. pflag would quote the text in an error, and it may hold a password.
func (f operationFlag) Set(text string) error {
	op := operation{flag: f.name, path: text, complete: true}
	if f.name != "remove" {
		op.path, op.value, op.complete = xpath.Cut(text)
	}
	*f.list = append(*f.list, op)
	return nil
}

func (a *app) editCommand() *cobra.Command {
	var operations []operation
	var missingOK bool
	var cmd *cobra.Command
	cmd = command("edit FILE", `Set, add, replace or remove what an XPath selects.

The edits run in the order given, each on all that its XPath selects. One that
matches nothing is an error, and then nothing is changed. --set, --ensure, --replace
and --remove with --missing-ok change nothing when they run again, unless they change
what their XPath selects. If the result is hardly what you meant, a warning on
standard error says why.

`+xpathHelp,
		`  domkeep edit node.xml --set /domain/vcpu=4 --set "//disk[target/@dev='vda']/source/@file=/srv/new.qcow2"
  domkeep edit node.xml --ensure "/domain/devices/disk[target/@dev='vda']/iotune/total_iops_sec=500"
  domkeep edit node.xml --add "/domain/devices=<rng model='virtio'><backend model='builtin'/></rng>"
  domkeep edit node.xml --replace "/domain/clock=<clock offset='localtime'/>"
  domkeep edit node.xml --remove //graphics --missing-ok -w`,
		func(args []string) error {
			if len(operations) == 0 {
				return usageError(cmd, "give --set, --ensure, --add, --replace or --remove")
			}
			if i := slices.IndexFunc(operations, func(op operation) bool { return !op.complete }); i >= 0 {
				return usageError(cmd, fmt.Sprintf("edit %d, a --%s, has no = outside the XPath's brackets and quotes",
					i+1, operations[i].flag))
			}
			return a.editDocument(args[0], func(d *domainxml.Document) error {
				before := d.Clone()
				for _, op := range operations {
					if err := op.apply(d); err != nil && (op.flag != "remove" || !missingOK || !errors.Is(err, xpath.ErrNoMatch)) {
						return op.explain(err)
					}
				}
				a.warnOfMistakes(operations, before, d)
				return nil
			})
		})
	for name, usage := range map[string]string{
		"set":     "`XPATH=VALUE`: set an attribute, or an element's text",
		"ensure":  "`XPATH=VALUE`: like --set, and make what is missing of the path",
		"add":     "`XPATH=XML`: add a child element; XPATH/@NAME=VALUE adds an attribute",
		"replace": "`XPATH=XML`: put an element in the place of each that is selected",
		"remove":  "remove the elements, attributes or texts that `XPATH` selects",
	} {
		cmd.Flags().Var(operationFlag{name, &operations}, name, usage)
	}
	cmd.Flags().BoolVar(&missingOK, "missing-ok", false, "a --remove that matches nothing is no error")
	return a.edits(cmd)
}

var endsInAttribute = regexp.MustCompile(`/@[^/\]]+$`)

func (op operation) apply(d *domainxml.Document) error {
	switch op.flag {
	case "set":
		return xpath.Set(d, op.path, op.value, nil)
	case "ensure":
		return xpath.Ensure(d, op.path, op.value, nil)
	case "replace":
		return xpath.Replace(d, op.path, op.value, nil)
	case "remove":
		return xpath.Remove(d, op.path, nil)
	}
	return xpath.Add(d, op.path, op.value, nil)
}

// explain adds to an error the flag that would do the job.
func (op operation) explain(err error) error {
	remedy := ""
	switch noMatch := errors.Is(err, xpath.ErrNoMatch); {
	case errors.Is(err, xpath.ErrDuplicate) && op.flag == "add":
		remedy = ", with --replace"
	case noMatch && op.flag == "remove":
		remedy = ", or add --missing-ok"
	case noMatch && op.flag == "set" && endsInAttribute.MatchString(op.path):
		remedy = ", or create the attribute with --ensure or --add"
	case noMatch && op.flag == "set":
		remedy = ", or create it with --ensure"
	case noMatch && op.flag == "replace":
		remedy = ", or create it with --add"
	case op.looksLikeXML():
		remedy = ". To put XML in its place, use --replace"
	}
	return fmt.Errorf("--%s: %w%s", op.flag, err, remedy)
}

// looksLikeXML reports whether a value that is written as text may have been meant as an element.
func (op operation) looksLikeXML() bool {
	value := strings.TrimSpace(op.value)
	return (op.flag == "set" || op.flag == "ensure") && strings.HasPrefix(value, "<") && strings.HasSuffix(value, ">")
}
