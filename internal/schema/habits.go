package schema

import (
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Habits knows what libvirt does by itself to one domain between define and dump.
type Habits struct {
	*Reader
	running bool // the dump is of a running domain
}

// HabitsFor returns the habits that explain a dump of the declared domain.
func HabitsFor(declared, dump *syntax.Node, v Version) *Habits {
	id := dump.Get("id")
	h := &Habits{ReaderOf(declared, v), id != "" && id != "-1"}
	h.machine = MachineOf(dump, v)
	return h
}

func (h *Habits) adds(s setting) bool {
	if RuleOf(s.node).Opaque {
		return false
	}
	return added().find(&h.facts, s, nil) != nil ||
		h.running && addedAtStart().find(&h.facts, s, nil) != nil || h.mirrors(s.node)
}

// AddsValue reports whether libvirt may have put this attribute (or text, if attr is "") on n.
func (h *Habits) AddsValue(n *syntax.Node, attr, value string) bool {
	return h.adds(valueAt(n, attr, value))
}

// AddsElement reports whether libvirt may have added the element n, whatever is in it.
func (h *Habits) AddsElement(n *syntax.Node) bool { return h.adds(elementAt(n)) }

// Adds reports whether libvirt may have added the element n with all that is in it.
func (h *Habits) Adds(n *syntax.Node) bool { return h.AddsElement(n) && h.addsContent(n) }

// AddsValues reports whether libvirt may have added all attributes and the text of n.
func (h *Habits) AddsValues(n *syntax.Node) bool { return allValues(n, h.AddsValue) }

// addsContent reports whether libvirt may have added all that is in n.
func (h *Habits) addsContent(n *syntax.Node) bool { return h.AddsValues(n) && allChildren(n, h.Adds) }

// GovernsValue reports whether an attribute (or the text) of n follows from what is
// declared, so that any value but the one that libvirt derives is drift.
func (h *Habits) GovernsValue(n *syntax.Node, attr, value string) bool {
	return governed().find(&h.facts, valueAt(n, attr, value), nil) != nil
}

// GovernsElement is GovernsValue for the element n.
func (h *Habits) GovernsElement(n *syntax.Node) bool {
	return governed().find(&h.facts, elementAt(n), nil) != nil
}

// mirrors reports whether n is part of a serial port that libvirt copies from a console, or the reverse.
func (h *Habits) mirrors(n *syntax.Node) bool {
	for ; n != nil && !IsDevice(n); n = n.Parent() {
		if n.Is("target") && n.Parent().Is("serial") {
			return false // the console does not show it
		}
	}
	if !n.Is("serial") && !n.Is("console") || n.Parent().Child(n.Tag()) != n || !h.holds(condition{path: "$implied", values: []string{n.Tag()}}, n) {
		return false
	}
	if n.Is("serial") {
		return h.declared.Child("devices").Child("serial") == nil
	}
	return n.Child("target").Get("type") == "serial"
}

func allValues(n *syntax.Node, test func(n *syntax.Node, attr, value string) bool) bool {
	for a := range n.Attrs() {
		if a.Name.Space != "" || !test(n, a.Name.Local, a.Value) {
			return false
		}
	}
	return !n.HasText() || test(n, "", n.Text())
}

func allChildren(n *syntax.Node, test func(*syntax.Node) bool) bool {
	for child := range n.Children() {
		if !test(child) {
			return false
		}
	}
	return true
}

// OmitsValue reports whether libvirt leaves an attribute (or the text) of declared out of its
// dumps. dumped is the element's counterpart in the dump, or nil.
func (h *Habits) OmitsValue(declared, dumped *syntax.Node, attr, value string) bool {
	s := valueAt(declared, attr, value)
	return value == "" || declared.Is("os") && attr == "firmware" && h.choseFirmware(dumped) || omitted().find(&h.facts, s, nil) != nil ||
		h.discards(s, RuleOf(declared).Content().Attr(attr), dumped) != nil
}

// choseFirmware reports whether the <os> of a running domain has the files for the declared
// kind of firmware in the place of that kind. Before 9.2, libvirt chooses them at each start.
func (h *Habits) choseFirmware(dumped *syntax.Node) bool {
	loader := dumped.Child("loader")
	return h.running && loader.HasText() && (loader.Get("type") == "pflash") == (h.declared.Child("os").Get("firmware") == "efi")
}

// ChosenFirmware returns the elements of a running domain that libvirt added when it chose the firmware which a definition asks for.
func ChosenFirmware(running, definition *syntax.Node) (chosen []*syntax.Node) {
	os := running.Child("os")
	if definition.Child("os").Get("firmware") == "" || os.Get("firmware") != "" || !HabitsFor(definition, running, 0).choseFirmware(os) {
		return nil
	}
	for _, n := range []*syntax.Node{os.Child("loader"), os.Child("nvram"), running.Child("features").Child("smm")} {
		if n == nil {
			continue
		}
		if stated := definition.Child(n.Parent().Tag()).Child(n.Tag()); stated == nil || !n.Is("smm") && (!stated.HasText() || stated.Text() == n.Text()) {
			chosen = append(chosen, n)
		}
	}
	return chosen
}

// Omits reports whether libvirt leaves the element n out of its dumps. dumpedParent is the
// counterpart of n's parent, or nil.
func (h *Habits) Omits(n, dumpedParent *syntax.Node) bool {
	rule := RuleOf(n)
	switch {
	case rule.Foreign():
		return dropsFromMetadata(n)
	case n.Is("firmware") && h.choseFirmware(dumpedParent) && dumpedParent.Get("firmware") == "":
		return true
	case h.discards(elementAt(n), rule.Term, dumpedParent) != nil, omitted().find(&h.facts, elementAt(n), nil) != nil:
		return true
	case speaksWhenEmpty(n) && !h.loses(n):
		return false
	}
	return allValues(n, func(n *syntax.Node, attr, value string) bool { return h.OmitsValue(n, nil, attr, value) }) &&
		allChildren(n, func(child *syntax.Node) bool { return h.Omits(child, nil) })
}

// speaksWhenEmpty reports whether an element would mean something with nothing in it.
func speaksWhenEmpty(n *syntax.Node) bool {
	switch rule := RuleOf(n); {
	case rule.Term == nil || len(rule.Content().Terms) == 0:
		return !rule.Container
	case IsDevice(n):
		return !n.Is("redirfilter") && !n.Is("emulator")
	}
	return flags().find(nil, elementAt(n), nil) != nil
}

// SaysNone reports whether n declares, by being empty, that there is no such thing: a backing chain ends at <backingStore/>.
func SaysNone(n *syntax.Node) bool { return n.Is("backingStore") && n.First() == nil && !n.HasAttrs() }

// loses reports whether n says nothing to this libvirt but what is too new for it.
func (h *Habits) loses(n *syntax.Node) bool {
	return n.HasAttrs() && allValues(n, func(n *syntax.Node, attr, _ string) bool {
		t := RuleOf(n).Content().Attr(attr)
		return t != nil && h.version.lacks(t.After)
	})
}

// dropsFromMetadata reports whether n is a child of <metadata> that libvirt drops: it
// keeps the first of each namespace, and none without one.
func dropsFromMetadata(n *syntax.Node) bool {
	if !RuleOf(n.Parent()).Container {
		return false
	}
	space := n.Name().Space
	for earlier := n.Prev(); earlier != nil && space != ""; earlier = earlier.Prev() {
		if earlier.Name().Space == space {
			return true
		}
	}
	return space == ""
}

// Respells reports whether libvirt turns the attribute (or text) of declared into that of dumped.
func (h *Habits) Respells(declared, dumped *syntax.Node, attr string) bool {
	from, to := valueAt(declared, attr, declared.Get(attr)), valueAt(dumped, attr, dumped.Get(attr))
	if attr == "" {
		from.value, to.value = declared.Text(), dumped.Text()
	}
	if amount, d := rounded(from); d != nil {
		return amount == to.canonical()
	}
	if (from.value == "" || isZero(from.value) && h.OmitsValue(declared, dumped, attr, from.value)) && h.adds(to) {
		return true // to libvirt it is not given
	}
	if size := RuleOf(declared).Size; size != nil && attr == size.Attr {
		return h.resizes(declared, dumped)
	}
	if attr != "" && syntax.BreaksToSpaces(from.value) == to.value {
		return true
	}
	if replaced().find(&h.facts, from, &to) != nil || h.running && replacedAtStart().find(&h.facts, from, &to) != nil {
		return true
	}
	if row := discarded().find(&h.facts, from, &to); row != nil && (row.becomes != nil || h.adds(to)) {
		return true
	}
	return h.rewrites(from, to)
}

// rewrites holds the respellings that take a computation.
func (h *Habits) rewrites(from, to setting) bool {
	declared := from.node
	switch declared.Tag() + "@" + from.attr {
	case "type@machine":
		return resolvesTo(from.value, to.value)
	case "address@bus", "address@slot", "address@function":
		return declared.Get("type") == "pci" && IsDevice(declared.Parent()) && !statesPlace(declared)
	case "entry@":
		return declared.Get("name") == "uuid" && UUID.canonical(from.value) == UUID.canonical(to.value)
	case "usbdev@version":
		return strings.TrimLeft(from.value, "0")+"0" == strings.TrimLeft(to.value, "0") // 9.4 is 9.40
	case "cell@cpus":
		// The vCPUs that no cell has go to the first.
		return declared.Parent().Child("cell") == declared && withUnassignedCPUs(declared) == to.canonical()
	case "interface@type":
		// A running domain shows how the network connects it, beside the network's name.
		return h.running && from.value == "network" && to.node.Child("source").Get("network") != ""
	}
	return false
}

// defaultAudio returns the type of <audio> that libvirt gives a domain without one, or "" if it adds none.
// The last display with a say decides (qemuDomainDefSuggestDefaultAudioBackend).
func defaultAudio(domain *syntax.Node) string {
	kind, displays := "", 0
	for device := range DevicesOf(domain) {
		if !device.Is("graphics") {
			continue
		}
		displays++
		if backend, decides := map[string]string{"vnc": "none", "spice": "spice", "sdl": ""}[device.Get("type")]; decides {
			kind = backend
		}
	}
	if displays == 0 {
		return "none"
	}
	return kind
}
