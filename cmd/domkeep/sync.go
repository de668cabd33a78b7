package main

import (
	"cmp"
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
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/lint"
)

// grace is how long sync may take to end after a signal. It finishes a write that has begun, but a
// file system or a daemon that hangs must not hold it for ever. Each definition is whole in any case.
const grace = 10 * time.Second

type syncFlags struct {
	reconcileFlags
	dryRun, watch bool
	interval      time.Duration
}

func (a *app) syncCommand() *cobra.Command {
	var flags syncFlags
	cmd := command("sync DESIRED...", `Make a host's definitions match files or folders.

It defines what is missing, applies what differs, and leaves other VMs alone. What
a file declared at the last sync, and no longer does, is removed. It never starts
or stops a VM, and undefines none but a new one that libvirt did not keep whole. Of a
folder it reads all *.xml files, in subfolders too, but none whose name or folder
begins with a dot.

A file may also hold a network or a storage pool. Those are written first, and a new
one with dk:autostart='yes' is started.

A change that could cost a guest its data, its identity or its password is held,
unless you made that very change in the file. The report says how to force it.

The exit status is 2 if a file or a VM failed. It is 1 if a change is held or, with
--dry-run, if there is anything to do.`,
		`  domkeep sync -c "$URI" vms --dry-run
  domkeep sync -c "$URI" vms --prune --ignore "//disk[@device='cdrom']" --json
  domkeep sync -c "$URI" vms --force "//disk[target/@dev='vda']"
  domkeep sync -c "$URI" vms --live
  domkeep sync -c "$URI" vms --watch --interval 30s`,
		func(args []string) error {
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			defer exitIfStuck(ctx)()
			run := a.sync
			if flags.watch {
				run = a.watch
			}
			err := run(ctx, args, flags)
			if err != nil && a.json && !a.stdout.used && a.host.hasFailed(err) {
				a.printFailedConnection(err, flags.watch)
			}
			return err
		})
	flags.register(cmd)
	flags.registerForce(cmd)
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show the plan, and write nothing")
	cmd.Flags().BoolVar(&flags.watch, "watch", false, "go on until a signal comes, and revert each manual change at once")
	cmd.Flags().DurationVar(&flags.interval, "interval", 10*time.Second,
		"with --watch, how often to look at all VMs and files")
	cmd.Flags().BoolVar(&a.live, "live", false,
		"also change the running VMs, as far as libvirt can, and say what must wait")
	return a.reports(cmd)
}

// exitIfStuck ends the process if the function that it returns has not been called in time after ctx has ended.
func exitIfStuck(ctx context.Context) (finished func()) {
	done := make(chan struct{})
	context.AfterFunc(ctx, func() {
		select {
		case <-done:
		case <-time.After(grace):
			os.Exit(exitTrouble)
		}
	})
	return func() { close(done) }
}

func (a *app) syncOptions(flags reconcileFlags, dryRun bool) host.SyncOptions {
	o := a.reconcileOptions(flags)
	progress := func(done, total int) {
		if done == total {
			a.stderr.progress("")
		} else if done%(total/100+1) == 0 {
			a.stderr.progress(fmt.Sprintf("%d/%d VMs", done, total))
		}
	}
	return host.SyncOptions{DryRun: dryRun, Prune: o.Prune, Ignore: o.Ignore, Force: o.Force, ShowSecrets: o.ShowSecrets,
		Live: a.live, Progress: progress}
}

// syncItem is the JSON of one VM, or of a file that could not be read.
type syncItem struct {
	Name     string         `json:"name"`
	Kind     host.Kind      `json:"kind"`
	Owner    string         `json:"owner,omitempty"`
	File     string         `json:"file"`
	Action   host.Action    `json:"action"`
	Changed  bool           `json:"changed"`
	Changes  diff.Report    `json:"changes"`
	Held     diff.Report    `json:"held"`
	Running  bool           `json:"running"`
	Live     diff.Report    `json:"live,omitempty"`
	Pending  diff.Report    `json:"pending"`
	Warnings []lint.Finding `json:"warnings"`
	Error    string         `json:"error,omitempty"`
}

func syncItemOf(path string, r host.Result) syncItem {
	item := syncItem{
		Name: r.Name, Kind: cmp.Or(r.Kind, host.KindDomain), Owner: r.Owner, File: path,
		Action: r.Action, Running: r.Running, Live: r.Live,
		Changed: (r.Err == nil || errors.Is(r.Err, host.ErrNotLive)) &&
			(r.Action != host.Unchanged && r.Action != host.Held || r.Live != nil),
		Changes: append(diff.Report{}, r.Changes...), Held: append(diff.Report{}, r.Held...),
		Pending: append(diff.Report{}, r.Pending...), Warnings: append([]lint.Finding{}, r.Warnings...),
	}
	if r.Err != nil {
		item.Action, item.Error = host.Failed, withoutPackage(r.Err)
	}
	return item
}

func (f namedFile) failure() syncItem {
	return syncItemOf(f.path, host.Result{Name: f.name, Kind: f.kind, Err: f.err})
}

// printFailedConnection prints the JSON of a run that reached no VM. Its one item has no name and no file.
func (a *app) printFailedConnection(err error, watching bool) {
	item := syncItemOf("", host.Result{Err: err})
	if a.stdout.compact = watching; watching {
		printJSON(a.stdout, item)
	} else {
		printJSON(a.stdout, []syncItem{item})
	}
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
	items := []syncItem{}
	for _, file := range declared.bad {
		items = append(items, file.failure())
	}
	for i, r := range results {
		items = append(items, syncItemOf(declared.usable[i].path, r))
	}
	for _, item := range items {
		if item.Changed && flags.dryRun || len(item.Held) > 0 {
			a.found()
		}
		// The caller prints err, so an item that has the same error is left out.
		if err == nil || item.Error != withoutPackage(err) {
			a.printSyncItem(item, flags.dryRun)
		}
	}
	if a.json {
		printJSON(a.stdout, items)
	}
	summary := syncSummary(items)
	if flags.dryRun {
		summary = "dry run, nothing written; " + summary
	}
	a.summarize(summary)
	return err
}

// syncSummary counts the VMs by their actions. One with several files counts under the weightiest of theirs.
func syncSummary(items []syncItem) string {
	byWeight := []host.Action{host.Unchanged, host.Recorded, host.Held, host.Updated, host.Defined, host.Failed}
	weights, counts := map[object]int{}, map[host.Action]int{}
	holding, live := map[object]bool{}, map[object]bool{}
	for _, item := range items {
		// The slash keeps files apart from VMs, whose names cannot have one.
		vm := object{item.Kind, cmp.Or(item.Name, "/"+item.File)}
		weights[vm] = max(weights[vm], slices.Index(byWeight, item.Action))
		if len(item.Held) > 0 {
			holding[vm] = true
		}
		if len(item.Live) > 0 {
			live[vm] = true
		}
	}
	ofKind := map[host.Kind]int{}
	for vm, weight := range weights {
		counts[byWeight[weight]]++
		ofKind[vm.kind]++
	}
	total := count(ofKind[host.KindDomain], "VM")
	for _, kind := range []host.Kind{host.KindNetwork, host.KindPool} {
		if ofKind[kind] > 0 {
			total += ", " + count(ofKind[kind], nouns[kind])
		}
	}
	summary := fmt.Sprintf("%s: %d defined, %d updated, %d recorded, %d unchanged, %d failed", total,
		counts[host.Defined], counts[host.Updated], counts[host.Recorded], counts[host.Unchanged], counts[host.Failed])
	if counts[host.Held] > 0 {
		summary += fmt.Sprintf(", %d held", counts[host.Held])
	}
	if partly := len(holding) - counts[host.Held]; partly > 0 {
		summary += fmt.Sprintf("; %d with a held change besides", partly)
	}
	if len(live) > 0 {
		summary += fmt.Sprintf("; %d changed live", len(live))
	}
	return summary
}

// printSyncItem prints an error in any case, and all else unless JSON is asked for.
func (a *app) printSyncItem(item syncItem, dryRun bool) {
	item.Name = object{item.Kind, item.Name}.String()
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
	label := item.Name
	if item.Owner != "" {
		label += " (" + item.Owner + ")"
	}
	if item.Changed && item.Action != host.Unchanged && item.Action != host.Held && item.Action != host.Failed {
		a.stdout.line(cyan, label+": "+action)
	}
	printChanges(a.stdout, label+": ", append(item.Changes, item.Held...))
	if dryRun {
		printChanges(a.stdout, item.Name+": running, would be changed live: ", item.Live)
	} else {
		printChanges(a.stdout, item.Name+": running, changed live: ", item.Live)
	}
	if a.live && item.Running {
		printChanges(a.stdout, item.Name+": running, not changed live: ", item.Pending)
	} else {
		printChanges(a.stdout, item.Name+": "+state(item.Running)+", waits for a restart: ", item.Pending)
	}
}

// state words why a VM has changes that wait.
func state(running bool) string {
	if running {
		return "running"
	}
	return "saved"
}
