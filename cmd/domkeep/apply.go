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
	previous      string
	prune         bool
	ignore, force []string
}

func (f *reconcileFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.prune, "prune", false,
		"all that DESIRED does not declare must go, except libvirt's own defaults")
	f.registerIgnore(cmd)
}

func (f *reconcileFlags) registerIgnore(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.ignore, "ignore", nil, "leave what `XPATH` selects to the tool that owns it")
}

func (f *reconcileFlags) registerForce(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.force, "force", nil,
		"change what `XPATH` selects though that is held, whatever the harm")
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
	if flags.force != nil {
		o.Force = xpath.Selector(flags.force...)
	}
	return o
}

func (a *app) loadDesired(name string,
	flags reconcileFlags) (desired *domainxml.Document, o reconcile.Options, err error) {
	o = a.reconcileOptions(flags)
	desired, err = a.loadDeclared(name)
	if err == nil && flags.previous != "" {
		o.Previous, err = a.loadDefinitions(flags.previous)
	}
	return desired, o, err
}

func (a *app) applyCommand() *cobra.Command {
	var flags reconcileFlags
	cmd := command("apply DESIRED LIVE", `Revert drift.

It edits LIVE, a dump, so that it has all that DESIRED declares. Other writers'
arguments, metadata and devices stay. Define the result yourself. If the change
moves a device in the guest, or costs it data, a warning says so.

With --previous, or with -w on vm:NAME, a change that could cost the guest its data
or its identity is held unless DESIRED shows that you meant it. A display never
loses its password unless that is forced. The exit status is 1 if a change is held.`,
		`  virsh dumpxml --inactive --security-info node-1 > live.xml
  domkeep apply node.xml live.xml --previous applied.xml -w --diff && virsh define live.xml
  domkeep apply node.xml live.xml --prune --ignore "//disk[@device='cdrom']" --force //graphics`,
		func(args []string) error {
			desired, o, err := a.loadDesired(args[0], flags)
			if err != nil {
				return err
			}
			o.OnHost = a.write && a.isOnHost(args[1])
			return a.apply(desired, args[1], o)
		})
	flags.registerForce(cmd)
	return a.edits(a.reconciles(cmd, &flags))
}

func (a *app) apply(desired *domainxml.Document, liveName string, o reconcile.Options) error {
	// The report comes from the plan, which knows why each change is made and which are held.
	var changes diff.Report
	a.planned = &changes
	err := a.editDocument(liveName, func(d *domainxml.Document) error {
		changes = nil // The edit of a VM starts over if another writer comes between.
		return eachDefinition(d, func(live *domainxml.Document) error {
			o := o
			o.Previous = counterpart(o.Previous, live)
			made, err := reconcile.Apply(live, counterpart(desired, live), o)
			changes = append(changes, made...)
			return err
		})
	})
	if err != nil {
		return err
	}
	for _, c := range changes {
		if c.Held {
			a.found()
		}
		if c.Held && !a.preview {
			a.stderr.line(boldRed, c.String())
		} else if !a.preview && (c.Loss == diff.LossAddress || c.Harm != "" && c.Lost()) {
			a.stderr.line(yellow, "warning: "+c.Summary)
		}
	}
	if o.Previous == nil && !a.json {
		a.warnOfNewerNames(desired)
	}
	return nil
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
