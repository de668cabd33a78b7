package lint

import (
	"github.com/domkeep/domkeep/internal/libvirt/network"
)

// dhcpHosts finds the fixed addresses that libvirt takes, and that dnsmasq does not hand out.
func (in *inspector) dhcpHosts() {
	hosts := network.HostsByAddress(in.root)
	for _, host := range network.DHCPHosts(in.root) {
		address := network.AddressOf(host)
		switch {
		case network.IsOutsideSubnet(host):
			in.reportAttr("dhcp-address", host, "ip", "dnsmasq does not hand out "+address.String()+", which is outside the subnet",
				"correct it, or the address and size of the <ip>")
		case address.IsValid() && hosts[address][0] != host:
			in.reportAttr("dhcp-address", host, "ip", "dnsmasq gives "+address.String()+" to only one of the hosts that have it",
				"give each its own")
		}
	}
}
