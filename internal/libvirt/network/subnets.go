package network

import (
	"net"
	"net/netip"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// subnetOf returns the subnet that an <ip> states. It is not valid if the element gives no size, or cannot be read.
func subnetOf(ip *syntax.Node) netip.Prefix {
	address, _ := libvirt.ParseIP(ip.Get("address"))
	bits, _ := libvirt.Decimal.Number(ip.Get("prefix"))
	if mask, ok := libvirt.ParseIP(ip.Get("netmask")); ok {
		ones, _ := net.IPMask(mask.AsSlice()).Size()
		bits = uint64(ones)
	}
	if bits == 0 || bits > uint64(address.BitLen()) {
		return netip.Prefix{}
	}
	return netip.PrefixFrom(address, int(bits)).Masked()
}

// SameSubnet reports whether two <ip> elements, which may be nil, give the host one address in one subnet.
func SameSubnet(a, b *syntax.Node) bool {
	return libvirt.IP.Canonical(a.Get("address")) == libvirt.IP.Canonical(b.Get("address")) && subnetOf(a) == subnetOf(b)
}

func hasLongPrefix(_, ip *syntax.Node) bool {
	address, ok := libvirt.ParseIP(ip.Get("address"))
	bits, _ := libvirt.Decimal.Number(ip.Get("prefix"))
	return ok && bits > uint64(address.BitLen())
}

func hasOtherFamily(_, ip *syntax.Node) bool {
	address, ok := libvirt.ParseIP(ip.Get("address"))
	return ok && address.Is6() != (ip.Get("family") == "ipv6")
}

// addressRange is a DHCP range with its subnet. The checks of it follow virSocketAddrGetRange.
type addressRange struct {
	start, end netip.Addr
	subnet     netip.Prefix
}

// rangeOf reads a <range>, and reports whether both its ends are addresses.
func rangeOf(n *syntax.Node) (addressRange, bool) {
	start, hasStart := libvirt.ParseIP(n.Get("start"))
	end, hasEnd := libvirt.ParseIP(n.Get("end"))
	return addressRange{start, end, subnetOf(n.Parent().Parent())}, hasStart && hasEnd
}

func leavesSubnet(_, n *syntax.Node) bool {
	r, ok := rangeOf(n)
	return ok && r.subnet.IsValid() && (!r.subnet.Contains(r.start) || !r.subnet.Contains(r.end))
}

func isReversed(_, n *syntax.Node) bool {
	r, ok := rangeOf(n)
	return ok && r.end.Less(r.start)
}

// takesReservedAddress reports whether an IPv4 range starts at its subnet's first address, or ends at the last.
func takesReservedAddress(_, n *syntax.Node) bool {
	r, ok := rangeOf(n)
	return ok && r.start.Is4() && r.subnet.Contains(r.end) && (r.start == r.subnet.Addr() || !r.subnet.Contains(r.end.Next()))
}

// isSecondDHCP reports whether an earlier <ip> of the same family hands out addresses too.
func isSecondDHCP(_, dhcp *syntax.Node) bool {
	handsOut := func(ip *syntax.Node) bool {
		return ip.Is("ip") && (ip.Child("dhcp").Child("range") != nil || ip.Child("dhcp").Child("host") != nil) &&
			(ip.Get("family") == "ipv6") == (dhcp.Parent().Get("family") == "ipv6")
	}
	earlier := dhcp.Parent().Prev()
	for earlier != nil && !handsOut(earlier) {
		earlier = earlier.Prev()
	}
	return earlier != nil && handsOut(dhcp.Parent())
}
