package desired

import (
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Harm is judged on the outcome of a plan, and not on its operations. So it makes no difference
// whether a declaration, pruning or a derivation has brought it about. docs/apply.md has the table.

// hazard is a Risk with the parts of the live and the desired domain that must be left alone to avert it.
type hazard struct {
	change.Risk
	parts []match.Part
	// wantsHistory says that a previous sync would have let this change through.
	wantsHistory bool
	// movedDisk is the live disk, if that is on another image than the declared one.
	movedDisk *syntax.Node
}

// hazard gives a harm its verdict. meant says that the history shows the author to have asked for it.
// The first of the parts is the one that the report offers to force.
func (s *session) hazard(harm change.Harm, meant bool, cause, remedy string, parts []match.Part) *hazard {
	h := &hazard{Risk: change.Risk{Harm: harm, Verdict: change.Held, Cause: cause, Remedy: remedy,
		Force: locate.Path(parts[0].Node)}, parts: parts}
	if parts[0].Attr != (syntax.Name{}) {
		h.Force += "/@" + parts[0].Attr.Local
	}
	noHostOrHistory := s.Host == nil && s.Previous.Domain == nil
	if meant {
		h.Verdict = change.Meant
	} else if slices.ContainsFunc(parts, s.forces) || noHostOrHistory && harm != change.Exposure {
		h.Verdict = change.Written
	}
	return h
}

// orPull puts pull ahead of a remedy that takes the live side into the file, if that side is on a host.
func (s *session) orPull(remedy string) string {
	if s.Host == nil {
		return remedy
	}
	return "run domkeep pull, or " + remedy
}

func (s *session) clash(cause, remedy string, devices ...*syntax.Node) *hazard {
	return s.hazard(change.Clash, false, cause, remedy, wholes(devices...))
}

// forces reports whether a part is forced. To force a piece of a setting forces the setting, but not so for a device.
func (s *session) forces(part match.Part) bool {
	if s.aroundForced == nil {
		s.aroundForced = s.Forced.Around()
	}
	return s.Forced.Has(part.Node, part.Attr) ||
		part.Attr == syntax.Name{} && !domain.IsDevice(part.Node) && s.aroundForced[part.Node]
}

// holdIn adds the hazard's parts to holds. If they were there already and that has not helped, it
// adds their whole devices.
func (h *hazard) holdIn(holds match.Selection) {
	if slices.ContainsFunc(h.parts, func(part match.Part) bool { return !holds[part] }) {
		holds.Add(h.parts...)
		return
	}
	for _, part := range h.parts {
		h.parts = append(h.parts, wholes(deviceAround(part.Node))...)
	}
	holds.Add(h.parts...)
}

// wholes returns the parts for those of the elements that are not nil.
func wholes(nodes ...*syntax.Node) (parts []match.Part) {
	for _, n := range nodes {
		if n != nil {
			parts = append(parts, match.Part{Node: n})
		}
	}
	return parts
}

func partsOf(parts ...[]libvirt.Setting) (converted []match.Part) {
	for _, part := range slices.Concat(parts...) {
		converted = append(converted, partOf(part))
	}
	return converted
}

// imageParts returns what describes the image of a live disk and of its declaration, which may be nil.
func imageParts(live, desired *syntax.Node) []match.Part {
	parts := append(wholes(live.Find(sourceName)), partsOf(domain.ImageParts(live))...)
	if desired != nil {
		parts = append(parts, partsOf(domain.ImageParts(desired))...)
	}
	return parts
}

func (s *session) hazardsOf(o *outcome) (found []*hazard) {
	for live := range domain.Devices(s.live) {
		switch now := o.now(live); {
		case domain.HoldsData(live), live.Is("tpm"):
			found = append(found, s.dataLoss(live, now))
		case domain.HasPassword(live):
			found = append(found, s.exposure(live, o))
		}
	}
	found = slices.Concat(found, []*hazard{s.nvramLoss(o), s.otherStorage(o)}, s.staleImages(o), s.inventedMACs(o),
		s.takenClaims(o), s.takenLeases(o, "ip"), s.takenLeases(o, "name"),
		s.takenHosts(o), s.ownerClashes(o))
	return slices.DeleteFunc(found, func(h *hazard) bool { return h == nil })
}

// added returns the devices of an outcome that the live domain did not have.
func (s *session) added(o *outcome) (devices []*syntax.Node) {
	for device := range domain.Devices(o.root) {
		if o.origin(device).Root() == s.Desired {
			devices = append(devices, device)
		}
	}
	return devices
}

// wholesale judges an outcome that has none of the live domain's disks, nor any other.
func (s *session) wholesale(o *outcome) *hazard {
	disksOf := func(dom *syntax.Node) []*syntax.Node {
		return slices.DeleteFunc(slices.Collect(domain.Devices(dom)),
			func(n *syntax.Node) bool { return !domain.HoldsData(n) })
	}
	disks := wholes(disksOf(s.live)...)
	if s.Host == nil || len(disks) == 0 || len(disksOf(o.root)) > 0 {
		return nil
	}
	h := s.hazard(change.Wholesale, false, "the VM would be left with no disk, so this may be the wrong file",
		"declare its disks or, if another file does, give each file a dk:owner", disks)
	h.Force = "/domain/devices/disk"
	if slices.ContainsFunc(disks, func(disk match.Part) bool { return !s.forces(disk) }) {
		h.Verdict = change.Held
	}
	return h
}

// exposure judges a display with a password that has lost it, or has given way to an open display of another type.
func (s *session) exposure(live *syntax.Node, o *outcome) *hazard {
	remedy := s.orPull("write dk:passwd='keep' on the display")
	if now := o.now(live); now != nil {
		if domain.HasPassword(now) {
			return nil
		}
		return s.hazard(change.Exposure, false, "the display would lose its password", remedy,
			[]match.Part{{Node: live, Attr: domain.Passwd}, {Node: live, Attr: domain.PasswdValidTo}})
	}
	parts := wholes(live)
	for _, device := range s.added(o) {
		if domain.TakesPassword(device) && !domain.HasPassword(device) {
			parts = append(parts, match.Part{Node: o.origin(device)})
		}
	}
	if len(parts) == 1 {
		return nil
	}
	return s.hazard(change.Exposure, false, "a display with a password would give way to one without", remedy, parts)
}

// inventedMACs judges the NICs that go while others come whose MACs libvirt will invent.
func (s *session) inventedMACs(o *outcome) (found []*hazard) {
	invented := slices.DeleteFunc(s.added(o),
		func(n *syntax.Node) bool { return !n.Is("interface") || domain.MACOf(n) != "" })
	for live := range domain.Devices(s.live) {
		if len(invented) == 0 || !live.Is("interface") || domain.MACOf(live) == "" || o.now(live) != nil {
			continue
		}
		h := s.hazard(change.Identity, s.devices.previous[live] != nil || s.hasHistory(),
			"the NIC would give way to one with a new MAC",
			s.orPull("write its <mac address='"+domain.MACOf(live)+"'/> into the file"), wholes(live, o.origin(invented[0])))
		h.wantsHistory, found, invented = true, append(found, h), invented[1:]
	}
	return found
}

// hasHistory reports whether there is a previous domain, and the adoption of the VM is over.
func (s *session) hasHistory() bool { return s.Previous.Domain != nil && !s.Previous.Adopting }

// takenClaims judges the images, NVRAM files and MACs that the outcome takes from another VM, or
// from another of its own disks.
func (s *session) takenClaims(o *outcome) (found []*hazard) {
	// This holds the images that the VM's disks have, and that the desired domain does not name.
	var undeclared domain.Ledger
	had := map[domain.Claim]bool{}
	for _, claim := range domain.AllClaims(s.live) {
		had[claim] = true
	}
	for _, n := range domain.Claimants(o.root) {
		live := o.origin(n)
		if desired := s.devices.desired[live]; n.Is("disk") && live.Root() == s.live &&
			domain.ImageOf(n).Place != domain.ImageOf(desired).Place {
			undeclared.Add(locate.Label(live), domain.ClaimsOf(n))
		}
	}
	for _, n := range domain.Claimants(o.root) {
		origin := o.origin(n)
		for _, claim := range domain.ClaimsOf(n) {
			rival := ""
			if label := undeclared.Rival(locate.Label(origin), claim); label != "" &&
				!slices.Contains(domain.ClaimsOf(s.liveOnly(origin)), claim) {
				rival = "its " + label
			} else if s.Host != nil && s.Host.Rival != nil && !had[claim] && s.Host.Rival(claim) != "" {
				rival = "the VM " + syntax.Printable(s.Host.Rival(claim))
			}
			if rival != "" {
				found = append(found, s.hazard(change.Clash, false, "this "+string(claim.Kind)+" is in use by "+rival,
					"give each its own", s.claimParts(origin, claim.Kind)))
				break
			}
		}
	}
	return found
}

// liveOnly returns n if that is in the live domain, and else nil.
func (s *session) liveOnly(n *syntax.Node) *syntax.Node {
	if n.Root() != s.live {
		return nil
	}
	return n
}

// claimParts returns what makes the claim of an element of the live or the desired domain.
func (s *session) claimParts(n *syntax.Node, kind domain.ResourceKind) []match.Part {
	desired := s.devices.desired[n]
	switch {
	case kind == domain.NVRAMFile:
		return wholes(n, domain.NVRAMOf(s.Desired))
	case desired == nil:
		return wholes(n)
	case kind == domain.MACAddress:
		return wholes(n.Child("mac"), desired.Child("mac"))
	}
	parts := imageParts(n, desired)
	for _, use := range []string{"readonly", "shareable", "transient"} {
		parts = append(parts, wholes(n.Child(use), desired.Child(use))...)
	}
	return parts
}
