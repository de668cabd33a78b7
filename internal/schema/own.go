package schema

import (
	"encoding/hex"
	"iter"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Some values are a VM's own. Nothing could bring them back, so they stay though nobody declares them.

// Kept reports whether an attribute of n, or its text if attr is "", stays even when its declaration is retracted.
func Kept(n *syntax.Node, attr string) bool {
	switch {
	case n.Is("mac"):
		return attr == "address"
	case isNVRAM(n):
		return MatchesAny("|path|type", attr) || attr == "format" && n.Get(attr) != "raw"
	}
	return false
}

// KeptElement reports whether n holds a Kept value, or is kept whole.
func KeptElement(n *syntax.Node) bool {
	return n.Is("mac") && n.Get("address") != "" || isNVRAM(n) && ImageOf(n).Place != "" || n.Is("source") && isNVRAM(n.Parent())
}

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
	return device.Is("graphics") && MatchesAny("vnc|spice|rdp", device.Get("type"))
}

// HasPassword reports whether a device is a display that has one. With an empty one, libvirt lets nobody in.
func HasPassword(device *syntax.Node) bool {
	_, has := device.Lookup(Passwd)
	return has && device.Is("graphics")
}

// MACOf returns a NIC's MAC in one spelling, or "" if libvirt is to invent one.
func MACOf(nic *syntax.Node) string {
	if mac := MAC.canonical(nic.Child("mac").Get("address")); mac != "00:00:00:00:00:00" {
		return mac
	}
	return ""
}

// DevicesOf yields the children of all the <devices> of a domain, which may be nil.
func DevicesOf(domain *syntax.Node) iter.Seq[*syntax.Node] {
	return func(yield func(*syntax.Node) bool) {
		for devices := range domain.Named(Devices) {
			for device := range devices.Children() {
				if !yield(device) {
					return
				}
			}
		}
	}
}

// UUIDOf returns a domain's UUID, and whether it states one that libvirt can read.
func UUIDOf(domain *syntax.Node) (uuid [16]byte, stated bool) {
	digits := strings.Join(strings.Fields(strings.ReplaceAll(domain.Find(UUIDName).Text(), "-", "")), "")
	decoded, err := hex.DecodeString(digits)
	copy(uuid[:], decoded)
	return uuid, err == nil && len(decoded) == len(uuid)
}
