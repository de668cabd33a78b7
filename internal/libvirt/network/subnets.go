package network

import (
	"cmp"
	"net"
	"net/netip"
	"slices"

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

// DHCPHosts returns the hosts to which a network's subnets give a fixed address.
func DHCPHosts(root *syntax.Node) (hosts []*syntax.Node) {
	for ip := range root.Named(syntax.Plain("ip")) {
		hosts = slices.AppendSeq(hosts, ip.Child("dhcp").Named(syntax.Plain("host")))
	}
	return hosts
}

// AddressOf returns the address that a DHCP host gets. It is not valid if the host has none that libvirt can read.
func AddressOf(host *syntax.Node) netip.Addr {
	address, _ := libvirt.ParseIP(host.Get("ip"))
	return address
}

// ClientOf returns the MAC or the DUID of the machine that a DHCP host, which may be nil, is for; or "".
func ClientOf(host *syntax.Node) string {
	return libvirt.MAC.Canonical(cmp.Or(host.Get("mac"), host.Get("id")))
}

// HostsByAddress groups a network's DHCP hosts. libvirt defines two with one address, and dnsmasq then serves only one.
func HostsByAddress(root *syntax.Node) map[netip.Addr][]*syntax.Node {
	hosts := map[netip.Addr][]*syntax.Node{}
	for _, host := range DHCPHosts(root) {
		if address := AddressOf(host); address.IsValid() {
			hosts[address] = append(hosts[address], host)
		}
	}
	return hosts
}

// IsOutsideSubnet reports whether the address of a DHCP host lies outside the subnet that its <ip> states.
func IsOutsideSubnet(host *syntax.Node) bool {
	subnet := subnetOf(host.Parent().Parent())
	return subnet.IsValid() && AddressOf(host).IsValid() && !subnet.Contains(AddressOf(host))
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
