package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/reconcile"
)

type pullFlags struct {
	reconcileFlags
	dryRun bool
	owner  string
}

func (a *app) pullCommand() *cobra.Command {
	var flags pullFlags
	cmd := command("pull FOLDER [NAME...]", `Take what a host has into a folder's files.

It is the other direction of sync, and writes only files. A VM that has no file gets a
short one, without its password. Into a file that is there it merges what has changed on
the host since the last sync. The file keeps its comments and the edits that are not
synced yet, and gains the MACs and addresses that a rebuild of the VM needs.

Without a NAME it pulls all VMs, networks and pools; net:NAME and pool:NAME name one of
those. A conflict is marked as merge marks it. The exit status is 1 if there is one or,
with --dry-run, if there is anything to write.`,
		`  domkeep pull -c "$URI" vms --dry-run
  domkeep pull -c "$URI" vms node-1 --ignore "//disk[@device='cdrom']"
  domkeep pull -c "$URI" adopted --owner platform --json`,
		func(args []string) error { return a.pull(args[0], args[1:], flags) })
	flags.registerIgnore(cmd)
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show what would change, and write nothing")
	cmd.Flags().StringVar(&flags.owner, "owner", "",
		"the `NAME` for dk:owner in new files (default: the owner who has synced the VM, or else admin)")
	return a.reports(cmd)
}

// pullAction is what became of a file.
type pullAction string

const (
	created    pullAction = "created"
	updated    pullAction = "updated"
	unchanged  pullAction = "unchanged"
	conflicted pullAction = "conflict"
	missing    pullAction = "missing" // from the host
	failed     pullAction = "failed"
)

// pullItem is the JSON of one file.
type pullItem struct {
	Name      string               `json:"name"`
	Kind      host.Kind            `json:"kind,omitempty"`
	File      string               `json:"file"`
	Action    pullAction           `json:"action"`
	Changes   diff.Report          `json:"changes"`
	Conflicts []reconcile.Conflict `json:"conflicts"`
	Error     string               `json:"error,omitempty"`
}

// puller is one run of pull.
type puller struct {
	*app
	pullFlags
	folder   string
	declared declaration
	taken    map[string]bool // the paths of the new files, in lower case
}

func (a *app) pull(folder string, names []string, flags pullFlags) error {
	if exists(folder) && !isFolder(folder) || folder == "-" || a.isOnHost(folder) {
		return fmt.Errorf("%s is no folder; give the folder first, and then any names", domainxml.Printable(folder))
	}
	p := &puller{app: a, pullFlags: flags, folder: folder, taken: map[string]bool{}}
	if exists(folder) {
		p.declared = a.declarationOf(a.loadNamed([]string{folder}, a.loadForPull))
	}
	conn, err := a.host.open()
	if err != nil {
		return err
	}
	o := host.PullOptions{Ignore: a.reconcileOptions(flags.reconcileFlags).Ignore, Owner: flags.owner,
		ShowSecrets: a.showSecrets}
	if len(names) > 0 {
		o.Names = map[host.Kind][]string{}
	}
	for _, name := range names {
		named, _ := objectNamed(name)
		o.Names[named.kind] = append(o.Names[named.kind], named.name)
	}
	results, err := conn.Pull(context.Background(), p.declared.domains, o)
	if err != nil {
		return p.declared.explain(err)
	}
	items, counts := []pullItem{}, map[pullAction]int{}
	report := func(item pullItem, err error) {
		if err != nil {
			item.Action, item.Error = failed, withoutPackage(err)
			a.trouble(err)
		}
		item.Changes = append(diff.Report{}, item.Changes...)
		item.Conflicts = append([]reconcile.Conflict{}, item.Conflicts...)
		items = append(items, item)
		counts[item.Action]++
		p.print(item)
	}
	for _, file := range p.declared.bad {
		report(pullItem{Name: file.name, Kind: file.kind, File: file.path}, file.err)
	}
	for _, r := range results {
		item, err := p.save(r)
		report(item, about(cmp.Or(object{r.Kind, r.Name}.String(), p.folder), err))
	}
	if a.json {
		printJSON(a.stdout, items)
	}
	summary := fmt.Sprintf("%s: %d created, %d updated, %d unchanged, %d with conflicts, %d missing from the host, %d failed",
		count(len(items), "file"), counts[created], counts[updated], counts[unchanged], counts[conflicted], counts[missing], counts[failed])
	if flags.dryRun {
		summary = "dry run, nothing written; " + summary
	} else if counts[updated] > 0 && !a.json {
		a.stderr.line(yellow, "note: sync before you pull again; until then, what was taken counts as an edit of yours")
	}
	a.summarize(summary)
	return nil
}

// loadForPull reads a file as it is, since pull writes it back.
func (a *app) loadForPull(path string) (*domainxml.Document, error) {
	d, err := a.loadDefinitions(path)
	if err == nil && d.Kind() == "" {
		err = about(path, errors.New("pull cannot edit the domain in a snapshot; keep that in a file of its own"))
	}
	return d, err
}

// save writes one result, unless the run is dry.
func (p *puller) save(r host.Pulled) (item pullItem, err error) {
	item = pullItem{Name: r.Name, Kind: r.Kind}
	if r.File < 0 {
		switch {
		case errors.Is(r.Err, host.ErrNotFound) && r.Kind == host.KindDomain:
			return item, fmt.Errorf("%w; to name a network or a pool, write net: or pool: first", r.Err)
		case r.Err != nil:
			return item, r.Err
		}
		return p.create(r)
	}
	file := p.declared.usable[r.File]
	item.File, item.Action = file.path, missing
	if errors.Is(r.Err, host.ErrNotFound) {
		return item, nil
	} else if r.Err != nil {
		return item, r.Err
	}
	item.Changes, item.Conflicts = asPulled(p.compare(file.domain, r.Document)), r.Conflicts
	old := file.domain.Bytes()
	if item.Action = unchanged; bytes.Equal(old, r.Marked) {
		return item, nil
	}
	if item.Action = updated; r.Conflicts != nil {
		item.Action = conflicted
	}
	if p.dryRun {
		return item, nil
	}
	locked := lockFile(file.path)
	defer locked.unlock()
	if secrets := newSecrets(file.domain, r.Document, r.Theirs); secrets != nil {
		locked.hide = true
		p.warnOfSecrets(item.File+": ", secrets)
	}
	return item, about(file.path, locked.replace(old, r.Marked))
}

// newSecrets returns the values in some results that may be secret, and that the file lacks. It gives each once.
func newSecrets(file *domainxml.Document, results ...*domainxml.Document) (secrets []domainxml.Node) {
	valueOf := func(n domainxml.Node) string { return cmp.Or(n.Element.Attr(n.Attr), n.Element.Text()) }
	known := map[string]bool{}
	for _, found := range secretsIn(file) {
		known[valueOf(found)] = true
	}
	for _, result := range results {
		for _, found := range secretsIn(result) {
			if !known[valueOf(found)] {
				known[valueOf(found)], secrets = true, append(secrets, found)
			}
		}
	}
	return secrets
}

// asPulled rewords the changes of a file. None is a loss, since the VM stays as it is.
func asPulled(changes diff.Report) diff.Report {
	for i, c := range changes {
		if c.Loss == diff.LossAddress {
			changes[i].Summary = "a rebuild now puts the device at " + c.New + ", as the host has it, and not at " + c.Old
		}
		changes[i].Loss = diff.LossNone
	}
	return changes
}

func (p *puller) create(r host.Pulled) (item pullItem, err error) {
	item, named := pullItem{Name: r.Name, Kind: r.Kind, Action: created}, object{r.Kind, r.Name}
	for _, bad := range p.declared.bad {
		if bad.object == named || p.declaredBy(bad.path)(namedFile{object: named, path: fileNameOf(named)}) {
			return item, fmt.Errorf("it gets no new file, since %s may be its own; mend or remove that", bad.path)
		}
	}
	uuidOf := func(d *domainxml.Document) string { return strings.ToLower(d.Root().Child("uuid").Text()) }
	for _, file := range p.declared.usable {
		if file.kind == r.Kind && uuidOf(file.domain) == uuidOf(r.Document) {
			return item, fmt.Errorf("it gets no new file, since %s has its UUID; if it was renamed, correct the <name> there",
				file.path)
		}
	}
	// Two names that differ only in their case are one on some file systems.
	isFree := func(path string) bool {
		_, err := os.Lstat(path)
		return errors.Is(err, fs.ErrNotExist) && !p.taken[strings.ToLower(path)]
	}
	item.File = filepath.Join(p.folder, fileNameOf(named))
	for n, first := 2, item.File; !isFree(item.File) && n < 1000; n++ {
		item.File = fmt.Sprintf("%s-%d.xml", strings.TrimSuffix(first, ".xml"), n)
	}
	if p.taken[strings.ToLower(item.File)] = true; p.dryRun {
		return item, nil
	}
	mode := fs.FileMode(0o666)
	if secrets := secretsIn(r.Document); len(secrets) > 0 {
		mode = 0o600
		p.warnOfSecrets(item.File+": ", secrets)
	}
	if err := os.MkdirAll(p.folder, 0o777); err != nil {
		return item, err
	}
	return item, about(item.File, createFile(item.File, r.Marked, mode))
}

// fileNameOf returns the name of a file that stays in its folder, is not hidden, and is valid on every system.
func fileNameOf(o object) string {
	const longest = 200
	var stem strings.Builder
	for i, r := range o.name {
		switch {
		case stem.Len() > longest:
			continue
		case !unicode.IsPrint(r), strings.ContainsRune(`/\:*?"<>|%`, r), i == 0 && slices.Contains([]rune{'.', '-', ' '}, r):
			for _, b := range []byte(string(r)) {
				fmt.Fprintf(&stem, "%%%02X", b)
			}
		default:
			stem.WriteRune(r)
		}
	}
	if o.kind != host.KindDomain {
		stem.WriteString("." + string(o.kind))
	}
	return stem.String() + ".xml"
}

func (p *puller) print(item pullItem) {
	writes := item.Action == created || item.Action == updated || item.Action == conflicted
	if writes && p.dryRun || item.Action == conflicted {
		p.found()
	}
	switch {
	case p.json:
		return
	case item.Action == missing:
		p.stdout.line(yellow, fmt.Sprintf("%s: %s is missing from the host, so the file stays as it is", item.File,
			object{item.Kind, item.Name}))
	case item.Action == conflicted:
		p.printConflicts(item.File, item.Conflicts, "ours (the file)", "theirs (the host)")
	case writes && p.dryRun:
		p.stdout.line(cyan, item.File+": would be "+string(item.Action))
	case writes:
		p.stdout.line(cyan, item.File+": "+string(item.Action))
	}
	printChanges(p.stdout, item.File+": ", item.Changes)
}
