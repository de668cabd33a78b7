package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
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
			original, err := a.loadDomains(args[0])
			if err != nil {
				return err
			}
			if o.ShowSecrets = a.showSecrets; only != nil {
				o.Only = xpath.Selector(only...)
			}
			return a.edit(args[1], func(damaged *domainxml.Document) error {
				remaining, err := o.Restore(damaged, counterpart(original, damaged))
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
	cmd.Flags().StringArrayVar(&only, "only", nil,
		"put back just what `XPATH` selects in ORIGINAL, whether it was removed or changed")
	return a.edits(cmd)
}

// reconcileFlags are those of the commands that take a desired domain.
type reconcileFlags struct {
	previous string
	prune    bool
	ignore   []string
}

func (f *reconcileFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.prune, "prune", false, "all that DESIRED does not declare must go, except libvirt's own defaults")
	cmd.Flags().StringArrayVar(&f.ignore, "ignore", nil, "leave what `XPATH` selects to the tool that owns it")
}

func (a *app) reconciles(cmd *cobra.Command, flags *reconcileFlags) *cobra.Command {
	cmd.Flags().StringVar(&flags.previous, "previous", "",
		"the DESIRED that was applied last: what `FILE` declares and DESIRED does not must go")
	flags.register(cmd)
	return a.versioned(cmd, "the newest")
}

func (a *app) reconcileOptions(flags reconcileFlags) reconcile.Options {
	o := reconcile.Options{Prune: flags.prune, ShowSecrets: a.showSecrets, Libvirt: string(a.libvirt)}
	if flags.ignore != nil {
		o.Ignore = xpath.Selector(flags.ignore...)
	}
	return o
}

func (a *app) loadDesired(name string, flags reconcileFlags) (desired *domainxml.Document, o reconcile.Options, err error) {
	o = a.reconcileOptions(flags)
	if desired, err = a.loadDomains(name); err == nil && flags.previous != "" {
		o.Previous, err = a.loadDomains(flags.previous)
	}
	return desired, o, err
}

func (a *app) applyCommand() *cobra.Command {
	var flags reconcileFlags
	cmd := command("apply DESIRED LIVE", `Revert drift.

It edits LIVE, a dump, so that it has all that DESIRED declares. Other writers'
arguments, metadata and devices stay. Define the result yourself. If the change
moves a device in the guest, a warning says so.`,
		`  virsh dumpxml --inactive --security-info node-1 > live.xml
  domkeep apply node.xml live.xml --previous applied.xml -w --diff && virsh define live.xml
  domkeep apply node.xml live.xml --prune --ignore "//disk[@device='cdrom']"`,
		func(args []string) error {
			desired, o, err := a.loadDesired(args[0], flags)
			if err != nil {
				return err
			}
			return a.edit(args[1], func(live *domainxml.Document) error {
				o, desired := o, counterpart(desired, live)
				o.Previous = counterpart(o.Previous, live)
				changes, err := reconcile.Apply(live, desired, o)
				for _, c := range changes {
					if c.Loss == diff.LossAddress && !a.preview {
						a.stderr.line(yellow, "warning: "+c.Summary)
					}
				}
				if err == nil && o.Previous == nil && !a.json {
					a.warnOfNewerNames(desired)
				}
				return err
			})
		})
	return a.edits(a.reconciles(cmd, &flags))
}

func (a *app) minimizeCommand() *cobra.Command {
	return a.edits(command("minimize FILE", `Turn a dump into the short file that you would keep in git.

It drops what libvirt puts back just as it was. The UUID, the MACs and all comments
stay, and no device moves.`,
		`  virsh dumpxml --inactive --security-info node-1 | domkeep minimize - > short.xml`,
		func(args []string) error {
			return a.edit(args[0], func(d *domainxml.Document) error {
				_, err := reconcile.Minimize(d)
				return err
			})
		}))
}

// warnOfNewerNames tells of what apply passes over, though a newer libvirt might read it.
func (a *app) warnOfNewerNames(desired *domainxml.Document) {
	for _, f := range lint.Check(desired) {
		if f.Severity == lint.Hint && strings.HasPrefix(f.Rule, "unknown-") {
			a.stderr.line(yellow, fmt.Sprintf("warning: line %d: %s, so it is applied only when --previous shows that it is new",
				f.Line, f.Message))
		}
	}
}
