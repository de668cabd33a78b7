package desired

import (
	"cmp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// derived watches what libvirt has worked out in a live domain, while that domain is edited.
//
// Left in place, such a value would bring the old setting back, or make libvirt refuse the new one.
// It is stale in two cases. Either libvirt would have added it before the edit and would not now, like
// the spice audio of a domain that has turned to VNC. Or its source has changed and libvirt would
// choose again, like the addresses on a new machine; a [libvirt.Derivation] says so.
type derived struct {
	live, desired *syntax.Node
	version       libvirt.Version
	explained     []libvirt.Setting // These are undeclared, and libvirt added them.
	sources       []watchedSource
	nvram         *syntax.Node // It is set if the NVRAM is undeclared and in use, and so goes only with its firmware.
}

// watchedSource is one derivation at one element.
type watchedSource struct {
	derivation *libvirt.Derivation
	at         *syntax.Node
	was        string
	values     []libvirt.Setting
}

// watchDerived begins to watch. previous may be nil. undeclared picks the settings that may go.
func watchDerived(live, desired, previous *syntax.Node, v libvirt.Version,
	undeclared func(libvirt.Setting) bool) *derived {
	d := &derived{live: live, desired: desired, version: v}
	if nvram := domain.NVRAMOf(live); nvram != nil && domain.UsesNVRAM(live) && undeclared(libvirt.ElementAt(nvram)) {
		d.nvram = nvram
	}
	was := libvirt.DefaultsFor(cmp.Or(previous, desired), live, v)
	asLive := libvirt.DefaultsFor(live, live, v) // Without the previous domain, the live one shows best what was declared.
	for n := range live.Walk() {
		if libvirt.RuleOf(n).Opaque || n.Name().Space != "" {
			continue
		}
		for _, s := range libvirt.SettingsOf(n) {
			if undeclared(s) && was.Explains(s) && !isOwn(s) {
				d.explained = append(d.explained, s)
			}
		}
		for _, derivation := range was.DerivationsAt(n) {
			values := slices.DeleteFunc(derivedSettings(was.Reader, derivation, n, undeclared), func(s libvirt.Setting) bool {
				return !undeclared(s) || isOwn(s) ||
					!derivation.Always && !was.Explains(s) && (previous != nil || !asLive.Explains(s))
			})
			d.sources = append(d.sources, watchedSource{derivation, n, was.Sources(derivation, n), values})
		}
	}
	return d
}

func isOwn(s libvirt.Setting) bool {
	if s.IsValue {
		return domain.IsOwn(s.Node, s.Attr) || s.Node.Is("source") && domain.HoldsOwn(s.Node)
	}
	return domain.HoldsOwn(s.Node)
}

// derivedSettings returns what a derivation at n names. For a declared element it returns all that is in the element.
func derivedSettings(r *libvirt.Reader, derivation *libvirt.Derivation, n *syntax.Node,
	undeclared func(libvirt.Setting) bool) (found []libvirt.Setting) {
	for _, path := range strings.Fields(derivation.Values) {
		for _, s := range r.Select(path, n) {
			if s.IsValue || undeclared(s) {
				found = append(found, s)
				continue
			}
			for inner := range s.Node.Walk() {
				found = append(found, libvirt.SettingsOf(inner)...)
			}
		}
	}
	return found
}

// stale returns the settings that must go, now that the live domain has been edited.
// Their removal may make more of them stale, so call it until it returns none.
func (d *derived) stale() (stale []libvirt.Setting) {
	now := domain.DefaultsAmongOthers(d.desired, d.live, d.version)
	for i, source := range d.sources {
		if source.at.Attached() && len(source.values) > 0 && now.Sources(source.derivation, source.at) != source.was {
			stale, d.sources[i].values = append(stale, source.values...), nil
		}
	}
	d.explained = slices.DeleteFunc(d.explained, func(s libvirt.Setting) bool {
		if s.IsValue {
			s = libvirt.ValueOf(s.Node, s.Attr)
		}
		// An element goes for its own sake or for that of its values. Its children answer for themselves.
		unexplained := isPresent(s) && (!now.Adds(s) || !s.IsValue && !now.AddsValues(s.Node))
		if unexplained {
			stale = append(stale, s)
		}
		return unexplained
	})
	if d.nvram != nil && !domain.UsesNVRAM(d.live) {
		stale, d.nvram = append(stale, libvirt.ElementAt(d.nvram)), nil
	}
	return slices.DeleteFunc(stale, func(s libvirt.Setting) bool { return !isPresent(s) })
}

func isPresent(s libvirt.Setting) bool {
	_, has := s.Node.Lookup(syntax.Plain(s.Attr))
	return s.Node.Attached() && (!s.IsValue || has || s.Attr == "" && s.Node.HasText())
}
