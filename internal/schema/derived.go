package schema

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Part is an element or, with IsValue, one of its attributes or (as "") its text.
type Part struct {
	Node    *syntax.Node
	IsValue bool
	Attr    string
}

func (p Part) setting() setting {
	if p.IsValue && p.Attr == "" {
		return valueAt(p.Node, "", p.Node.Text())
	}
	return setting{p.Node, p.IsValue, p.Attr, p.Node.Get(p.Attr)}
}

func (p Part) kept() bool {
	if p.IsValue {
		return Kept(p.Node, p.Attr) || p.Node.Is("source") && KeptElement(p.Node)
	}
	return KeptElement(p.Node)
}

// Derived watches what libvirt has worked out in a live domain, while that is edited.
//
// Left in place, such a value would bring the old setting back, or make libvirt refuse the new.
// It is stale in two cases. libvirt would have added it before the edit and would not now, like the
// spice audio of a domain that has turned to VNC: the rows of added tell that. Or its source has
// changed, and libvirt would choose again, like the addresses on a new machine: see derivations.
type Derived struct {
	live, desired *syntax.Node
	version       Version
	explained     []Part // undeclared, and added by libvirt
	sources       []source
	nvram         *syntax.Node // if it is undeclared and in use; it goes only with its firmware
}

// source is one derivation at one element.
type source struct {
	*derivation
	at      *syntax.Node
	state   string
	derived []Part
}

// WatchDerived begins to watch. previous may be nil. undeclared picks the parts that may go.
func WatchDerived(live, desired, previous *syntax.Node, v Version, undeclared func(Part) bool) *Derived {
	d := &Derived{live: live, desired: desired, version: v}
	if nvram := NVRAMOf(live); nvram != nil && UsesNVRAM(live) && undeclared(Part{Node: nvram}) {
		d.nvram = nvram
	}
	was := HabitsFor(desired, live, v)
	if previous != nil {
		was = HabitsFor(previous, live, v)
	}
	// Without the previous domain, the live one shows best what was declared.
	asLive := HabitsFor(live, live, v)
	mayBeAdded := func(p Part) bool { return was.addsPart(p) || previous == nil && asLive.addsPart(p) }
	for n := range live.Walk() {
		if RuleOf(n).Opaque || n.Name().Space != "" {
			continue
		}
		for _, p := range partsOf(n) {
			if undeclared(p) && was.addsPart(p) && !p.kept() {
				d.explained = append(d.explained, p)
			}
		}
		for i := range derivations {
			if row := &derivations[i]; endsWith(n, strings.Split(row.at, "/")) {
				d.sources = append(d.sources,
					source{row, n, was.state(n, row.sources), was.derivedParts(n, row, undeclared, mayBeAdded)})
			}
		}
	}
	return d
}

// Outdated reports whether n follows from values of its parent that another version of that
// parent does not have, as a disk's backing chain does from its image.
func Outdated(n, otherParent *syntax.Node) bool {
	h := Habits{Reader: new(Reader)} // the sources ask nothing of the domain
	return slices.ContainsFunc(derivations, func(row derivation) bool {
		return row.always && slices.ContainsFunc(strings.Fields(row.derived), n.Is) && endsWith(n.Parent(), strings.Split(row.at, "/")) &&
			h.state(n.Parent(), row.sources) != h.state(otherParent, row.sources)
	})
}

// partsOf returns an element and its values.
func partsOf(n *syntax.Node) []Part {
	parts := []Part{{Node: n}}
	for a := range n.Attrs() {
		if a.Name.Space == "" && a.Name != Unit {
			parts = append(parts, Part{n, true, a.Name.Local})
		}
	}
	if n.HasText() {
		parts = append(parts, Part{n, true, ""})
	}
	return parts
}

func (h *Habits) addsPart(p Part) bool {
	if p.IsValue {
		return h.adds(p.setting())
	}
	return p.Node.Parent() != nil && h.Adds(p.Node)
}

// state is equal while the sources of a derivation are.
func (h *Habits) state(n *syntax.Node, sources string) string {
	var state strings.Builder
	for _, path := range strings.Fields(sources) {
		if path == "$bus" {
			state.WriteString(busOf(n))
			continue
		}
		h.each(path, n, func(s setting) {
			state.WriteString(path + "=")
			if s.node == nil || s.attr != "" || path == "." {
				state.WriteString(s.value)
				return
			}
			for inner := range s.node.Walk() {
				for _, p := range partsOf(inner)[1:] {
					state.WriteString(inner.Tag() + p.Attr + p.setting().canonical() + "\x00")
				}
			}
		})
	}
	return state.String()
}

// each visits what PATH or PATH?CONDITION selects.
func (h *Habits) each(path string, n *syntax.Node, visit func(setting)) {
	path, selector, _ := strings.Cut(path, "?")
	h.exists(path, n, func(s setting) bool {
		if selector == "" || h.holds(parseCondition(selector), s.node) {
			visit(s)
		}
		return false
	})
}

func (h *Habits) derivedParts(n *syntax.Node, row *derivation, undeclared, added func(Part) bool) (parts []Part) {
	for _, path := range strings.Fields(row.derived) {
		h.each(path, n, func(s setting) {
			candidates := []Part{{s.node, true, s.attr}}
			if s.attr == "" && !strings.HasSuffix(path, ".") {
				candidates = nil
				for inner := range s.node.Walk() {
					candidates = append(candidates, partsOf(inner)...)
					if inner == s.node && undeclared(candidates[0]) {
						candidates = candidates[:1]
						break
					}
				}
			}
			parts = append(parts, slices.DeleteFunc(candidates,
				func(p Part) bool { return !undeclared(p) || p.kept() || !row.always && !added(p) })...)
		})
	}
	return parts
}

// Stale returns the parts that must go, now that the live domain has been edited.
// Their removal may make more stale, so call it until it returns nil.
func (d *Derived) Stale() (stale []Part) {
	now := HabitsFor(d.desired, d.live, d.version)
	// Another writer's device still needs its controller.
	now.implied = append(now.implied, slices.DeleteFunc(ReaderOf(d.live, d.version).implied,
		func(kind string) bool { return kind == "serial" || kind == "console" })...)
	present := func(p Part) bool {
		_, has := p.Node.Lookup(syntax.Plain(p.Attr))
		return p.Node.Attached() && (!p.IsValue || has || p.Attr == "" && p.Node.HasText())
	}
	for i, s := range d.sources {
		if s.at.Attached() && s.derived != nil && now.state(s.at, s.sources) != s.state {
			stale, d.sources[i].derived = append(stale, s.derived...), nil
		}
	}
	d.explained = slices.DeleteFunc(d.explained, func(p Part) bool {
		// An element goes for its own sake or for its values'. Its children answer for themselves.
		unexplained := present(p) && (!now.adds(p.setting()) || !p.IsValue && !now.AddsValues(p.Node))
		if unexplained {
			stale = append(stale, p)
		}
		return unexplained
	})
	if d.nvram != nil && !UsesNVRAM(d.live) {
		stale, d.nvram = append(stale, Part{Node: d.nvram}), nil
	}
	stale = slices.DeleteFunc(stale, func(p Part) bool { return !present(p) })
	if len(stale) == 0 {
		return nil
	}
	return stale
}
