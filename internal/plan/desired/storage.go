package desired

import (
	"slices"

	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/pool"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// ignoresImage reports whether a disk's source, or what says which image that is, is ignored.
func (s *session) ignoresImage(disk *syntax.Node) bool {
	source := disk.Find(sourceName)
	return source != nil && slices.ContainsFunc(domain.PlaceAttrs,
		func(attr string) bool { return s.Ignored.Has(source, syntax.Plain(attr)) })
}

func (s *session) bases() map[string]string {
	if s.Host == nil || s.Host.Bases == nil {
		return nil
	}
	return s.Host.Bases()
}

// overlays reports whether a live disk writes to an overlay on the declared image, as after an external snapshot.
func (s *session) overlays(live, declared *syntax.Node) bool {
	base, chain := domain.ImageOf(declared).Place, []string{domain.ImageOf(live).Place}
	if s.OverlaysDiffer || base == "" || base == chain[0] || !domain.HoldsData(live) {
		return false
	}
	// The chain of a stopped VM's disk shows only in its snapshots.
	chain = append(chain, domain.BackingPlaces(live)...)
	for i := 0; i < len(chain) && !slices.Contains(chain, base); i++ {
		if below := s.bases()[chain[i]]; below != "" && !slices.Contains(chain, below) {
			chain = append(chain, below)
		}
	}
	return slices.Contains(chain, base)
}

// isAsLeft reports whether a disk or a TPM still has the image that its previous declaration,
// which may be nil, gave it.
// Between files nobody knows what the last apply left, so there an overlay on that image counts too.
func (s *session) isAsLeft(live, previous *syntax.Node) bool {
	return previous != nil && (domain.ImageOf(live).Place == domain.ImageOf(previous).Place ||
		s.Host == nil && s.overlays(live, previous))
}

// dataLoss judges what has become of a disk or a TPM. now is nil if it has gone.
func (s *session) dataLoss(live, now *syntax.Node) *hazard {
	previous, desired := s.devices.previous[live], s.devices.desired[live]
	if now == nil {
		return s.removal(live, previous)
	}
	is, will := domain.ImageOf(live), domain.ImageOf(now)
	if is == will || is.Place == "" || live.Is("disk") && !domain.Writable(live) && !domain.Writable(now) {
		return nil
	}
	was, wanted := domain.ImageOf(previous), domain.ImageOf(desired)
	meant := desired != nil && s.isAsLeft(live, previous) && was.Place != wanted.Place
	if is.Place == will.Place {
		meant = desired != nil && previous != nil && was.Format == is.Format && was.Format != wanted.Format
		return s.hazard(change.Data, meant, "the guest's data would be read in another format",
			s.orPull("write the format that the VM has into the file"), imageParts(live, desired))
	}
	parts := imageParts(live, desired)
	if live.Is("tpm") {
		parts = wholes(live.Child("backend"), desired.Child("backend"))
	}
	h := s.hazard(change.Data, meant, "the guest would lose what it has written to the image that it is on",
		s.orPull("write the image that the VM has into the file"), parts)
	h.movedDisk = live
	return h
}

func (s *session) removal(live, previous *syntax.Node) *hazard {
	if s.devices.displaced[live] {
		return nil // The disk has already been judged as a clash for its key.
	}
	pruned := s.Prune && s.hasHistory()
	cause := "the guest would lose the device, with its data"
	if previous != nil && !s.isAsLeft(live, previous) {
		cause = "the device is on another image than the one that was declared, and the guest would lose its data"
	}
	h := s.hazard(change.Data, pruned || s.isAsLeft(live, previous), cause, s.orPull("declare it as the VM has it"),
		wholes(live))
	h.wantsHistory = s.Prune
	return h
}

// staleImages judges the disks that come back on an image which the guest had left: someone
// has detached them since a snapshot or a block copy. Writing to it would also corrupt an overlay.
func (s *session) staleImages(o *outcome) (found []*hazard) {
	for _, disk := range s.added(o) {
		if !domain.Writable(disk) {
			continue
		}
		desired, place := o.origin(disk), domain.ImageOf(disk).Place
		previous := s.devices.previous[desired]
		left := s.Previous.Bindings[previous].Moved && domain.ImageOf(previous).Place == place
		for _, base := range s.bases() {
			left = left || base == place
		}
		if left {
			found = append(found, s.hazard(change.Data, false,
				"the guest has since written to an overlay or a copy of this image",
				"write the image that has its newest data into the file", wholes(desired)))
		}
	}
	return found
}

// nvramLoss judges what has become of the firmware's variables.
func (s *session) nvramLoss(o *outcome) *hazard {
	live, now, previous := domain.NVRAMOf(s.live), domain.NVRAMOf(o.root), s.Previous.Domain
	is, will := domain.ImageOf(live), domain.ImageOf(now)
	if is.Place == "" || is == will {
		return nil
	}
	was, wanted := domain.ImageOf(domain.NVRAMOf(previous)), domain.ImageOf(domain.NVRAMOf(s.Desired))
	// A file that libvirt named is what the last sync left, though nothing declared it.
	namedByLibvirt := was.Place == "" &&
		libvirt.DefaultsFor(s.Desired, s.live, s.Libvirt).Adds(libvirt.ValueAt(live, "", is.Place))
	isAsLeft := previous != nil && (was.Place == is.Place || namedByLibvirt)
	if now == nil {
		meant := domain.UsesNVRAM(previous) && !domain.UsesNVRAM(s.Desired) && (isAsLeft || was.Place == "")
		return s.hazard(change.Data, meant, "the guest would lose its firmware's variables",
			s.orPull("write the firmware that the VM has into the file"),
			append(wholes(live), partsOf(domain.FirmwareParts(s.live), domain.FirmwareParts(s.Desired))...))
	}
	return s.hazard(change.Data, isAsLeft && was != wanted, "the guest would get other firmware variables than its own",
		s.orPull("write the NVRAM file that the VM has into the file"), wholes(live, domain.NVRAMOf(s.Desired)))
}

// otherStorage judges a pool that would get another path or source, so that its guests would no
// longer find their disks.
func (s *session) otherStorage(o *outcome) *hazard {
	if libvirt.KindOf(s.live) != pool.Kind || pool.StorageOf(o.root) == pool.StorageOf(s.live) {
		return nil
	}
	pathOf := func(root *syntax.Node) *syntax.Node { return root.Child("target").Child("path") }
	parts := wholes(s.live.Find(sourceName), pathOf(s.live), s.Desired.Find(sourceName), pathOf(s.Desired))
	if pathOf(s.live) != nil && pathOf(o.root).Text() != pathOf(s.live).Text() {
		parts = append(wholes(pathOf(s.live)), parts...)
	}
	if s.live.Get("type") != o.root.Get("type") {
		parts = append(wholes(s.live), parts...) // The rest of the declaration may not suit the old type.
	}
	previous := s.Previous.Domain
	meant := previous != nil && pool.StorageOf(previous) != pool.StorageOf(s.Desired) &&
		pool.StorageOf(s.replay(previous, s.Previous, s.live).editCopy(match.Selection{}).root) == pool.StorageOf(s.live)
	return s.hazard(change.Data, meant, "the pool's volumes would be looked for in another place",
		s.orPull("write the path and the source that the pool has into the file"), parts)
}
