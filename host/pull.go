package host

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/reconcile"
)

// PullOptions say what Pull takes from the host.
type PullOptions struct {
	// Names are those of the VMs to pull. Without any, all are pulled that the host has a definition for.
	Names []string
	// Ignore, Owner and ShowSecrets are as in [reconcile.PullOptions].
	Ignore      domainxml.Selector
	Owner       string
	ShowSecrets bool
}

// Pulled is what one file is to become.
type Pulled struct {
	// Name is the VM's.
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
// The results are in the order of the VMs' names. Of several owners' files for one VM, the first with dk:undeclared
// other than keep gets what nobody declares, or else the first of all.
func (c *Conn) Pull(ctx context.Context, files []*domainxml.Document, o PullOptions) ([]Pulled, error) {
	p := c.newPass(files, SyncOptions{})
	if err := cmp.Or(distinct(files), p.list(ctx)); err != nil {
		return nil, prefixed(err)
	}
	names := slices.Clone(o.Names)
	if names == nil {
		maps.DeleteFunc(p.listed, func(_ string, v VM) bool { return v.Transient })
		names = slices.AppendSeq(slices.Collect(maps.Keys(p.listed)), maps.Keys(p.declared))
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	results := make([][]Pulled, len(names))
	err := inParallel(ctx, len(names), func(ctx context.Context, i int) error {
		live, err := p.readListed(ctx, names[i], withSecrets)
		switch {
		case errors.Is(err, ErrConnection):
			return err
		case err == nil && (live == nil || live.Transient):
			err = c.notFound()
		}
		results[i] = p.pull(names[i], live.document(), err, files, o)
		return nil
	})
	if err != nil {
		return nil, prefixed(err)
	}
	return slices.Concat(results...), nil
}

// pull returns the results for the files of one VM. unread says why there is no live definition.
func (p *pass) pull(name string, live *domainxml.Document, unread error, files []*domainxml.Document,
	o PullOptions) (results []Pulled) {
	own := p.declared[name]
	if own == nil {
		own = []*domainxml.Document{nil}
	}
	taker := max(0, slices.IndexFunc(own,
		func(d *domainxml.Document) bool { return policy.UndeclaredIn(tree.Root(d)) != policy.Keep }))
	for i, file := range own {
		r := Pulled{Name: name, File: slices.Index(files, file), Err: prefixed(unread)}
		if unread == nil {
			r.Merged, r.Err = reconcile.Pull(file, live, reconcile.PullOptions{
				MergeOptions: reconcile.MergeOptions{ShowSecrets: o.ShowSecrets, Libvirt: p.LibvirtVersion()},
				Ignore:       o.Ignore, Owner: o.Owner, OnlyDeclared: i != taker,
			})
		}
		results = append(results, r)
	}
	return results
}
