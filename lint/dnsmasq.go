package lint

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/network"
)

// dhcpHosts finds the fixed addresses that libvirt takes, and that dnsmasq does not hand out.
func (in *inspector) dhcpHosts() {
	hosts := network.HostsBy("ip", in.root)
	for _, host := range network.DHCPHosts(in.root) {
		what, rivals := setting(host, "ip", host.Get("ip")), hosts[network.KeyOf("ip", host)]
		switch {
		case network.IsOutsideSubnet(host):
			in.reportAttr("dhcp-address", host, "ip", "dnsmasq does not hand out "+what+", which is outside the subnet",
				"correct it, or the address and size of the <ip>")
		case rivals != nil && rivals[0] != host:
			in.reportAttr("dhcp-address", host, "ip", "dnsmasq does not hand out "+what+", which an earlier host has too",
				"give each its own")
		}
	}
}

// dnsmasqOptions finds a second option with a keyword that dnsmasq takes only once.
func (in *inspector) dnsmasqOptions() {
	seen := map[string]bool{}
	for _, option := range network.Options(in.root) {
		keyword, _, _ := strings.Cut(option.Get("value"), "=")
		keyword = strings.TrimSpace(keyword)
		if seen[keyword] && slices.Contains(network.SingleKeywords, keyword) {
			in.report("option-duplicate", option, "dnsmasq fails at start on a second "+keyword, "keep one", nil)
		}
		seen[keyword] = true
	}
}
