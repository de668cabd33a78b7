package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/lint"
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
			original, err := a.load(args[0])
			if err != nil {
				return err
			}
			if o.ShowSecrets = a.showSecrets; only != nil {
				o.Only = xpath.Selector(only...)
			}
			return a.edit(args[1], func(damaged *domainxml.Document) error {
				remaining, err := o.Restore(damaged, original)
				if len(remaining) == 0 {
					return err
				}
				if a.found(); a.json {
					a.printReport(a.stderr, remaining)
				} else {
					printChanges(a.stderr, "not restored: ", remaining)
				}
				return err
			})
		})
	cmd.Flags().BoolVar(&o.Strict, "strict", false, "also put back whatever else was removed; changed values stay changed")
	cmd.Flags().StringArrayVar(&only, "only", nil, "put back just what `XPATH` selects in ORIGINAL, whether it was removed or changed")
	return a.edits(cmd)
}

// reconciles returns a command that takes a desired and a live domain.
func (a *app) reconciles(name, help, example string, do func(liveName string, desired *domainxml.Document, o reconcile.Options) error) *cobra.Command {
	var previous string
	var o reconcile.Options
	cmd := command(name+" DESIRED LIVE", help, example, func(args []string) error {
		desired, err := a.load(args[0])
		if err == nil && previous != "" {
			o.Previous, err = a.load(previous)
		}
		if err != nil {
			return err
		}
		o.ShowSecrets, o.Libvirt = a.showSecrets, string(a.libvirt)
		return do(args[1], desired, o)
	})
	cmd.Flags().StringVar(&previous, "previous", "", "the DESIRED that was applied last: what `FILE` declares and DESIRED does not must go")
	cmd.Flags().BoolVar(&o.Prune, "prune", false, "all that DESIRED does not declare must go, except libvirt's own defaults")
	return a.versioned(cmd, "the newest")
}

func (a *app) driftCommand() *cobra.Command {
	return a.reports(a.reconciles("drift", `Show where a live domain departs from the desired one.

DESIRED declares only what you care for. What libvirt adds or respells by itself is
no drift. Each line reads from DESIRED to LIVE. The exit status is 1 if there is drift.`,
		`  virsh dumpxml --inactive node | domkeep drift node.xml -`,
		func(liveName string, desired *domainxml.Document, o reconcile.Options) error {
			return a.view(liveName, func(live *domainxml.Document) error {
				drift := reconcile.Drift(live, desired, o)
				if a.printReport(a.stdout, drift); len(drift) > 0 {
					a.found()
				}
				return nil
			})
		}))
}

func (a *app) applyCommand() *cobra.Command {
	return a.edits(a.reconciles("apply", `Revert drift.

It edits LIVE, a dump, so that it has all that DESIRED declares. Other writers'
arguments, metadata and devices stay. Define the result yourself.`,
		`  virsh dumpxml --inactive --security-info node > live.xml
  domkeep apply node.xml live.xml --previous applied.xml -w && virsh define live.xml`,
		func(liveName string, desired *domainxml.Document, o reconcile.Options) error {
			return a.edit(liveName, func(live *domainxml.Document) error {
				_, err := reconcile.Apply(live, desired, o)
				if err == nil && o.Previous == nil && !a.json {
					a.warnOfNewerNames(desired)
				}
				return err
			})
		}))
}

// warnOfNewerNames tells of what apply passes over, though a newer libvirt might read it.
func (a *app) warnOfNewerNames(desired *domainxml.Document) {
	for _, f := range lint.Check(desired) {
		if f.Severity == lint.Hint && strings.HasPrefix(f.Rule, "unknown-") {
			a.stderr.line(yellow, fmt.Sprintf("warning: line %d: %s, so it is applied only when --previous shows that it is new", f.Line, f.Message))
		}
	}
}
