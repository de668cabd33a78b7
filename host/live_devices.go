package host

import (
	"cmp"
	"context"
	"encoding/xml"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/plan/hotplug"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/secret"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/reconcile"
)

// deviceSet names devices in a way that holds both in a definition and in its running domain.
//
// A device that only the running domain has may be one whose declaration was taken away, or one that another
// writer has plugged in. The definition's record has forgotten the first kind. So the running domain keeps a note
// of its declared devices in its own metadata, which ends when the VM stops.
type deviceSet map[string]bool

// note is the element that holds a deviceSet.
type note struct {
	XMLName xml.Name `xml:"declared"`
	Devices []string `xml:"device"`
}

// identityOf includes a disk's image, so that another writer's disk under an old name of ours is not taken for ours.
func identityOf(device *syntax.Node) string {
	if !domain.IsDevice(device) {
		return "metadata " + device.Name().Space
	}
	name := cmp.Or(match.Name(match.Of(device, match.Meaning)), domain.AddressOf(device))
	if domain.HoldsData(device) {
		name += " " + secret.MaskURLs(domain.ImageOf(device).Place)
	}
	return device.Tag() + " " + name
}

// removablesOf returns the devices of a domain, and each application's metadata, which is owned in the same way.
func removablesOf(dom *syntax.Node) []*syntax.Node {
	metadata := slices.DeleteFunc(slices.Collect(dom.Find(libvirt.Metadata).Children()), func(n *syntax.Node) bool {
		return n == libvirt.RecordIn(dom) || n == domain.LiveNoteIn(dom)
	})
	return slices.AppendSeq(metadata, domain.Devices(dom))
}

func (s deviceSet) has(device *syntax.Node) bool { return s[identityOf(device)] }

// declaredIn returns the devices of a domain, which may be nil, that its record binds to a declaration.
func declaredIn(dom *syntax.Node) deviceSet {
	set := deviceSet{}
	// A damaged record is reported by the sync of the definition, and here it only means that nothing is unplugged.
	history, _ := record.Read(dom, desired.Job{Desired: dom})
	for _, declaration := range append(history.Others, history.Own) {
		metadata := declaration.Domain.Find(libvirt.Metadata).Children()
		for _, device := range slices.AppendSeq(declaration.DevicesIn(dom), metadata) {
			set[identityOf(device)] = true
		}
	}
	return set
}

// addNoted adds the devices in a running domain's note or, if it has none, those that were declared when it started.
func (s deviceSet) addNoted(running *syntax.Node) {
	element := domain.LiveNoteIn(running)
	if element == nil {
		maps.Copy(s, declaredIn(running))
	}
	for device := range element.Children() {
		s[device.Text()] = true
	}
}

// noteOurs writes the note of a running domain, unless it would tell nothing new.
func (l *liveRun) noteOurs(ctx context.Context, running *domainxml.Document) error {
	if l.kind != KindDomain {
		return nil // An active network has no metadata that libvirt 9.0 could change.
	}
	declared, noted, present := declaredIn(tree.Root(l.vm.definition)), deviceSet{}, deviceSet{}
	noted.addNoted(tree.Root(running))
	for _, device := range removablesOf(tree.Root(running)) {
		if name := identityOf(device); declared[name] || noted[name] || l.ours[name] {
			present[name] = true
		}
	}
	if maps.Equal(present, noted) {
		return nil
	}
	text, err := xml.Marshal(note{Devices: slices.Sorted(maps.Keys(present))})
	if err != nil {
		return err
	}
	step := reconcile.Step{Call: reconcile.SetMetadata, XML: string(text), Prefix: record.Prefix,
		Namespace: libvirt.LiveNoteSpace}
	return l.hotplug(ctx, l.vm.VM, step)
}

// othersEntries returns the entries of an active network that are not to be deleted. Ours are those that the
// definition has or had before this write and, for a sync, those that were declared when the network was started.
func (l *liveRun) othersEntries(active *syntax.Node) match.Selection {
	known := []*syntax.Node{l.before, tree.Root(l.vm.definition)}
	if l.followsFile {
		history, _ := record.Read(active, desired.Job{Desired: active}) // Without a record, nothing more is deleted.
		for _, declaration := range append(history.Others, history.Own) {
			known = append(known, declaration.Domain)
		}
	}
	ours, others := map[[2]string]bool{}, match.Selection{}
	identity := func(n *syntax.Node) [2]string {
		return [2]string{n.Parent().Tag() + "/" + n.Tag(), cmp.Or(match.Name(match.Of(n, match.Meaning)), n.Get("service"))}
	}
	for _, root := range known {
		for n := range root.Walk() {
			ours[identity(n)] = true
		}
	}
	for n := range active.Walk() {
		if !l.Prune && hotplug.EntryAround(n) == n && !ours[identity(n)] {
			others.Add(match.Part{Node: n})
		}
	}
	return others
}
