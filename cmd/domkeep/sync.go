package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/lint"
)

type syncFlags struct {
	reconcileFlags
	dryRun, watch bool
	interval      time.Duration
}

func (a *app) syncCommand() *cobra.Command {
	var flags syncFlags
	cmd := command("sync DESIRED...", `Make a host's definitions match files or folders.

It defines what is missing, applies what differs, and leaves other VMs alone. What
a file declared at the last sync, and no longer does, is removed. It never starts,
stops or undefines a VM. Of a folder it reads all *.xml files, in subfolders too, but
none whose name or folder begins with a dot.

The exit status is 2 if a file or a VM failed. With --dry-run it is 1 if there is
anything to do.`,
		`  domkeep sync -c "$URI" vms --dry-run
  domkeep sync -c "$URI" vms --prune --ignore "//disk[@device='cdrom']" --json
  domkeep sync -c "$URI" vms --watch --interval 30s`,
		func(args []string) error {
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			if flags.watch {
				return a.watch(ctx, args, flags)
			}
			return a.sync(ctx, args, flags)
		})
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show the plan, and write nothing")
	cmd.Flags().BoolVar(&flags.watch, "watch", false, "go on until a signal comes, and revert each manual change at once")
	cmd.Flags().DurationVar(&flags.interval, "interval", 10*time.Second, "with --watch, how often to look at all VMs and files")
	return a.reports(cmd)
}

func (a *app) syncOptions(flags reconcileFlags, dryRun bool) host.SyncOptions {
	o := a.reconcileOptions(flags)
	return host.SyncOptions{DryRun: dryRun, Prune: o.Prune, Ignore: o.Ignore, ShowSecrets: o.ShowSecrets, Progress: func(done, total int) {
		if done == total {
			a.stderr.progress("")
		} else if done%(total/100+1) == 0 {
			a.stderr.progress(fmt.Sprintf("%d/%d VMs", done, total))
		}
	}}
}

// declaration is what the operands of sync declare.
type declaration struct {
	usable, bad []namedFile
	domains     []*domainxml.Document // of usable
}

func (a *app) loadDeclaration(paths []string) (d declaration, err error) {
	for _, file := range a.loadNamed(paths) {
		if file.err != nil {
			d.bad = append(d.bad, file)
			continue
		}
		domains := file.domain.Domains() // in a snapshot the persistent one is the last
		d.usable, d.domains = append(d.usable, file), append(d.domains, domains[len(domains)-1])
	}
	if d.usable == nil && d.bad == nil {
		err = errors.New("no *.xml files found; write each VM's domain to NAME.xml")
	}
	return d, err
}

// explain names the files that an error of sync knows only by their places.
func (d declaration) explain(err error) error {
	if twice := new(host.DuplicateError); errors.As(err, &twice) {
		return fmt.Errorf("%s and %s %w, %q, by name or UUID; remove or change one",
			d.usable[twice.First].path, d.usable[twice.Second].path, errSameName, twice.Name)
	}
	return err
}

// syncItem is the JSON of one VM, or of a file that could not be read.
type syncItem struct {
	Name     string         `json:"name"`
	File     string         `json:"file"`
	Action   host.Action    `json:"action"`
	Changed  bool           `json:"changed"`
	Changes  diff.Report    `json:"changes"`
	Running  bool           `json:"running"`
	Pending  diff.Report    `json:"pending"`
	Warnings []lint.Finding `json:"warnings"`
	Error    string         `json:"error,omitempty"`
}

func syncItemOf(path string, r host.Result) syncItem {
	item := syncItem{
		Name: r.Name, File: path, Action: r.Action, Changed: r.Err == nil && r.Action != host.Unchanged, Running: r.Running,
		Changes: append(diff.Report{}, r.Changes...), Pending: append(diff.Report{},
			r.Pending...), Warnings: append([]lint.Finding{}, r.Warnings...),
	}
	if r.Err != nil {
		item.Action, item.Error = host.Failed, withoutPackage(r.Err)
	}
	return item
}

func (a *app) sync(ctx context.Context, paths []string, flags syncFlags) error {
	declared, err := a.loadDeclaration(paths)
	if err != nil {
		return err
	}
	conn, err := a.host.open()
	if err != nil {
		return err
	}
	results, err := conn.Sync(ctx, declared.domains, a.syncOptions(flags.reconcileFlags, flags.dryRun))
	if results == nil && err != nil {
		return declared.explain(err)
	}
	items, counts := []syncItem{}, map[host.Action]int{}
	for _, file := range declared.bad {
		items = append(items, syncItemOf(file.path, host.Result{Err: file.err}))
	}
	for i, r := range results {
		items = append(items, syncItemOf(declared.usable[i].path, r))
	}
	for _, item := range items {
		counts[item.Action]++
		if item.Changed && flags.dryRun {
			a.found()
		}
		if err == nil || item.Error != withoutPackage(err) { // which is told once
			a.printSyncItem(item, flags.dryRun)
		}
	}
	if a.json {
		printJSON(a.stdout, items)
	}
	summary := fmt.Sprintf("%s: %d defined, %d updated, %d recorded, %d unchanged, %d failed", count(len(items), "VM"),
		counts[host.Defined], counts[host.Updated], counts[host.Recorded], counts[host.Unchanged], counts[host.Failed])
	if flags.dryRun {
		summary = "dry run, nothing written; " + summary
	}
	a.summarize(summary)
	return err
}

// printSyncItem prints an error in any case, and all else unless JSON is asked for.
func (a *app) printSyncItem(item syncItem, dryRun bool) {
	switch {
	case item.Error != "" && item.Name == "":
		a.trouble(errors.New(item.Error))
	case item.Error != "":
		a.trouble(fmt.Errorf("%s (%s): %s", item.Name, item.File, item.Error))
	}
	if a.json {
		return
	}
	printFindings(a.stderr, item.File+": ", item.Warnings)
	action := string(item.Action)
	if item.Action == host.Recorded {
		action += " as it is declared; no setting changes"
	}
	if dryRun {
		action = "would be " + action
	}
	if item.Changed {
		a.stdout.line(cyan, item.Name+": "+action)
	}
	printChanges(a.stdout, item.Name+": ", item.Changes)
	printChanges(a.stdout, item.Name+": "+state(item.Running)+", waits for a restart: ", item.Pending)
}

// state words why a VM has changes that wait.
func state(running bool) string {
	if running {
		return "running"
	}
	return "saved"
}

// keep has the last good version of each file that has gone bad stand in for it, unless another file has its VM now.
func (d *declaration) keep(earlier declaration) {
	for i, old := range earlier.usable {
		broken := slices.ContainsFunc(d.bad, func(f namedFile) bool { return f.path == old.path })
		if broken && !slices.ContainsFunc(d.usable, func(f namedFile) bool { return f.name == old.name }) {
			d.usable, d.domains = append(d.usable, old), append(d.domains, earlier.domains[i])
		}
	}
}

func (a *app) watch(ctx context.Context, paths []string, flags syncFlags) error {
	if slices.Contains(paths, "-") || flags.interval <= 0 {
		return errors.New("--watch reads DESIRED again at each --interval; give files or folders, and a time such as 10s")
	}
	conn, err := a.host.open()
	if err != nil {
		return err
	}
	a.stdout.compact = true
	report := func(item syncItem) {
		a.printSyncItem(item, flags.dryRun)
		if a.json {
			printJSON(a.stdout, item)
		}
	}
	var declared declaration
	pathOf := map[string]string{}
	load := func() (_ []*domainxml.Document, err error) {
		earlier := declared
		declared, err = a.loadDeclaration(paths)
		declared.keep(earlier)
		for _, file := range declared.bad {
			if !slices.ContainsFunc(earlier.bad, func(old namedFile) bool { return old.err.Error() == file.err.Error() }) {
				report(syncItemOf(file.path, host.Result{Err: file.err}))
			}
		}
		for _, file := range declared.usable {
			pathOf[file.name] = file.path
		}
		return declared.domains, err
	}
	err = conn.Watch(ctx, load, host.WatchOptions{
		SyncOptions: a.syncOptions(flags.reconcileFlags, flags.dryRun),
		Interval:    flags.interval,
		OnResult:    func(r host.Result) { report(syncItemOf(pathOf[r.Name], r)) },
		OnTrouble:   func(err error) { a.trouble(declared.explain(err)) },
		OnReconnect: func() { a.stderr.text("connected again") },
	})
	a.status = exitClean // what failed on the way has been told, and a signal is no trouble
	return declared.explain(err)
}
