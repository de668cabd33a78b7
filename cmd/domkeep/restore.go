package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/reconcile"
)

func (a *app) restoreCommand() *cobra.Command {
	var o reconcile.RestoreOptions
	var only []string
	cmd := command("restore ORIGINAL DAMAGED", `Put back what a rewrite lost.

It edits DAMAGED, and keeps the rewrite's other changes. What it cannot put back,
such as a device's address, goes to standard error, and the exit status is 1.`,
		`  domkeep restore before.xml after.xml -w
  domkeep restore before.xml after.xml --strict
  domkeep restore before.xml after.xml --only /domain/qemu:commandline --only //controller`,
		func(args []string) error {
			original, err := a.loadDefinitions(args[0])
			if err != nil {
				return err
			}
			o.ShowSecrets = a.showSecrets
			if only != nil {
				o.Only = xpath.Selector(only...)
			}
			return a.editDocument(args[1], func(damaged *domainxml.Document) error {
				a.notRestored(a.goneWithTheirDomain(original, damaged, diff.Policy{Strict: o.Strict || only != nil}))
				return eachDefinition(damaged, func(domain *domainxml.Document) error {
					remaining, err := o.Restore(domain, counterpart(original, domain))
					a.notRestored(remaining)
					return err
				})
			})
		})
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "also put back whatever else was removed; changed values stay changed")
	cmd.Flags().StringArrayVar(&only, "only", nil,
		"put back just what `XPATH` selects in ORIGINAL, whether it was removed or changed")
	return a.edits(cmd)
}

func (a *app) notRestored(remaining diff.Report) {
	if len(remaining) == 0 {
		return
	}
	a.found()
	if a.json {
		a.printReport(a.stderr, remaining)
	} else {
		printChanges(a.stderr, "not restored: ", remaining)
	}
}

// goneWithTheirDomain returns the violations in those domains of a snapshot or the like that damaged lacks altogether.
func (a *app) goneWithTheirDomain(original, damaged *domainxml.Document, policy diff.Policy) (gone diff.Report) {
	holder := damaged.Root()
	if damaged.Kind() != "" || holder.Name() != original.Root().Name() {
		return nil
	}
	policy.ShowSecrets = a.showSecrets
	for _, domain := range original.Domains() {
		if tag := domain.Root().Name(); holder.Child(tag) == nil {
			policy.Allow = func(c diff.Change) bool { return !strings.HasPrefix(c.Path, "/"+holder.Name()+"/"+tag) }
			gone = append(gone, policy.Violations(original, damaged)...)
		}
	}
	return gone
}
