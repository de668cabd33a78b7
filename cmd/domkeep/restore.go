package main

import (
	"github.com/spf13/cobra"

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
			original, err := a.loadDomains(args[0])
			if err != nil {
				return err
			}
			o.ShowSecrets = a.showSecrets
			if only != nil {
				o.Only = xpath.Selector(only...)
			}
			return a.edit(args[1], func(damaged *domainxml.Document) error {
				remaining, err := o.Restore(damaged, counterpart(original, damaged))
				if len(remaining) == 0 {
					return err
				}
				a.found()
				if a.json {
					a.printReport(a.stderr, remaining)
				} else {
					printChanges(a.stderr, "not restored: ", remaining)
				}
				return err
			})
		})
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "also put back whatever else was removed; changed values stay changed")
	cmd.Flags().StringArrayVar(&only, "only", nil,
		"put back just what `XPATH` selects in ORIGINAL, whether it was removed or changed")
	return a.edits(cmd)
}
