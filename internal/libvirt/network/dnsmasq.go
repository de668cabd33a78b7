package network

import (
	"cmp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// DHCPHosts returns the hosts to which a network's subnets give a fixed address.
func DHCPHosts(root *syntax.Node) (hosts []*syntax.Node) {
	for ip := range root.Named(syntax.Plain("ip")) {
		hosts = slices.AppendSeq(hosts, ip.Child("dhcp").Named(syntax.Plain("host")))
	}
	return hosts
}

// ClientOf returns the MAC or the DUID of the machine that a DHCP host is for, or "".
func ClientOf(host *syntax.Node) string {
	return libvirt.MAC.Canonical(cmp.Or(host.Get("mac"), host.Get("id")))
}

// HostKey is the ip or the name of a DHCP host. One machine may have one name in both families.
type HostKey struct {
	value  string
	isIPv6 bool
}

// KeyOf returns the key that an attribute gives a DHCP host.
func KeyOf(attr string, host *syntax.Node) HostKey {
	return HostKey{libvirt.ValueOf(host, attr).Canonical(), host.Parent().Parent().Get("family") == "ipv6"}
}

// HostsBy groups the DHCP hosts of a network that have an attribute. libvirt defines two with one
// address or name, and dnsmasq then gives that to only one.
func HostsBy(attr string, root *syntax.Node) map[HostKey][]*syntax.Node {
	hosts := map[HostKey][]*syntax.Node{}
	for _, host := range DHCPHosts(root) {
		if key := KeyOf(attr, host); host.Get(attr) != "" {
			hosts[key] = append(hosts[key], host)
		}
	}
	return hosts
}

// IsOutsideSubnet reports whether the address of a DHCP host lies outside the subnet that its <ip> states.
func IsOutsideSubnet(host *syntax.Node) bool {
	address, ok := libvirt.ParseIP(host.Get("ip"))
	subnet := subnetOf(host.Parent().Parent())
	return ok && subnet.IsValid() && !subnet.Contains(address)
}

// SingleKeywords are those of dnsmasq 2.90 that stop it if its configuration has them twice.
var SingleKeywords = strings.Fields(`add-cpe-id add-subnet auth-server auth-soa auth-ttl cache-size connmark-allowlist-enable
	dhcp-alternate-port dhcp-lease-max dhcp-leasefile dhcp-reply-delay dhcp-script dhcp-scriptuser dhcp-ttl dns-forward-max
	dnssec-limits dnssec-timestamp dumpfile dumpmask edns-packet-max enable-dbus enable-ubus fast-dns-retry group local-service
	local-ttl log-async max-cache-ttl max-port max-tcp-connections max-ttl min-cache-ttl min-port mx-target neg-ttl pid-file
	port port-limit query-port servers-file tftp-max tftp-mtu umbrella use-stale-cache user`)

// Options returns a network's <dnsmasq:option> elements.
func Options(root *syntax.Node) (options []*syntax.Node) {
	space := libvirt.WellKnown.URI("dnsmasq")
	for block := range root.Named(syntax.Name{Space: space, Local: "options"}) {
		options = slices.AppendSeq(options, block.Named(syntax.Name{Space: space, Local: "option"}))
	}
	return options
}
