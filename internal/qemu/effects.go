package qemu

import (
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Void says why content has no effect. The zero value says that it has.
type Void struct {
	Why string // for a person; it holds no value that may be secret
	// Overridden says that a later copy of the content would be in effect.
	Overridden bool
	// Missing is an element that the content needs, in a domain that still had it.
	Missing *syntax.Node
}

const needsACPI = "without ACPI a Linux guest cannot see it"

// Remedy returns the element of the original whose return would give the content its effect back, or nil.
func (v Void) Remedy(original *syntax.Node) *syntax.Node {
	if v.Why == needsACPI {
		return original.Child("features").Child("acpi")
	}
	if domain.UserAlias(v.Missing) != "" {
		return v.Missing.Child("alias")
	}
	return nil
}

// Content is one thing that a domain tells QEMU: an option, a fw_cfg entry, a variable,
// a capability, an overridden property or the deprecation behaviour.
type Content struct {
	Nodes []*syntax.Node
	Entry *Found // if it is one
	Void  Void
	Needs []string // ids

	text string // equal for content that says the same
}

// Node returns the content's last element.
func (c *Content) Node() *syntax.Node { return c.Nodes[len(c.Nodes)-1] }

// Effect tells what works of all that a domain tells QEMU.
type Effect struct {
	Items []*Content
	// Defined holds the elements by the ids that they give to things in QEMU.
	Defined map[string]*syntax.Node

	byNode map[*syntax.Node]*Content
	byText map[string]*Content // the last
}

// HasContent reports whether the domain has a block in the qemu namespace.
func HasContent(root *syntax.Node) bool {
	for n := range root.Children() {
		if n.Name().Space == libvirt.QEMUSpace {
			return true
		}
	}
	return false
}

// Effects works out the Effect of a domain.
func Effects(root *syntax.Node) *Effect {
	e := &Effect{Defined: map[string]*syntax.Node{}, byNode: map[*syntax.Node]*Content{}, byText: map[string]*Content{}}
	options := Options(root)
	e.options(root, options)
	e.entries(root, options)
	e.lastWins(Elements(root, "commandline", "env"), "variable")
	e.capabilities(root)
	e.overrides(root)
	if n := root.Find(libvirt.QEMU("deprecation")); n != nil {
		e.add("deprecation "+n.Get("behavior"), n)
	}
	needy, underQEMU := false, domain.UnderQEMU(root)
	for _, c := range e.Items {
		needy = needy || c.Needs != nil
		if !underQEMU {
			c.Void = Void{Why: "the domain is not one of QEMU's"}
		}
	}
	if needy {
		for id, n := range domain.Aliases(root) {
			e.Defined[id] = n
		}
	}
	return e
}

// Like returns the content that says what c, of another domain, says: the last
// that does or, for a fw_cfg entry that has moved, the one at partner. It may be nil.
func (e *Effect) Like(c *Content, partner *syntax.Node) *Content {
	if moved := e.byNode[partner]; c.Entry != nil && moved != nil && moved.Entry != nil &&
		moved.Entry.Payload() == c.Entry.Payload() {
		return moved
	}
	return e.byText[c.text]
}

func (e *Effect) add(text string, nodes ...*syntax.Node) *Content {
	c := &Content{Nodes: nodes, text: text}
	e.Items, e.byNode[c.Node()], e.byText[text] = append(e.Items, c), c, c
	return c
}

func (e *Effect) options(root *syntax.Node, options []Option) {
	effect, count, machine := InEffect(options), map[string]int{}, domain.MachineOf(root, 0)
	for _, o := range options {
		if identity, repeat := o.Repeat(); repeat == Fatal {
			count[identity]++
		}
	}
	for _, o := range options {
		if _, isEntry := EntryOf(o); isEntry {
			continue
		}
		c := e.add(o.Text(), o.Nodes...)
		c.Needs = o.References()
		identity, repeat := o.Repeat()
		if _, id, named := strings.Cut(identity, " "); repeat == Fatal && named {
			e.Defined[id] = o.Last()
			for item := range Items(o.Value, "driver") {
				if value, set := effect["-set "+o.Name()[1:]+"."+id+"."+item.Key]; set && value != item.Value && !o.IsJSON() {
					c.Void = Void{Why: "a -set overrides its " + item.Key}
				}
			}
		}
		for key, value := range InEffect([]Option{o}) {
			if effect[key] != value {
				flag, _, _ := strings.Cut(key, " ")
				c.Void = Void{Why: "a later " + flag + " overrides it", Overridden: true}
			}
		}
		driver, _, _ := strings.Cut(strings.TrimPrefix(identity, "-global "), ".")
		if board := domain.BoardOf(driver); board != "" && board != machine && machine != domain.OtherMachine {
			c.Void = Void{Why: "this machine has no " + driver}
		}
		if count[identity] > 1 {
			c.Void = Void{Why: "another " + o.Name() + " is for the same thing, so QEMU fails at start"}
		}
	}
}

func (e *Effect) entries(root *syntax.Node, options []Option) {
	all := Entries(root, options)
	count, configs := map[string]int{}, map[string]bool{}
	for _, f := range all {
		count[f.Name]++
		if f.IsIgnition() && f.Source != Disk {
			configs[f.Payload()] = true
		}
	}
	room, noDevice, noACPI := EntryCapacity(root, options), NoFwCfg(root), LacksACPI(root)
	for i := range all {
		f := &all[i]
		c := e.add("entry "+f.Name+"\x00"+f.Payload(), f.Nodes...)
		c.Entry = f
		switch {
		case f.Source == Disk:
			continue
		case f.Fault != nil || f.Mangled() != nil:
			c.Void.Why = "it is malformed"
		case noDevice:
			c.Void.Why = "this machine has no fw_cfg device"
		case count[f.Name] > 1:
			c.Void.Why = "another entry has its name, so QEMU fails at start"
		case f.IsIgnition() && len(configs) > 1:
			c.Void.Why = "there is another Ignition config, and which one Flatcar reads is left to chance"
		case room > 0 && len(all) > room:
			c.Void.Why = fmt.Sprintf("QEMU aborts at start with more than %d entries", room)
		case f.ForGuest() && noACPI:
			c.Void.Why = needsACPI
		}
	}
}

// lastWins adds variables or properties, of which the last with a name is in effect.
func (e *Effect) lastWins(nodes []*syntax.Node, kind string) (added []*Content) {
	name := func(n *syntax.Node) string { return kind + n.Parent().Parent().Get("alias") + " " + n.Get("name") }
	text := func(n *syntax.Node) string { return name(n) + "\x00" + n.Get("type") + "\x00" + n.Get("value") }
	last := map[string]string{}
	for _, n := range nodes {
		last[name(n)] = text(n)
	}
	for _, n := range nodes {
		c := e.add(text(n), n)
		added = append(added, c)
		if last[name(n)] != c.text {
			c.Void = Void{Why: "a later " + kind + " of that name overrides it", Overridden: true}
		}
	}
	return added
}

// capabilities follows libvirt, which adds first and deletes afterwards, whatever the order.
func (e *Effect) capabilities(root *syntax.Node) {
	for _, n := range Elements(root, "capabilities", "del") {
		e.add("del "+n.Get("capability"), n)
	}
	for _, n := range Elements(root, "capabilities", "add") {
		if c := e.add("add "+n.Get("capability"), n); e.byText["del "+n.Get("capability")] != nil {
			c.Void.Why = "the same capability is also deleted"
		}
	}
}

func (e *Effect) overrides(root *syntax.Node) {
	var properties []*syntax.Node
	for _, device := range Elements(root, "override", "device") {
		for frontend := range device.Named(libvirt.QEMU("frontend")) {
			for n := range frontend.Named(libvirt.QEMU("property")) {
				properties = append(properties, n)
			}
		}
	}
	for _, c := range e.lastWins(properties, "property") {
		c.Needs = []string{c.Node().Parent().Parent().Get("alias")}
	}
}

// LastRival returns the element behind which a copy of an argument, variable or property would be in effect.
func LastRival(n *syntax.Node) (last *syntax.Node) {
	alias := n.Parent().Parent().Get("alias")
	for block := range n.Root().Children() {
		for other := range block.Walk() {
			if block.Name().Space == libvirt.QEMUSpace && other.Name() == n.Name() &&
				other.Parent().Parent().Get("alias") == alias {
				last = other
			}
		}
	}
	return last
}
