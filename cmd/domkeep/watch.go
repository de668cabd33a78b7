package main

import (
	"context"
	"errors"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/reconcile"
)

func (a *app) watch(ctx context.Context, paths []string, flags syncFlags) error {
	if slices.Contains(paths, "-") || flags.interval <= 0 {
		return errors.New("--watch reads DESIRED again at each --interval; give files or folders, and a time such as 10s")
	}
	conn, err := a.host.open()
	if errors.Is(err, errInterrupted) {
		return nil // A watch ends only by a signal, so that is no error.
	} else if err != nil {
		return err
	}
	a.stdout.compact, a.regularOnly = true, true
	report := func(item syncItem) {
		a.printSyncItem(item, flags.dryRun)
		if a.json {
			printJSON(a.stdout, item)
		}
	}
	var declared declaration
	type declarer struct {
		object
		owner string
	}
	pathOf := map[declarer]string{}
	load := func() (_ []*domainxml.Document, err error) {
		earlier := declared
		declared, err = a.loadDeclaration(paths)
		declared.keep(earlier)
		for _, file := range declared.bad {
			if !slices.ContainsFunc(earlier.bad,
				func(old namedFile) bool { return old.path == file.path && old.err.Error() == file.err.Error() }) {
				report(file.failure())
			}
		}
		for i, file := range declared.usable {
			pathOf[declarer{file.object, reconcile.Owner(declared.domains[i])}] = file.path
		}
		return declared.domains, err
	}
	err = conn.Watch(ctx, load, host.WatchOptions{
		SyncOptions: a.syncOptions(flags.reconcileFlags, flags.dryRun),
		Interval:    flags.interval,
		OnResult:    func(r host.Result) { report(syncItemOf(pathOf[declarer{object{r.Kind, r.Name}, r.Owner}], r)) },
		OnTrouble: func(err error) {
			if a.trouble(declared.explain(err)); a.json && errors.Is(err, host.ErrConnection) {
				a.printFailedConnection(err, true)
			}
		},
		OnReconnect: func() { a.stderr.text("connected again") },
	})
	a.status = exitClean // Each failure has been reported on the way, and the signal that ends a watch is no trouble.
	return declared.explain(err)
}
