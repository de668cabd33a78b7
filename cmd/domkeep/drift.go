package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/reconcile"
)

func (a *app) driftCommand() *cobra.Command {
	var flags reconcileFlags
	cmd := command("drift DESIRED LIVE", `Show where a live domain departs from the desired one.

DESIRED declares only what you care for. What libvirt adds or respells by itself is
no drift. The exit status is 1 if there is drift.

Given two folders, it pairs the domains in their *.xml files by <name>, and also
reports those that are missing from LIVE or not in DESIRED. --previous is then a folder too.`,
		`  virsh dumpxml --inactive --security-info node | domkeep drift node.xml -
  domkeep drift node.xml live.xml --prune --ignore "//disk[@device='cdrom']"
  domkeep drift vms dumps`,
		func(args []string) error {
			switch {
			case isFolder(args[0]) && isFolder(args[1]):
				return a.driftOfFolders(args[0], args[1], flags)
			case isFolder(args[0]) || isFolder(args[1]):
				return fmt.Errorf("only one of %s and %s is a folder; give two files or two folders", args[0], args[1])
			}
			desired, o, err := a.loadDesired(args[0], flags)
			if err != nil {
				return err
			}
			return a.view(args[1], func(live *domainxml.Document) error {
				report, err := drift(live, desired, o)
				if err == nil {
					a.printFound(report)
				}
				return err
			})
		})
	return a.reports(a.reconciles(cmd, &flags))
}

// drift reports on each domain in live.
func drift(live, desired *domainxml.Document, o reconcile.Options) (report diff.Report, err error) {
	previous := o.Previous
	err = eachDomain(live, func(domain *domainxml.Document) error {
		o.Previous = counterpart(previous, domain)
		if err := o.Check(domain, counterpart(desired, domain)); err != nil {
			return err
		}
		report = append(report, reconcile.Drift(domain, counterpart(desired, domain), o)...)
		return nil
	})
	return report, err
}

// namedFile is a file with the domain in it. err says why the domain cannot be used.
type namedFile struct {
	path   string
	domain *domainxml.Document
	err    error
}

var errSameName = errors.New("hold the same domain")

// loadByName reads the domains in files and folders. A file that cannot be read, or that names no domain, stands under its path.
func (a *app) loadByName(paths ...string) map[string]namedFile {
	domains := map[string]namedFile{}
	for _, path := range a.expandFolders(paths) {
		d, err := a.loadDomains(path)
		name := ""
		if err == nil {
			name = d.Domains()[0].Root().Child("name").Text()
		}
		if err == nil && name == "" {
			err = about(path, errors.New("the domain has no <name>, by which to find its VM; add one"))
		}
		if other, taken := domains[name]; err != nil {
			name = path
		} else if taken {
			err = fmt.Errorf("%s and %s %w, %q; remove or rename one", other.path, path, errSameName, name)
		}
		domains[name] = namedFile{path, d, err}
	}
	return domains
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
		switch au.err = errors.Join(want.err, is.err, was.err); {
		case au.err != nil:
			return
		case is.domain == nil:
			au.err = fmt.Errorf("%s %w: it is missing from %s", au.file, errNoPartner, liveFolder)
		case want.domain == nil:
			au.err = fmt.Errorf("%s %w: it is unmanaged, as nothing in %s declares it", au.file, errNoPartner, desiredFolder)
		default:
			o := a.reconcileOptions(flags)
			o.Previous = was.domain
			au.changes, au.err = drift(is.domain, want.domain, o)
		}
	})
	a.summarize(a.printAudits(a.stdout, audits, false))
	return nil
}
