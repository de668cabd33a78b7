// Package domain holds what domkeep knows of libvirt's domains, beyond their schema.
//
// Each family of elements has a file, such as disk.go, with one [libvirt.Element] for each element. What
// takes a computation is a named function below the table. The facts come from defining and starting
// domains in real libvirt. Those marked "unmeasured" need KVM or a security driver, and follow libvirt's source.
//
// Conditions have two variables. $machine is the [Machine], and $implied has the kinds
// of device that the declared ones bring with them.
package domain

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Kind is the kind of a domain.
var Kind = &libvirt.Kind{
	Name:       "domain",
	Vocabulary: func() *vocabulary.Content { return vocabulary.Domain().Root },
	Elements: slices.Concat(generalElements, memoryElements, cpuElements, firmwareElements, featuresElements,
		securityElements, namespacesElements, diskElements, filesystemElements, controllerElements, networkElements,
		hostdevElements, chardevElements, displayElements, peripheralsElements, devicesElements),
	Variables:   map[string]func(*libvirt.Reader) []string{"$machine": machineVariable, "$implied": impliedKinds},
	Running:     isRunning,
	Unaddressed: isUnaddressed,
	Copies:      copiesTwin,
	Resolves:    resolvesFirmware,
	Resizes:     resizes,
}

// DeviceKind is the kind of a single device, as attach-device takes it.
var DeviceKind = Kind.Part("device", "devices")

// These names keep the tables short.
type (
	fact      = libvirt.Fact
	keys      = []libvirt.Key
	spellings = map[string]libvirt.Spelling
)

const always = libvirt.Always

var key, common, because = libvirt.KeyOf, libvirt.CommonKeyOf, libvirt.Because

var (
	byAlias      = libvirt.Key{Fields: libvirt.Fields("alias/@name"), Decisive: true}
	byPCIAddress = weak("address/@bus address/@slot address/@function")
)

// These two return a key with the field of [libvirt.Key] that they are named after.
func weak(paths string) libvirt.Key { return libvirt.Key{Fields: libvirt.Fields(paths), Weak: true} }
func defining(paths string) libvirt.Key {
	return libvirt.Key{Fields: libvirt.Fields(paths), Defining: true}
}

func variant(attr string, children ...string) *libvirt.Variant {
	return &libvirt.Variant{Attr: attr, Children: children}
}

// number returns the decimal value of an attribute, or 0.
func number(n *syntax.Node, attr string) uint64 {
	value, _ := libvirt.Decimal.Number(n.Get(attr))
	return value
}

// cNumber is number for an attribute that may be hexadecimal or octal.
func cNumber(n *syntax.Node, attr string) uint64 {
	value, _ := libvirt.CNumber.Number(n.Get(attr))
	return value
}

// hasChild reports whether any child of parent passes a test.
func hasChild(parent *syntax.Node, test func(*syntax.Node) bool) bool {
	return !libvirt.AllChildren(parent, func(child *syntax.Node) bool { return !test(child) })
}

// follows reports whether any earlier sibling of n passes a test.
func follows(n *syntax.Node, test func(*syntax.Node) bool) bool {
	earlier := n.Prev()
	for earlier != nil && !test(earlier) {
		earlier = earlier.Prev()
	}
	return earlier != nil
}

// isSole reports whether n has no namesake.
func isSole(_, n *syntax.Node) bool {
	return n != nil && !hasChild(n.Parent(),
		func(other *syntax.Node) bool { return other != n && other.Name() == n.Name() })
}

// spelled lists the values in and below n as name=value, sorted.
func spelled(n *syntax.Node) string {
	var values []string
	for inner := range n.Walk() {
		for _, s := range libvirt.ValuesOf(inner) {
			values = append(values, s.Attr+"="+s.Value)
		}
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}
