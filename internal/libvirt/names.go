package libvirt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

const schemas = "http://libvirt.org/schemas/"

// QEMUSpace is the one URI under which libvirt reads qemu elements.
const QEMUSpace = schemas + "domain/qemu/1.0"

// Drivers lists the prefixes that libvirt writes for its drivers' namespaces.
var Drivers = []string{"qemu", "lxc", "bhyve", "xen", "vmware", "dnsmasq", "fs", "rbd"}

// WellKnown binds each of Drivers to its namespace.
var WellKnown = func() (scope *syntax.Scope) {
	documents := map[string]string{"dnsmasq": "network", "fs": "storagepool", "rbd": "storagepool"}
	for _, prefix := range slices.Backward(Drivers) {
		scope = scope.Bind(prefix, schemas+cmp.Or(documents[prefix], "domain")+"/"+prefix+"/1.0")
	}
	return scope
}()

// QEMU returns the name local in the qemu namespace.
func QEMU(local string) syntax.Name { return syntax.Name{Space: QEMUSpace, Local: local} }

// Names that the planners ask for.
var (
	Devices  = syntax.Plain("devices")
	Address  = syntax.Plain("address")
	Metadata = syntax.Plain("metadata")
	UUIDName = syntax.Plain("uuid")
	Unit     = syntax.Plain("unit")
	Arg      = QEMU("arg")
)

// ParseName reads "disk", "qemu:arg" or "{uri}local".
func ParseName(text string) (syntax.Name, error) {
	if rest, ok := strings.CutPrefix(text, "{"); ok {
		if end := strings.LastIndexByte(rest, '}'); end >= 0 {
			return syntax.Name{Space: rest[:end], Local: rest[end+1:]}, nil
		}
	}
	prefix, local := syntax.SplitTag(text)
	switch uri := WellKnown.URI(prefix); {
	case text == "xmlns":
		return syntax.Name{Space: syntax.XMLNSSpace}, nil
	case prefix == "xmlns":
		return syntax.Name{Space: syntax.XMLNSSpace, Local: local}, nil
	case prefix == "" || uri != "":
		return syntax.Name{Space: uri, Local: local}, nil
	}
	return syntax.Name{}, fmt.Errorf("%q is not one of libvirt's prefixes (%s); write the name as {uri}local",
		prefix, strings.Join(Drivers, ", "))
}

// FormatName is the inverse of ParseName.
func FormatName(name syntax.Name) string {
	if name.Space == "" {
		if prefix, _ := syntax.SplitTag(name.Local); prefix == "" {
			return name.Local
		}
	} else if prefix := WellKnown.Prefix(name.Space); prefix != "" {
		return prefix + ":" + name.Local
	}
	return "{" + name.Space + "}" + name.Local
}

// MeantForQEMU reports whether a name outside the qemu namespace looks as if its
// author wanted it there: it has the unbound prefix qemu, or a near miss of the URI.
func MeantForQEMU(name syntax.Name) bool {
	if name.Space == "" {
		prefix, _ := syntax.SplitTag(name.Local)
		return prefix == "qemu"
	}
	return NearlyMeans(name.Space, "qemu")
}

// NearlyMeans reports whether a URI is a near miss of the namespace of one of Drivers.
func NearlyMeans(uri, driver string) bool {
	folded := strings.ToLower(strings.TrimSpace(uri))
	return uri != WellKnown.URI(driver) &&
		(folded == driver || strings.Contains(folded, "libvirt.org") && strings.Contains(folded, "/"+driver))
}

// PolicySpace is the namespace of the attributes by which a file says how it is to be applied, and
// PolicyPrefix the prefix that domkeep writes for it.
const (
	PolicySpace  = "https://github.com/domkeep/domkeep/policy"
	PolicyPrefix = "dk"
)

// RecordSpace is the namespace of the element in <metadata> in which sync records what it declared.
const RecordSpace = "https://github.com/domkeep/domkeep/sync"

// LiveNoteSpace is the namespace of the element in which sync notes the declared devices of a running domain.
const LiveNoteSpace = RecordSpace + "/live"

// RecordIn returns sync's record in a document, or nil.
func RecordIn(root *syntax.Node) *syntax.Node {
	for n := range root.Find(Metadata).Children() {
		if n.Name().Space == RecordSpace {
			return n
		}
	}
	return nil
}
