// Package record keeps in a domain's <metadata> what each owner declared there last, and which live
// device each declared one became. So a removal sticks, and takes nothing of another writer's.
//
// The record is stored data, and docs/hosts.md gives its format. Any read-only client can read it, so
// it has a mark in the place of each value that may be secret; withheld.go finds those values again.
package record

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/kinds"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/plan/normal"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Forget is the remedy for a record that cannot be used.
const Forget = "remove the record with virsh metadata VM " + libvirt.RecordSpace +
	" --remove --config, or from a network with virsh net-edit, and it is adopted afresh"

// content is version 2 of the record. Version 1 is the Domain of one entry without an owner.
type content struct {
	Owners []entry `json:"owners"`
}

type entry struct {
	Owner    string `json:"owner"`
	Adopting bool   `json:"adopting,omitempty"`
	// Autostart is the dk:autostart that was declared.
	Autostart string `json:"autostart,omitempty"`
	Domain    string `json:"domain"`
	// Devices has a binding for each device of Domain, in order.
	Devices []desired.Binding `json:"devices,omitempty"`
	// Withheld holds positions by the number of a withheld value in Domain, counted from 0.
	Withheld map[int]position `json:"withheld,omitempty"`
}

// History is what a record says, with the withheld values found again.
type History struct {
	// Text is the record as Text would give it, or "" if the VM has none.
	Text string
	// Own is the declaration of the owner who asked, and Document holds its domain. Without one, both domains are nil.
	Own      desired.Declaration
	Document *domainxml.Document
	Others   []desired.Declaration
	// Withheld are the parts of Own that the record does not hold. They have the values that the VM has now.
	Withheld match.Selection
	// Undecided are the live elements whose values may be another owner's.
	Undecided []*syntax.Node
	// Doubt is set if it is unclear which live value is one that this owner no longer declares.
	Doubt error
}

// Read returns the history that a VM's definition holds for the owner of a job.
// A record that came with a clone or a new name is another VM's, and counts as none.
func Read(live *syntax.Node, job desired.Job) (History, error) {
	owner, wanted := job.Previous.Owner, job.Desired
	h := History{Own: desired.Declaration{Owner: owner}}
	text, stored, err := load(live)
	if err != nil {
		return h, err
	}
	var all []*recalled
	for _, e := range stored.Owners {
		r, err := parse(e)
		if err != nil {
			return h, damaged(err)
		}
		if r.Domain.Child("name").Text() != live.Child("name").Text() {
			return h, nil
		}
		all = append(all, r)
	}
	h.Text = text
	own, all, err := ownAmong(all, job)
	if err != nil {
		return h, err
	}
	if own != nil {
		h.Withheld = withheldIn(own.Domain)
	}
	if h.Undecided, h.Doubt, err = recall(own, all, live, wanted); err != nil {
		return h, err
	}
	if own != nil {
		h.Own, h.Document = own.Declaration, own.document
		h.Own.Owner = owner
		for n := range own.Domain.Find(libvirt.Metadata).Children() {
			h.Withheld.Add(match.Part{Node: n})
		}
	}
	for _, other := range all {
		h.Others = append(h.Others, other.Declaration)
	}
	return h, nil
}

// Owners returns the owners that a definition's record names, and none if that cannot be read.
func Owners(live *syntax.Node) (owners []string) {
	_, stored, _ := load(live)
	for _, e := range stored.Owners {
		owners = append(owners, e.Owner)
	}
	return owners
}

// recalled is an entry that has been parsed.
type recalled struct {
	desired.Declaration
	stored   entry
	document *domainxml.Document
}

func parse(e entry) (*recalled, error) {
	document, err := domainxml.ParseAny([]byte(e.Domain))
	if err = cmp.Or(err, kinds.Need(tree.Root(document))); err != nil {
		return nil, err
	}
	root := tree.Root(document)
	r := &recalled{desired.Declaration{Owner: e.Owner, Domain: root, Adopting: e.Adopting, Autostart: e.Autostart,
		Bindings: map[*syntax.Node]desired.Binding{}}, e, document}
	for i, device := range slices.Collect(domain.Devices(root)) {
		if i < len(e.Devices) && e.Devices[i] != (desired.Binding{}) {
			r.Bindings[device] = e.Devices[i]
		}
	}
	// Version 1 recorded the domain as it was written.
	return r, normal.Run(root)
}

// ownAmong picks an owner's entry, which may be nil, from the others. A new owner inherits one in two cases.
// A file that has just been given its dk:owner takes over the entry without one, if it still declares all of
// that. A file that is the same as that of an owner who is not in this run has been renamed, and
// starts from a copy of that entry. A file that is all of its VM, as pull writes one, displaces an entry
// without an owner that it does not inherit, and so adopts the VM afresh.
func ownAmong(all []*recalled, job desired.Job) (own *recalled, others []*recalled, _ error) {
	take := func(i int) (*recalled, []*recalled, error) {
		return all[i], slices.Delete(slices.Clone(all), i, i+1), nil
	}
	if i := slices.IndexFunc(all, func(r *recalled) bool { return r.Owner == job.Previous.Owner }); i >= 0 {
		return take(i)
	}
	if len(all) == 0 {
		return nil, nil, nil
	}
	text, err := withhold(job.Desired)
	if err != nil {
		return nil, nil, err
	}
	masked, err := parse(entry{Domain: text})
	if err != nil {
		return nil, nil, err
	}
	for i, r := range all {
		if r.Owner == "" {
			if plan, err := (desired.Job{Desired: r.Domain}).Plan(masked.Domain); err == nil && len(plan.Changes) == 0 {
				return take(i)
			}
		} else if r.stored.Domain == text && job.Peers[r.Owner] == nil {
			own, err = parse(r.stored)
			return own, all, err
		}
	}
	return nil, slices.DeleteFunc(all, func(r *recalled) bool { return r.Owner == "" && job.Whole }), nil
}

// Text returns the record of the declarations for a VM whose definition is live. It is the same however
// they are spelled. An owner who declares no more than the VM's name is left out, unless there is no other.
func Text(declarations []desired.Declaration, live *syntax.Node) (string, error) {
	var stored content
	positions := positionsIn(live, declarations)
	for i, d := range declarations {
		if len(declarations) > 1 && d.Domain.First() == d.Domain.Last() && i == 0 {
			continue
		}
		dom, err := withhold(d.Domain)
		if err != nil {
			return "", err
		}
		e := entry{Owner: d.Owner, Adopting: d.Adopting, Autostart: d.Autostart, Domain: dom, Withheld: positions[i]}
		for device := range domain.Devices(d.Domain) {
			e.Devices = append(e.Devices, d.Bindings[device])
		}
		stored.Owners = append(stored.Owners, e)
	}
	slices.SortFunc(stored.Owners, func(a, b entry) int { return cmp.Compare(a.Owner, b.Owner) })
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(stored)
	return text.String(), err
}

// withhold returns a declared domain in one spelling, with marks for its secrets.
func withhold(declared *syntax.Node) (string, error) {
	var text strings.Builder
	encoder := xml.NewEncoder(&text)
	err := errors.Join(encode(encoder, declared), encoder.Close())
	return text.String(), err
}

func encode(encoder *xml.Encoder, n *syntax.Node) error {
	start := xml.StartElement{Name: xml.Name(n.Name())}
	switch {
	case n.Parent() == nil:
		start.Name.Local = libvirt.KindOf(n).Name
	case libvirt.RuleOf(n).Foreign(): // An application's element is owned whole, so its name is all that the record needs.
		return errors.Join(encoder.EncodeToken(start), encoder.EncodeToken(start.End()))
	}
	for _, a := range sortedAttrs(n) {
		start.Attr = append(start.Attr, xml.Attr{Name: xml.Name(a.Name), Value: patternOf(n, a.Name.Local, a.Value)})
	}
	err := encoder.EncodeToken(start)
	if n.HasText() {
		err = cmp.Or(err, encoder.EncodeToken(xml.CharData(patternOf(n, "", n.Text()))))
	}
	for child := range n.Children() {
		err = cmp.Or(err, encode(encoder, child))
	}
	return cmp.Or(err, encoder.EncodeToken(start.End()))
}

func sortedAttrs(n *syntax.Node) []syntax.Attr {
	return slices.SortedFunc(n.Attrs(), func(a, b syntax.Attr) int {
		return cmp.Or(cmp.Compare(a.Name.Local, b.Name.Local), cmp.Compare(a.Name.Space, b.Name.Space))
	})
}

func damaged(cause error) error {
	return fmt.Errorf("sync's record is damaged (%w), so it is unknown what was declared before; %s", cause, Forget)
}
