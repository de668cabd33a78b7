package domain

import (
	"encoding/hex"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Some values are a VM's own. Nothing could bring them back, so they stay though nobody declares them.

// IsOwn reports whether an attribute of n, or its text if attr is "", stays even when its declaration is retracted.
func IsOwn(n *syntax.Node, attr string) bool {
	switch {
	case isNICsMAC(n):
		return attr == "address"
	case isNVRAM(n):
		return libvirt.MatchesAny("|path|type", attr) || attr == "format" && n.Get(attr) != "raw"
	}
	return false
}

// HoldsOwn reports whether n holds a value that is the VM's own, or is the VM's own as a whole.
func HoldsOwn(n *syntax.Node) bool {
	return isNICsMAC(n) && n.Get("address") != "" || isNVRAM(n) && ImageOf(n).Place != "" ||
		n.Is("source") && isNVRAM(n.Parent())
}

func isNICsMAC(n *syntax.Node) bool { return n.Is("mac") && n.Parent().Is("interface") }

func isNVRAM(n *syntax.Node) bool { return (n.Is("nvram") || n.Is("varstore")) && n.Parent().Is("os") }

// The attributes of a display that guard it.
var (
	Passwd        = syntax.Plain("passwd")
	PasswdValidTo = syntax.Plain("passwdValidTo")
)

// MaxVNCPassword is the most bytes that libvirt takes for one.
const MaxVNCPassword = 8

// GuardsDisplay reports whether an attribute of n is a display's password or its expiry. Pruning spares those.
func GuardsDisplay(n *syntax.Node, attr syntax.Name) bool {
	return n.Is("graphics") && (attr == Passwd || attr == PasswdValidTo)
}

// TakesPassword reports whether a device is a display that can have a password.
func TakesPassword(device *syntax.Node) bool {
	return device.Is("graphics") && libvirt.MatchesAny("vnc|spice|rdp", device.Get("type"))
}

// HasPassword reports whether a device is a display that has one. With an empty one, libvirt lets nobody in.
func HasPassword(device *syntax.Node) bool {
	_, has := device.Lookup(Passwd)
	return has && device.Is("graphics")
}

// MACOf returns a NIC's MAC in one spelling, or "" if libvirt is to invent one.
func MACOf(nic *syntax.Node) string {
	if mac := libvirt.MAC.Canonical(nic.Child("mac").Get("address")); mac != "00:00:00:00:00:00" {
		return mac
	}
	return ""
}

// UUIDOf returns a domain's UUID, and whether it states one that libvirt can read.
func UUIDOf(domain *syntax.Node) (uuid [16]byte, stated bool) {
	digits := strings.Join(strings.Fields(strings.ReplaceAll(domain.Find(libvirt.UUIDName).Text(), "-", "")), "")
	decoded, err := hex.DecodeString(digits)
	copy(uuid[:], decoded)
	return uuid, err == nil && len(decoded) == len(uuid)
}

// HiddenInDumps reports whether libvirt dumps an attribute of n only with --security-info.
func HiddenInDumps(n *syntax.Node, attr string) bool { return n.Is("graphics") && attr == "passwd" }

// Required reports whether no domain can do without an attribute of n or, if attr is "", without n.
func Required(n *syntax.Node, attr string) bool {
	switch parent := n.Parent(); {
	case parent == nil:
		return attr == "type"
	case attr != "":
		return false
	case parent.Parent() == nil:
		return n.Is("name") || n.Is("uuid") || n.Is("memory")
	default:
		return n.Is("type") && parent.Is("os") && parent.Parent().Parent() == nil
	}
}

// OtherVM returns "name" or "uuid" if that shows the live domain to be another VM than the desired
// one, and else "". It is the same VM if the previous domain, which may be nil, had its name.
func OtherVM(live, desired, previous *syntax.Node) string {
	for _, name := range []string{"name", "uuid"} {
		value := func(domain *syntax.Node) string {
			if n := domain.Child(name); n.HasText() {
				return libvirt.ValueAt(n, "", n.Text()).Canonical()
			}
			return ""
		}
		if is, want := value(live), value(desired); is != "" && want != "" && is != want && value(previous) != is {
			return name
		}
	}
	return ""
}
