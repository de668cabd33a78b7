package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/reconcile"
)

func (a *app) driftCommand() *cobra.Command {
	var flags reconcileFlags
	cmd := command("drift DESIRED LIVE", `Show where a live domain departs from the desired one.

DESIRED declares only what you care for. What libvirt adds or respells by itself is
no drift. The exit status is 1 if there is drift.

Given two folders, it pairs the domains in their *.xml files by <name>, and also
reports those that are missing from LIVE or not in DESIRED. --previous is then a folder too.

With -c URI and no vm:NAME, every operand is a DESIRED file or folder, and is compared
with the host's VM of its name, as sync would. So is a single folder, on the default host.
Of a folder it also lists the host's VMs that have no file, which is no drift.
On a read-only socket it compares all but passwords and cookies, and says so.`,
		`  virsh dumpxml --inactive --security-info node-1 | domkeep drift node.xml -
  domkeep drift node.xml live.xml --prune --ignore "//disk[@device='cdrom']"
  domkeep drift node.xml live.xml --previous applied.xml --libvirt 9.0
  domkeep drift vms dumps
  domkeep drift -c "$URI" vms --live`,
		func(args []string) error {
			switch {
			case a.againstHost(args):
				return a.driftOfHost(args, flags)
			case a.live:
				return errors.New("--live needs a host; give -c URI and only the desired files or folders")
			case isFolder(args[0]) && isFolder(args[1]):
				return a.driftOfFolders(args[0], args[1], flags)
			case isFolder(args[0]) || isFolder(args[1]):
				return fmt.Errorf("only one of %s and %s is a folder; give two files or two folders", args[0], args[1])
			}
			return a.driftOfFiles(args[0], args[1], flags)
		})
	cmd.Flags().BoolVar(&a.live, "live", false, "with -c, also show where a running VM differs from its definition")
	return a.reports(a.reconciles(alsoTaking(cmd, a.againstHost), &flags))
}

func (a *app) againstHost(args []string) bool {
	return (a.host.uri != "" && len(args) > 0 || len(args) == 1 && isFolder(args[0])) &&
		!slices.ContainsFunc(args, a.isOnHost)
}

func (a *app) driftOfFiles(desiredName, liveName string, flags reconcileFlags) error {
	desired, o, err := a.loadDesired(desiredName, flags)
	if err != nil {
		return err
	}
	live, err := a.load(liveName)
	if o.Redacted = errors.Is(err, host.ErrReadOnly); o.Redacted {
		live, err = a.loadRedactedVM(liveName)
	}
	if err != nil {
		return err
	}
	report, err := drift(live, desired, o)
	if err == nil {
		a.printFound(report)
	}
	return about(liveName, err)
}

// drift reports on each domain in live.
func drift(live, desired *domainxml.Document, o reconcile.Options) (report diff.Report, err error) {
	previous := o.Previous
	err = eachDefinition(live, func(domain *domainxml.Document) error {
		o.Previous = counterpart(previous, domain)
		found, err := reconcile.Drift(domain, counterpart(desired, domain), o)
		report = append(report, found...)
		return err
	})
	return report, err
}

func (a *app) driftOfFolders(desiredFolder, liveFolder string, flags reconcileFlags) error {
	desired, live, previous := a.loadByName(desiredFolder), a.loadByName(liveFolder), map[string]namedFile{}
	if len(desired)+len(live) == 0 {
		return errors.New("the folders hold no *.xml files; dump each domain to NAME.xml")
	}
	if flags.previous != "" {
		previous = a.loadByName(flags.previous)
	}
	names := slices.Concat(slices.Collect(maps.Keys(desired)), slices.Collect(maps.Keys(live)))
	for name, file := range previous {
		if file.err != nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	audits := a.auditAll(slices.Compact(names), func(au *audit) {
		want, is, was := desired[au.file], live[au.file], previous[au.file]
		au.name, au.file = cmp.Or(want.String(), is.String(), was.String()), cmp.Or(want.path, is.path, was.path)
		au.err = errors.Join(want.err, is.err, was.err)
		switch {
		case au.err != nil:
			return
		case is.domain == nil:
			au.err = fmt.Errorf("%s %w: it is missing from %s", au.name, errNoPartner, liveFolder)
		case want.domain == nil:
			au.err = fmt.Errorf("%s %w: it is unmanaged, as nothing in %s declares it", au.name, errNoPartner, desiredFolder)
		default:
			o := a.reconcileOptions(flags)
			o.Previous = was.domain
			au.changes, au.err = drift(is.domain, want.domain, o)
		}
	})
	a.summarize(a.printAudits(a.stdout, audits, false).ofPairs())
	return nil
}
