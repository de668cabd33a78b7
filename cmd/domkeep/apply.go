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
	desired, err = a.loadDomains(name)
	if err == nil && flags.previous != "" {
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

// warnOfNewerNames tells of what apply passes over, though a newer libvirt might read it.
func (a *app) warnOfNewerNames(desired *domainxml.Document) {
	for _, f := range lint.Check(desired) {
		if f.Severity == lint.Hint && strings.HasPrefix(f.Rule, "unknown-") {
			a.stderr.line(yellow, fmt.Sprintf("warning: line %d: %s, so it is applied only when --previous shows that it is new",
				f.Line, f.Message))
		}
	}
}
