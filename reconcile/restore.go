package reconcile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/compare"
	"github.com/domkeep/domkeep/internal/firmware"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/qemuopt"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Restore puts back into damaged, in its place, the content that [diff.Compare]
// reports as lost from original. The rewrite's other changes stay.
//
// It returns the losses that remain, so an empty report means that all is back.
// It does not move devices back to their addresses, bring back a device for the
// sake of foreign content inside it, or displace metadata that the rewrite wrote. On an error damaged is unchanged.
func Restore(damaged, original *domainxml.Document) (diff.Report, error) {
	root := rootOf(damaged)
	if root == nil || original.Root() == nil {
		return nil, errNoDocument
	}
	err := syntax.Atomically(root, func() error {
		if err := mendHalves(root, rootOf(original)); err != nil {
			return err
		}
		// Declarations come back first, then content, then order; each can reveal the next.
		const rounds = 6
		for range rounds {
			r := restorer{Result: compare.All(rootOf(original), root), damaged: root, original: rootOf(original)}
			if progress, err := r.round(); err != nil || !progress {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reconcile: %w", err)
	}
	return diff.Compare(original, damaged).Lost(), nil
}

type restorer struct {
	compare.Result
	damaged, original *syntax.Node
	foreignSpaces     map[string]bool // see namespaceTaken
}

// errNoPlace marks a loss that stays in the report.
var errNoPlace = errors.New("no place to put it")

func (r *restorer) round() (progress bool, err error) {
	for _, topics := range [][]compare.Topic{{compare.Declaration}, {compare.Element, compare.Value, compare.Option, compare.Entry}, {compare.Order}} {
		for _, f := range r.inOriginalOrder(topics) {
			switch err := r.restore(f); {
			case err == nil:
				progress = true
			case !errors.Is(err, errNoPlace):
				return false, fmt.Errorf("%s: %w", locate.Path(f.Before[0]), err)
			}
		}
		if progress {
			return true, nil
		}
	}
	return false, nil
}

// inOriginalOrder returns the losses on some topics, so that each finds its predecessor back already.
func (r *restorer) inOriginalOrder(topics []compare.Topic) []compare.Finding {
	losses := slices.DeleteFunc(slices.Clone(r.Findings), func(f compare.Finding) bool {
		return f.Loss == compare.LossNone || !slices.Contains(topics, f.Topic)
	})
	if len(losses) > 1 {
		place := map[*syntax.Node]int{}
		for n := range r.original.Walk() {
			place[n] = len(place)
		}
		slices.SortStableFunc(losses, func(a, b compare.Finding) int { return place[a.Before[0]] - place[b.Before[0]] })
	}
	return losses
}

func (r *restorer) restore(f compare.Finding) error {
	switch {
	case f.Topic == compare.Declaration:
		return r.declaration(f.Before[0], f.After[0])
	case f.Topic == compare.Order:
		return syntax.Permute(f.After)
	case f.Topic == compare.Value:
		return restoreValue(f)
	case f.OldEntry != nil && f.OldEntry.Source == firmware.Disk && !r.diskFits(f), r.namespaceTaken(f.Before[0]):
		return errNoPlace
	case len(f.After) == 2 && len(f.Before) == 2:
		return errors.Join(qemuopt.SetProp(f.After[0], "value", f.Before[0].Get("value")), qemuopt.SetProp(f.After[1], "value", f.Before[1].Get("value")))
	}
	for _, n := range f.Before {
		if err := r.putBack(n); err != nil {
			return err
		}
	}
	if f.NewEntry != nil {
		f.NewEntry.Remove()
	}
	return nil
}

// declaration binds the prefix of now as it is bound on old, and where.
func (r *restorer) declaration(old, now *syntax.Node) error {
	prefix, _ := syntax.SplitTag(old.Tag())
	uri := old.Name().Space
	if _, own := now.Declared(prefix); prefix != "" && !own && r.original.Scope().URI(prefix) == uri {
		if err := r.damaged.Declare(prefix, uri); err != nil || now.Name() == old.Name() {
			return err
		}
	}
	return now.Declare(prefix, uri)
}

func restoreValue(f compare.Finding) error {
	n := f.After[0]
	switch {
	case f.Old == nil:
		return n.EditAttrs(nil, []syntax.Name{writtenName(n, f.New)})
	case f.Old.IsText():
		return n.SetMixedText(f.Old.Value)
	case f.New != nil:
		return n.EditAttrs([]syntax.Attr{{Name: writtenName(n, f.New), Value: f.Old.Value}}, nil)
	}
	return n.EditAttrs([]syntax.Attr{f.Old.Attr}, nil)
}

// diskFits reports whether Ignition's disk can come back without taking another's name.
func (r *restorer) diskFits(f compare.Finding) bool {
	disk := f.OldEntry.Node()
	if f.Before[0] != disk {
		return true
	}
	for other := range r.damaged.Child("devices").Named(syntax.Plain("disk")) {
		if other.Child("target").Get("dev") == disk.Child("target").Get("dev") {
			return false
		}
	}
	return firmware.Absent(r.damaged)
}

// namespaceTaken reports whether the rewrite has put an element of its own where
// n belongs: libvirt keeps one of each namespace in <metadata>.
func (r *restorer) namespaceTaken(n *syntax.Node) bool {
	if metadata := n.Parent(); metadata != r.original.Child("metadata") || n.Name().Space == "" {
		return false
	}
	if r.foreignSpaces == nil {
		r.foreignSpaces = map[string]bool{}
		for _, f := range r.Findings {
			if f.Kind == compare.Added && f.Topic == compare.Element && f.After[0].Parent() == r.damaged.Child("metadata") {
				r.foreignSpaces[f.After[0].Name().Space] = true
			}
		}
	}
	return r.foreignSpaces[n.Name().Space]
}

// putBack copies an element of the original to where its nearest surviving predecessor is.
func (r *restorer) putBack(n *syntax.Node) error {
	var restored *syntax.Node
	var err error
	if block := n.Parent(); n.Name() == schema.QEMU("arg") && block.Name() == schema.QEMU("commandline") && block.Parent() == r.original {
		if _, err = r.counterpart(block); err == nil {
			restored, err = qemuopt.InsertArg(r.damaged, n, r.previousArg(n))
		}
	} else {
		restored, err = r.insert(n, n)
	}
	r.Partner[n] = restored
	return err
}

// previousArg returns the end of the option in damaged that n should follow.
func (r *restorer) previousArg(n *syntax.Node) *syntax.Node {
	for block, x := n.Parent(), n.Prev(); block != nil; x = block.Last() {
		for ; x != nil && block.Name() == n.Parent().Name(); x = x.Prev() {
			if partner := r.Partner[x]; x.Name() == n.Name() && partner.Attached() {
				return partner
			}
		}
		block = block.Prev()
	}
	return nil
}

// insert adds a copy of src where the original has n.
func (r *restorer) insert(n, src *syntax.Node) (*syntax.Node, error) {
	parent, err := r.counterpart(n.Parent())
	if err != nil {
		return nil, err
	}
	if parent == r.damaged {
		return schema.Append(parent, src)
	}
	for x := n.Prev(); x != nil; x = x.Prev() {
		if partner := r.Partner[x]; partner.Attached() {
			return schema.Insert(partner.Parent(), src, partner)
		}
	}
	return schema.Insert(parent, src, nil)
}

// counterpart returns the element of damaged that stands for n, and makes it if n is only a wrapper.
func (r *restorer) counterpart(n *syntax.Node) (*syntax.Node, error) {
	if partner := r.Partner[n]; partner.Attached() {
		return partner, nil
	}
	rule := schema.RuleOf(n)
	if !rule.Silent && !rule.Container && !firmware.IsSysinfo(n) {
		return nil, errNoPlace
	}
	parent, err := r.counterpart(n.Parent())
	if err != nil {
		return nil, err
	}
	made := parent.Find(n.Name())
	if made == nil || !rule.Merged {
		shell, err := syntax.Template(n.Name(), schema.WellKnown.Prefix(n.Name().Space), slices.Collect(n.Attrs())...)
		if err != nil {
			return nil, err
		}
		if made, err = r.insert(n, shell); err != nil {
			return nil, err
		}
	}
	r.Partner[n] = made
	return made, nil
}
