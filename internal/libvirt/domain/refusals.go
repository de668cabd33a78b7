package domain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Faults holds reasons for which libvirt does not take a domain as it is written, each with
// the first element that has it.
type Faults map[*libvirt.Cause]*syntax.Node

var (
	notUnique    = because("another device has the same", "give each its own")
	addressTaken = because("another device has its address", "give each its own")
	imageTaken   = because("two disks would write to one image", "give each its own")
	wrongType    = because("it belongs to another type", "correct the type, or remove it")
)

// Refusals returns what libvirt refuses in a domain.
func Refusals(domain *syntax.Node, v libvirt.Version) Faults {
	found, r, taken := Faults{}, libvirt.ReaderOf(domain, v), map[string]bool{}
	note := func(n *syntax.Node, cause *libvirt.Cause) {
		if cause != nil && found[cause] == nil {
			found[cause] = n
		}
	}
	claim := func(n *syntax.Node, key string, cause *libvirt.Cause) {
		if taken[key] {
			note(n, cause)
		}
		taken[key] = true
	}
	for n := range domain.Walk() {
		if libvirt.RuleOf(n).Opaque || !FactsHold(domain) {
			continue
		}
		// A console may be the twin of a serial port, and share its address.
		if IsDevice(n) && !n.Is("console") && AddressOf(n) != "" {
			claim(n, AddressOf(n), addressTaken)
		}
		for _, s := range libvirt.SettingsOf(n) {
			note(n, r.Refuses(s).Cause)
			if r.IsUnique(s) {
				claim(n, n.Tag()+"@"+s.Value, notUnique)
			}
		}
	}
	return found
}

// AllFaults returns the Refusals of any libvirt, the values that belong to another type than
// their element has, and what libvirt defines but QEMU does not start: an image that two disks lock.
func AllFaults(domain *syntax.Node) Faults {
	found, locked := Refusals(domain, 0), map[string]bool{}
	for n := range domain.Walk() {
		if FactsHold(domain) && slices.ContainsFunc(libvirt.ValuesOf(n), libvirt.IsInapplicable) {
			found[wrongType] = n
		}
	}
	for n := range domain.Child("devices").Children() {
		image := writtenImage(n)
		if locked[image] {
			found[imageTaken] = n
		}
		locked[image] = image != ""
	}
	return found
}

// writtenImage returns the path that a disk needs to itself, and "" for any other element.
func writtenImage(n *syntax.Node) string {
	if !Writable(n) || n.Child("shareable") != nil {
		return ""
	}
	return cmp.Or(n.Child("source").Get("file"), n.Child("source").Get("dev"))
}

// Beyond removes the faults that any of the others has too, and returns f.
func (f Faults) Beyond(others ...Faults) Faults {
	for _, other := range others {
		maps.DeleteFunc(f, func(cause *libvirt.Cause, _ *syntax.Node) bool { return other[cause] != nil })
	}
	return f
}
