package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/reconcile"
)

// PullOptions say what Pull takes from the host.
type PullOptions struct {
	// Names are those of the VMs, networks and pools to pull. Without any, all that the host has defined are pulled.
	Names map[Kind][]string
	// Ignore, Owner and ShowSecrets are as in [reconcile.PullOptions].
	Ignore      domainxml.Selector
	Owner       string
	ShowSecrets bool
}

// Pulled is what one file is to become.
type Pulled struct {
	Kind Kind
	Name string
	// File is the index of the file, or -1 if the VM has none yet.
	File int
	// Merged is nil if there is an error, which may wrap [ErrNotFound].
	*reconcile.Merged
	Err error
}

// Pull is the other direction of [Conn.Sync]: it returns what each file becomes by [reconcile.Pull], and a new file
// for each VM that has none. It writes nothing to the host, and changes none of the files.
//
// The results are in the order of kinds and names. Of several owners' files for one VM, the first with dk:undeclared
// other than keep gets what nobody declares, or else the first of all.
func (c *Conn) Pull(ctx context.Context, files []*domainxml.Document, o PullOptions) (all []Pulled, _ error) {
	if err := distinct(files); err != nil {
		return nil, prefixed(err)
	}
	for _, kind := range inOrderOfNeed {
		if o.Names != nil && o.Names[kind] == nil {
			continue
		}
		p := c.of(kind).newPass(files, SyncOptions{})
		results, err := p.pullAll(ctx, files, o)
		switch {
		case errors.Is(err, errors.ErrUnsupported) && o.Names == nil && len(p.declared) == 0:
			continue // The host has no driver for the kind.
		case errors.Is(err, ErrConnection), err != nil && kind == KindDomain:
			return nil, prefixed(err)
		case err != nil:
			results = []Pulled{{Kind: kind, File: -1, Err: fmt.Errorf("host: the %ss cannot be listed: %w", kind, err)}}
		}
		all = append(all, results...)
	}
	return all, nil
}

func (p *pass) pullAll(ctx context.Context, files []*domainxml.Document, o PullOptions) ([]Pulled, error) {
	if err := p.list(ctx); err != nil {
		return nil, err
	}
	names := slices.Clone(o.Names[p.kind])
	if names == nil {
		maps.DeleteFunc(p.listed, func(_ string, v VM) bool { return v.Transient })
		names = slices.AppendSeq(slices.Collect(maps.Keys(p.listed)), maps.Keys(p.declared))
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	results := make([][]Pulled, len(names))
	err := inParallel(ctx, len(names), func(ctx context.Context, i int) error {
		results[i] = p.pull(ctx, names[i], files, o)
		if err := results[i][0].Err; errors.Is(err, ErrConnection) {
			return errors.Unwrap(err)
		}
		return nil
	})
	return slices.Concat(results...), err
}

// pull returns the results for the files of one VM.
func (p *pass) pull(ctx context.Context, name string, files []*domainxml.Document, o PullOptions) (results []Pulled) {
	options := reconcile.PullOptions{Ignore: o.Ignore, Owner: o.Owner,
		MergeOptions: reconcile.MergeOptions{ShowSecrets: o.ShowSecrets, Libvirt: p.LibvirtVersion()}}
	live, unread := p.readListed(ctx, name, withSecrets)
	if unread == nil && (live == nil || live.Transient) {
		unread = p.notFound()
	} else if unread == nil {
		if options.Autostart, unread = p.autostart(ctx, live); errors.Is(unread, errors.ErrUnsupported) {
			unread = nil
		}
	}
	own := p.declared[name]
	if own == nil {
		own = []*domainxml.Document{nil}
	}
	taker := max(0, slices.IndexFunc(own,
		func(d *domainxml.Document) bool { return policy.UndeclaredIn(tree.Root(d)) != policy.Keep }))
	for i, file := range own {
		r := Pulled{Kind: p.kind, Name: name, File: slices.Index(files, file), Err: prefixed(unread)}
		if options.OnlyDeclared = i != taker; unread == nil {
			r.Merged, r.Err = reconcile.Pull(file, live.definition, options)
		}
		results = append(results, r)
	}
	return results
}
