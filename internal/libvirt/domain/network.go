package domain

import (
	"math/bits"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// networkElements are NICs and their parts.
var networkElements = []libvirt.Element{
	{
		Path:    "devices/interface",
		Order:   libvirt.OrderedIfUnaddressed,
		Variant: variant("type", "source"),
		Keys:    keys{key("mac/@address"), byAlias, weak("target/@dev"), byPCIAddress},
		Alias:   "net",
		Children: `mac source vlan virtualport bandwidth port ip route portForward script downscript target guest
			model driver backend filterref teaming tune link mtu coalesce boot alias rom acpi address`,
		ChildrenByType: map[string]string{
			"hostdev": `mac driver source vlan virtualport bandwidth target model backend teaming link boot alias rom
				acpi address`,
		},
		Derived: []libvirt.Derivation{
			{Values: "model", From: "@type"},
		},
		Facts: []fact{
			{If: "@type=network", Needs: "source/@network"},
			{If: "@type=bridge", Needs: "source/@bridge"},
			{If: "@type=direct|vdpa", Needs: "source/@dev"},
			{If: "@type=client|server|mcast|udp", Needs: "source/@port"},
			{If: "@type=client|mcast|udp", Needs: "source/@address"},
			{If: "@type=udp", Needs: "source/local/@address source/local/@port"},
			{If: "@type=vhostuser backend/@type!=passt", Needs: "source/@path"},
			{If: "@type=hostdev", Needs: "source/address"},
			{If: "@type=vdpa|vhostuser", Gets: "model/@type=virtio"},
			{If: "@type!=hostdev|vdpa|vhostuser $machine=q35|i440fx", Gets: "model/@type=rtl8139"},
			{At: "@managed", Omitted: "no", Unseen: always},
			{At: "@trustGuestRxFilters", Unseen: always},
			{At: "@type", Added: "user"},
			{At: "@type", If: "@type!=hostdev", Unseen: always},
			{At: "backend/@type", Omitted: "default"},
			{At: "backend/@vhost", If: "../@type=hostdev", Dropped: always, Why: notForThisInterface},
			{At: "backend/@vhost", If: "../model/@type ../model/@type!=virtio*", Dropped: always, Why: virtioNICsOnly},
			{At: "bandwidth/@classID", State: always},
			{At: "bandwidth/inbound", If: "!@floor", Needs: "@average"},
			{At: "bandwidth/inbound/@average bandwidth/inbound/@peak bandwidth/inbound/@burst", Omitted: "0"},
			{At: "bandwidth/inbound/@floor", Omitted: "0"},
			{At: "bandwidth/outbound", Needs: "@average"},
			{At: "bandwidth/outbound", If: "@average=0", Dropped: always,
				Why: because("an average of 0 means no limit", "give an average, or remove it")},
			{At: "bandwidth/outbound/@average bandwidth/outbound/@peak bandwidth/outbound/@burst", Omitted: "0"},
			{At: "bandwidth/outbound/@floor", Omitted: "0"},
			{At: "coalesce/rx/frames/@max", Omitted: "0"},
			{At: "driver", If: "../@type=hostdev !@name=vfio|kvm|xen !@model !@iommufd", Dropped: always,
				Why: notForThisInterface},
			{At: "driver", If: "../model/@type ../model/@type!=virtio* ../@type!=hostdev", Dropped: always,
				Why: virtioNICsOnly},
			{At: "driver", If: "!../model ../@type!=hostdev|network|vdpa|vhostuser $machine=q35|i440fx",
				Dropped: always, Why: virtioNICsOnly},
			{At: "driver/@queues", Omitted: "1", Unchecked: always},
			{At: "driver/@rss driver/@rss_hash_report", Unchecked: always},
			{At: "driver/@rx_queue_size driver/@tx_queue_size", Omitted: "0", Unchecked: always},
			{At: "driver/@rx_queue_size driver/@tx_queue_size", If: "../model/@type=virtio*", When: hasOddQueueSize,
				Refused: always, Why: because("the size of a queue must be a power of two", "use 256, 512 or 1024")},
			{At: "driver/@txmode driver/@name driver/@model", Unseen: always},
			{At: "driver/host driver/guest", Unchecked: always},
			{At: "filterref", If: "../@type ../@type!=network|bridge|ethernet", Dropped: always,
				Why: notForThisInterface},
			{At: "ip", Needs: "@address"},
			{At: "ip/@family", Added: always},
			{At: "mac model virtualport/parameters", Added: always},
			{At: "mac", When: hasEmptyAddress, Refused: always,
				Why: because("the address is empty", "write one, or remove the <mac> and libvirt chooses one")},
			{At: "mac/@address", Added: always},
			{At: "mac/@address", Since: 9_01, Dropped: "00:00:00:00:00:00",
				Why: because("it generates an address in place of this one", "give a real address, or remove it")},
			{At: "mac/@currentAddress", State: always},
			{At: "mac/@type mac/@check", Unseen: always},
			{At: "model/@type", If: "$machine=q35|i440fx|pseries|other", Added: "rtl8139"},
			{At: "model/@type", If: "$machine!=q35|i440fx|pseries", Added: "virtio"},
			{At: "model/@type", If: "../@type=vdpa|vhostuser", Added: "virtio"},
			{At: "model/@type", If: "$machine=other", Added: "lan9118|smc91c111"},
			{At: "mtu/@size", Omitted: "0"},
			{At: "mtu/@size", If: "@size!=0 ../@type=user|direct|mcast|server|client|udp", Refused: always,
				Why: because("this type of interface has no MTU to set", "remove it")},
			{At: "portForward", Needs: "@proto"},
			{At: "source guest link coalesce ip route portForward script downscript backend filterref", Unseen: always},
			{At: "tune bandwidth vlan port", Unseen: always},
			{At: "source/@address", Unparsed: always},
			{At: "source/@bridge", If: "../@type=network", State: always},
			{At: "source/@bridge source/@dev source/@mode", If: "@network", AddedAtStart: always},
			{At: "source/@dev", If: "../@type=user ../backend/@type!=passt", Dropped: always, Why: notForThisInterface},
			{At: "source/@macTableManager", Dropped: always, Why: notForThisInterface},
			{At: "source/@mode", Added: "vepa"},
			{At: "source/@network source/@portgroup", If: "../@type=bridge", State: always},
			{At: "source/@portid", State: always},
			{At: "source/ip/@family", Added: always},
			{At: "source/local/@address", Unparsed: always},
			{At: "target", AddedAtStart: always, Unseen: always},
			{At: "target/@dev", AddedAtStart: always},
			{At: "target/@dev", If: "@managed!=no", Dropped: "vnet*|macvtap*|macvlan*",
				Why: because("it takes such a name for one of its own, and picks a new one at each start",
					"choose a name that does not begin with vnet, macvtap or macvlan, or remove it")},
			{At: "virtualport", Flag: always, Unseen: always},
			{At: "virtualport/parameters/@interfaceid virtualport/parameters/@instanceid", Added: always},
			{At: "vlan", Needs: "tag"},
			{At: "vlan/@trunk", Added: "yes", Omitted: "no", BeyondSchema: "no"},
			{At: "vlan/tag", Needs: "@id"},
			{At: "vlan/tag/@id", When: isAboveVLANRange, Refused: always,
				Why: because("a VLAN tag is at most 4095", "lower it")},
			{At: "@type", If: "@type=network", Rewrites: showsConnection},
			{Pluggable: always},
			{At: "link", Live: libvirt.UpdateDevice},
			{At: "@type", If: "@type=network|bridge", Live: libvirt.UpdateDevice},
			{At: "source", If: "../@type=network|bridge", Live: libvirt.UpdateDevice},
		},
	},
	{Path: "interface/model", Spellings: spellings{"type": libvirt.Caseless}},
	{Path: "interface/portForward", Order: libvirt.Ordered},
	{Path: "interface/source", Children: "vendor product adapter address host auth initiator"},
	{Path: "interface/bandwidth", Children: "inbound outbound"},
	{
		Path: "interface/virtualport",
		Derived: []libvirt.Derivation{
			{Values: "parameters", From: "@type"},
		},
	},
	{Path: "vlan/tag", Keys: keys{key("@id")}},
	{Path: "*/ip */route", Keys: keys{key("@address")}},
	{Path: "*/route", Facts: []fact{{At: "@family", Added: always}}},
	{Path: "portForward/range", Keys: keys{key("@start")}},
	{Path: "filterref/parameter", Keys: keys{key("@name")}},
	{Path: "*/teaming", Facts: []fact{{Unchecked: always}}},
}

var (
	notForThisInterface = because("this type of interface does not use it", "remove it")
	virtioNICsOnly      = because("it applies to virtio NICs only", "add <model type='virtio'/>, or remove it")
)

func isAboveVLANRange(_, tag *syntax.Node) bool { return number(tag, "id") > 4095 }

func hasEmptyAddress(_, mac *syntax.Node) bool {
	value, stated := mac.Lookup(syntax.Plain("address"))
	return stated && value == ""
}

func hasOddQueueSize(_, driver *syntax.Node) bool {
	return bits.OnesCount64(number(driver, "rx_queue_size")) > 1 || bits.OnesCount64(number(driver, "tx_queue_size")) > 1
}

// showsConnection reports whether a running domain shows how a network connects the NIC, beside the network's name.
func showsConnection(d *libvirt.Defaults, _, dumped libvirt.Setting) bool {
	return d.Running && dumped.Node.Child("source").Get("network") != ""
}

// MeantNICModel returns the common NIC model that a value is a typing error for, or "". libvirt hands any name to QEMU.
func MeantNICModel(s libvirt.Setting) string {
	value := strings.ToLower(s.Value)
	isModel := s.Attr == "type" && s.Node.Is("model") && s.Node.Parent().Is("interface")
	if !isModel || libvirt.MatchesAny("virtio|e1000|e1000e|rtl8139|vmxnet|vmxnet2|vmxnet3", value) {
		return ""
	}
	for _, model := range []string{"virtio", "e1000", "e1000e", "rtl8139", "vmxnet3"} {
		if len(value) < 16 && vocabulary.EditDistance(value, model) == 1 {
			return model
		}
	}
	return ""
}
