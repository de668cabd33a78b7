package host

import (
	"errors"
	"fmt"

	"github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/reconcile"
)

func (g goLibvirt) Networks() Binding { return goNetworks(g) }

type goNetworks struct{ rpc *libvirt.Libvirt }

func networkHandle(n VM) libvirt.Network { return libvirt.Network{Name: n.Name, UUID: n.UUID} }

func (goNetworks) translated(err error) error { return translatedFor(libvirt.ErrNoNetwork, err) }

func (g goNetworks) Version() (uint64, error)       { return goLibvirt(g).Version() }
func (g goNetworks) Lookup(name string) (VM, error) { return lookedUp(g, name) }

func (g goNetworks) List() ([]VM, error) {
	return listed(func(flags libvirt.ConnectListAllNetworksFlags) (all []VM, _ error) {
		networks, _, err := g.rpc.ConnectListAllNetworks(1, flags)
		for _, n := range networks {
			all = append(all, VM{Name: n.Name, UUID: n.UUID})
		}
		return all, err
	}, 0, libvirt.ConnectListNetworksActive, libvirt.ConnectListNetworksTransient)
}

func (g goNetworks) Dump(n VM, state State, _ bool) (string, error) {
	flags := map[State]libvirt.NetworkXMLFlags{Inactive: libvirt.NetworkXMLInactive}[state]
	xml, err := g.rpc.NetworkGetXMLDesc(networkHandle(n), uint32(flags))
	return xml, g.translated(err)
}

func (g goNetworks) Define(xml string) error {
	_, err := g.rpc.NetworkDefineXML(xml)
	return g.translated(err)
}

func (g goNetworks) Undefine(n VM) error {
	return g.translated(g.rpc.NetworkUndefine(networkHandle(n)))
}
func (g goNetworks) Start(n VM) error { return g.translated(g.rpc.NetworkCreate(networkHandle(n))) }

func (g goNetworks) Autostart(n VM) (bool, error) {
	on, err := g.rpc.NetworkGetAutostart(networkHandle(n))
	return on != 0, g.translated(err)
}

func (g goNetworks) SetAutostart(n VM, on bool) error {
	return g.translated(g.rpc.NetworkSetAutostart(networkHandle(n), switchOf(on)))
}

var (
	networkCommands = map[reconcile.Call]libvirt.NetworkUpdateCommand{
		reconcile.AddEntry: libvirt.NetworkUpdateCommandAddLast, reconcile.DeleteEntry: libvirt.NetworkUpdateCommandDelete,
	}
	networkSections = map[string]libvirt.NetworkUpdateSection{
		"ip-dhcp-host": libvirt.NetworkSectionIPDhcpHost, "ip-dhcp-range": libvirt.NetworkSectionIPDhcpRange,
		"dns-host": libvirt.NetworkSectionDNSHost, "dns-txt": libvirt.NetworkSectionDNSTxt,
		"dns-srv": libvirt.NetworkSectionDNSSrv, "portgroup": libvirt.NetworkSectionPortgroup,
		"forward-interface": libvirt.NetworkSectionForwardInterface,
	}
)

func (g goNetworks) Hotplug(n VM, step reconcile.Step) error {
	command, section := networkCommands[step.Call], networkSections[step.Section]
	if command == 0 || section == 0 {
		return fmt.Errorf("%w: the call %q for %q", errors.ErrUnsupported, step.Call, step.Section)
	}
	return g.translated(g.rpc.NetworkUpdateCompat(networkHandle(n), command, section, int32(step.ParentIndex), step.XML,
		libvirt.NetworkUpdateAffectLive))
}
