package schema

import (
	"slices"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Habits knows what libvirt does by itself to one domain between define and dump.
type Habits struct {
	running bool            // the dump is of a running domain
	needs   map[string]bool // kinds of device that the declared ones imply
}

// HabitsFor returns the habits that explain a dump of the declared domain.
func HabitsFor(declared, dump *syntax.Node) *Habits {
	id := dump.Get("id")
	h := &Habits{running: id != "" && id != "-1", needs: map[string]bool{}}
	for devices := range declared.Named(syntax.Plain("devices")) {
		for n := range devices.Children() {
			h.needs[implies(n)] = true
			h.needs["hub"] = h.needs["hub"] || n.Get("bus") == "usb" || n.Get("type") == "usb" && !n.Is("controller") || n.Child("target").Get("bus") == "usb"
		}
	}
	return h
}

// implies returns the kind of device that libvirt adds for n, or "".
func implies(n *syntax.Node) string {
	switch kind := n.Child("target").Get("type"); n.Tag() {
	case "disk":
		return DiskBus(n)
	case "hostdev":
		return n.Get("type")
	case "smartcard":
		return "ccid"
	case "graphics":
		return "video"
	case "serial":
		return "console"
	case "channel", "console":
		if kind == "virtio" {
			return "virtio-serial"
		}
		if n.Is("console") {
			return "serial"
		}
	}
	return ""
}

// patterns is a set of parent/name and parent/name@attr, each with the values
// that it covers, or none for all. The parent may be *, and @ alone is the text.
type patterns map[string][]string

// lazyPatterns defers the parsing: only reconciling needs these tables, and every importer would pay at start.
func lazyPatterns(text string) func() patterns {
	return sync.OnceValue(func() patterns { return parsePatterns(text) })
}

func parsePatterns(text string) patterns {
	p := patterns{}
	for _, field := range strings.Fields(text) {
		key, values, limited := strings.Cut(field, "=")
		places, attrs, hasAttrs := strings.Cut(key, "@")
		for _, place := range strings.Split(places, ",") {
			for _, attr := range strings.Split(attrs, ",") {
				if key = place; hasAttrs {
					key += "@" + attr
				}
				if limited {
					p[key] = append(p[key], strings.Split(values, "|")...)
				} else {
					p[key] = nil
				}
			}
		}
	}
	return p
}

func (p patterns) has(n *syntax.Node, suffix, value string) bool {
	if n.Name().Space != "" {
		return false
	}
	for _, parent := range [...]string{n.Parent().Tag(), "*"} {
		if values, ok := p[parent+"/"+n.Tag()+suffix]; ok && (values == nil || slices.Contains(values, value)) {
			return true
		}
	}
	return false
}

func (h *Habits) added(n *syntax.Node, suffix, value string) bool {
	return (added().has(n, suffix, value) || h.running && addedAtStart().has(n, suffix, value)) && !RuleOf(n).Foreign()
}

// AddsValue reports whether libvirt may have put this attribute (or text, if attr is "") on n.
func (h *Habits) AddsValue(n *syntax.Node, attr, value string) bool {
	switch {
	case n.Is("alias"):
		return !strings.HasPrefix(value, "ua-") && !RuleOf(n).Foreign()
	case n.Is("currentMemory") && attr == "":
		return bytesOf(n) == bytesOf(n.Parent().Child("memory"))
	}
	return h.added(n, "@"+attr, value) || h.mirrors(n)
}

// mirrors reports whether n is part of a serial port that libvirt copies from a console, or the reverse.
func (h *Habits) mirrors(n *syntax.Node) bool {
	for n != nil && !IsDevice(n) {
		n = n.Parent()
	}
	if !n.Is("serial") && !n.Is("console") || !h.needs[n.Tag()] || n.Parent().Child(n.Tag()) != n {
		return false
	}
	return n.Is("serial") || n.Child("target").Get("type") == "serial"
}

// AddsShell reports whether libvirt may have added the element n, whatever is in it.
func (h *Habits) AddsShell(n *syntax.Node) bool {
	if !IsDevice(n) {
		return h.added(n, "", "") || h.mirrors(n) || n.Is("readonly") && n.Parent().Get("device") == "cdrom"
	}
	switch kind := n.Get("type"); n.Tag() {
	case "controller":
		return kind == "pci" || h.needs[kind] && kind != "usb" || n.Get("index") == "0" && slices.Contains([]string{"usb", "sata", "ide", "xenbus"}, kind)
	case "input":
		return n.Get("bus") == "ps2" || n.Get("bus") == "xen" || h.needs["video"] && n.Get("bus") == "usb" && kind != "tablet"
	case "video":
		return h.needs["video"] && n.Parent().Child("video") == n
	case "hub":
		return h.needs["hub"]
	case "watchdog":
		return n.Get("model") == "itco"
	case "panic":
		return n.Get("model") == "s390" || n.Get("model") == "pseries"
	}
	return h.added(n, "", "") || h.mirrors(n)
}

// Adds reports whether libvirt may have added the element n with all that is in it.
func (h *Habits) Adds(n *syntax.Node) bool {
	return h.AddsShell(n) && (IsDevice(n) || h.AddsContent(n))
}

// AddsContent reports whether libvirt may have added all that is in n.
func (h *Habits) AddsContent(n *syntax.Node) bool {
	return wholly(n, h.AddsValue, h.Adds)
}

func wholly(n *syntax.Node, value func(n *syntax.Node, attr, value string) bool, element func(*syntax.Node) bool) bool {
	for a := range n.Attrs() {
		if a.Name.Space != "" || !value(n, a.Name.Local, a.Value) {
			return false
		}
	}
	for c := range n.Children() {
		if !element(c) {
			return false
		}
	}
	return !n.HasText() || value(n, "", n.Text())
}

// OmitsValue reports whether libvirt leaves this attribute (or text) of n out of its dumps.
func (h *Habits) OmitsValue(n *syntax.Node, attr, value string) bool {
	switch {
	case n.Is("alias"):
		return !strings.HasPrefix(value, "ua-")
	case n.Is("vcpu") && attr == "current":
		return Decimal.canonical(value) == Decimal.canonical(n.Text())
	case isAllotted(n, attr):
		return true
	}
	return value == "" || omitted().has(n, "@"+attr, value)
}

// Omits reports whether libvirt leaves the element n out of its dumps.
func (h *Habits) Omits(n *syntax.Node) bool {
	rule := RuleOf(n)
	if rule.Foreign() {
		return false
	}
	return (rule.Container || omitted().has(n, "", "") || isAllotted(n, "path") || isAllotted(n, "")) && wholly(n, h.OmitsValue, h.Omits)
}

// isAllotted reports whether an attribute (or the text) of n is a path or label that libvirt picks at start.
func isAllotted(n *syntax.Node, attr string) bool {
	owner := n.Parent()
	if n.Is("label") && attr == "" {
		return owner.Is("seclabel") && owner.Get("type") != "static"
	}
	return attr == "path" && n.Is("source") && (owner.Get("type") == "pty" || owner.Is("channel") && strings.Contains(n.Get("path"), "/qemu/channel/"))
}

// Respells reports whether libvirt turns the attribute (or text) of declared into that of dumped.
func (h *Habits) Respells(declared, dumped *syntax.Node, attr string) bool {
	from, to := declared.Get(attr), dumped.Get(attr)
	if attr == "" {
		from = declared.Text()
	}
	if size := RuleOf(declared).Size; size != nil && attr == size.Attr {
		return h.resizes(declared, dumped)
	}
	if attr != "" && syntax.BreaksToSpaces(from) == to {
		return true
	}
	if replaced().has(declared, "@"+attr, from) || h.running && replacedAtStart().has(declared, "@"+attr, from) || isAllotted(declared, attr) {
		return true
	}
	switch declared.Tag() + "@" + attr {
	case "type@machine":
		return resolvesTo(from, to)
	case "alias@name":
		return !strings.HasPrefix(from, "ua-")
	case "address@bus", "address@slot", "address@function":
		return declared.Get("type") == "pci" && IsDevice(declared.Parent()) && !statesPlace(declared)
	case "console@type":
		return h.mirrors(dumped)
	case "disk@type":
		return to == "file" && !declared.Child("source").HasAttrs() // an empty drive
	case "source@name":
		return declared.Get("protocol") == "iscsi" && to == from+"/0"
	case "graphics@port", "graphics@tlsPort":
		return declared.Get("autoport") == "yes"
	case "interface@type":
		// A running domain shows how the network connects it, beside the network's name.
		return h.running && from == "network" && dumped.Child("source").Get("network") != ""
	}
	return false
}

// resolvesTo reports whether machine is a version of the machine type that alias stands for.
func resolvesTo(alias, machine string) bool {
	if family, ok := map[string]string{"q35": "pc-q35", "pc": "pc-i440fx"}[alias]; ok {
		alias = family
	}
	version, ok := strings.CutPrefix(machine, alias+"-")
	return ok && !strings.Contains(version, "-")
}

// resizes reports whether libvirt works out the amount of dumped for itself.
func (h *Habits) resizes(declared, dumped *syntax.Node) bool {
	const mebibyte = kibibyte * kibibyte
	from, domain := bytesOf(declared), declared.Parent()
	switch {
	case declared.Is("memory") && domain.Child("cpu").Child("numa").Child("cell") != nil:
		return true // it is the sum of the cells and the memory devices
	case declared.Is("currentMemory") && from >= bytesOf(domain.Child("memory")):
		return bytesOf(dumped) == bytesOf(dumped.Parent().Child("memory"))
	}
	// QEMU gets whole mebibytes, and a live dump that was defined again keeps them.
	return (declared.Is("memory") || declared.Is("currentMemory") || h.running) && from != 0 && bytesOf(dumped) == (from+mebibyte-1)/mebibyte*mebibyte
}

// bytesOf returns the amount that n states, or 0.
func bytesOf(n *syntax.Node) uint64 {
	if n == nil || RuleOf(n).Size == nil {
		return 0
	}
	bytes, _ := RuleOf(n).Size.Bytes(n)
	return bytes
}
