package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
)

const foldersHelp = `

Given two folders, it pairs the *.xml files below them by name and goes on past a
bad file or a missing partner.`

func (a *app) checkCommand() *cobra.Command {
	var policy diff.Policy
	var allow []string
	cmd := command("check BEFORE AFTER", `Say what a rewrite lost.

A loss is qemu namespace content or a fw_cfg entry that was dropped, altered or
reordered, or that has lost its effect; dropped metadata or content of another
driver's namespace; or a device that the guest will see at another address. The exit
status is 1 if there is one.

With --abi it also says whether a running guest would see the same machine, which is
the question before a migration or a restore. Metadata then does not count.`+foldersHelp,
		`  domkeep check before.xml after.xml
  domkeep check before.xml after.xml --strict --allow "//disk[target/@dev='vdb']"
  domkeep check before.xml after.xml --abi
  domkeep check monday tuesday --json`,
		func(args []string) error {
			return a.compareAll(args[0], args[1], a.loadDefinitions,
				func(before, after *domainxml.Document) (diff.Report, error) {
					policy, err := allowing(policy, before, allow)
					policy.ShowSecrets = a.showSecrets
					return policy.Violations(before, after), err
				})
		})
	cmd.Flags().BoolVar(&policy.Strict, "strict", false, "fail on anything that was dropped")
	cmd.Flags().BoolVar(&policy.ABI, "abi", false, "fail on anything that a running guest would notice")
	cmd.Flags().StringArrayVar(&allow, "allow", nil,
		"accept the loss of what `XPATH` selects in BEFORE, and of all inside it")
	return a.reports(cmd)
}

func (a *app) diffCommand() *cobra.Command {
	cmd := command("diff BEFORE AFTER", `Show every change in meaning.

Quotes, prefixes, comments, indentation, units, number bases and order that libvirt
ignores are no difference. Losses come first, marked with !. The exit status is 1
if anything differs.

It also takes the operands that git gives an external diff, and then exits with 0.`+foldersHelp,
		`  domkeep diff before.xml after.xml
  virsh dumpxml --inactive --security-info node-1 | domkeep diff node.xml -`,
		func(args []string) error {
			if isCalledByGit(args) {
				return a.diffForGit(args)
			}
			return a.compareAll(args[0], args[1], a.load, func(before, after *domainxml.Document) (diff.Report, error) {
				return a.compare(before, after), nil
			})
		})
	return a.reports(alsoTaking(cmd, isCalledByGit))
}

// allowing returns the policy with the flag --allow applied to a document.
func allowing(policy diff.Policy, d *domainxml.Document, expressions []string) (_ diff.Policy, err error) {
	if policy.Allow, err = diff.Allowing(d, xpath.Selector(expressions...)); err != nil {
		return policy, fmt.Errorf("--allow: %w", err)
	}
	return policy, nil
}

type (
	loader     func(name string) (*domainxml.Document, error)
	comparison func(before, after *domainxml.Document) (diff.Report, error)
)

// compareFiles compares two documents. A domain is compared with each that the other holds, if that holds any.
func compareFiles(beforeName, afterName string, load loader, compare comparison) (all diff.Report, err error) {
	before, err := load(beforeName)
	if err != nil {
		return nil, err
	}
	after, err := load(afterName)
	if err != nil {
		return nil, err
	}
	if before.Root().Name() == after.Root().Name() || before.Domains() == nil || after.Domains() == nil {
		return compare(before, after)
	}
	for _, old := range before.Domains() {
		for _, now := range after.Domains() {
			report, err := compare(old, now)
			if all = append(all, report...); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// compareAll compares two files, or the files of two folders.
func (a *app) compareAll(before, after string, load loader, compare comparison) error {
	if isFolder(before) && isFolder(after) {
		return a.compareFolders(before, after, load, compare)
	}
	if isFolder(before) || isFolder(after) {
		return fmt.Errorf("only one of %s and %s is a folder; give two files or two folders", before, after)
	}
	report, err := compareFiles(before, after, load, compare)
	if err != nil {
		return err
	}
	a.printFound(report)
	return nil
}

func (a *app) compareFolders(before, after string, load loader, compare comparison) error {
	folders := map[string][]string{} // For each name, these are the folders in which it occurs.
	var names []string
	for _, folder := range []string{before, after} {
		for _, name := range a.listDomains(folder, readHidden) {
			folders[name], names = append(folders[name], folder), append(names, name)
		}
	}
	if len(names) == 0 {
		return errors.New("the folders hold no *.xml files; dump each domain to NAME.xml")
	}
	slices.Sort(names)
	audits := a.auditAll(slices.Compact(names), func(au *audit) {
		if in := folders[au.file]; len(in) == 1 {
			au.err = fmt.Errorf("%s %w: it is only in %s", au.file, errNoPartner, in[0])
			return
		}
		au.changes, au.err = compareFiles(filepath.Join(before, au.file), filepath.Join(after, au.file), load, compare)
	})
	a.summarize(a.printAudits(a.stdout, audits, false).ofPairs())
	return nil
}

// summarize prints the last line of a report on many files, where it does not spoil JSON.
func (a *app) summarize(summary string) {
	if a.json {
		a.stderr.text(summary)
	} else {
		a.stdout.text(summary)
	}
}
