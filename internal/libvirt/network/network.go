// Package network holds what domkeep knows of libvirt's virtual networks, beyond their schema.
// The facts come from defining and starting networks in real libvirt.
package network

import (
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Kind is the kind of a network.
var Kind = &libvirt.Kind{
	Name:       "network",
	Vocabulary: func() *vocabulary.Content { return vocabulary.Network().Root },
	Elements:   elements,
	// Nothing in a network's dump says whether the network is active.
	Running: func(*syntax.Node) bool { return true },
}

type (
	fact = libvirt.Fact
	keys = []libvirt.Key
)

const (
	always = libvirt.Always
	// In the modes of hostModes, a network only names something of the host's. In the others libvirt makes a bridge.
	hostModes  = "bridge|passthrough|private|vepa|hostdev"
	ownsBridge = "/forward/@mode!=" + hostModes
	usesHost   = "/forward/@mode=" + hostModes
)

var key, common, because = libvirt.KeyOf, libvirt.CommonKeyOf, libvirt.Because

var onePool = because("only one of dev, <interface>, <address> and <pf> is read", "keep one of them")

var needsOwnBridge = because("only a network with a bridge of its own can have it",
	"remove it, or use the mode nat, route or open")

var elements = []libvirt.Element{
	{
		Path: "network",
		Children: `name uuid title description metadata forward bridge mtu mac domain dns vlan bandwidth port ip route
			virtualport portgroup dnsmasq:options`,
		Derived: []libvirt.Derivation{
			{Values: "bridge/@name", FromFunc: whoseBridge, Always: true},
		},
		Facts: []fact{
			{Needs: "name/."},
			{At: "@connections", State: always},
			{At: "@ipv6", Omitted: "no"},
			{At: "name/.", Refused: "*/*", Why: because("a network's name cannot hold a slash", "choose another")},
			{At: "uuid uuid/.", Added: always},
			{At: "mac mac/@address bridge bridge/@name", If: ownsBridge, Added: always},
			{At: "mac/@address bridge/@name", If: ownsBridge, Own: always},
			{At: "bridge/@name", If: ownsBridge, Replaced: "*%d*"},
			{At: "bridge/@stp", If: ownsBridge, Default: "on"},
			{At: "bridge/@delay", If: ownsBridge, Default: "0"},
			{At: "bridge/@stp", If: usesHost, Omitted: "on"},
			{At: "bridge/@delay", If: usesHost, Omitted: "0"},
			{At: "mtu/@size", Omitted: "0"},
			{At: "mac ip dns/txt dns/srv dns/host domain/@name", If: usesHost, Refused: always, Why: needsOwnBridge},
			{At: "mtu", If: usesHost + " @size @size!=0", Refused: always, Why: needsOwnBridge},
			{At: "domain", If: "!@name", Dropped: always, Why: because("it has no name", "add one")},
		},
	},
	{
		Path:     "network/forward",
		Children: "driver nat pf interface address",
		// The attribute dev and the first <interface> repeat each other.
		Derived: []libvirt.Derivation{
			{Values: "interface", From: "@dev"},
			{Values: "@dev", From: "interface"},
		},
		Facts: []fact{
			{Flag: always},
			{If: "@mode!=" + hostModes + "|open|none", Needs: "../ip"},
			{At: "@mode", Added: "nat"},
			{At: "@managed", If: "@mode=hostdev", Added: "no"},
			{At: "@managed", If: "@mode!=hostdev", Omitted: always},
			{At: "@dev", If: "/forward/interface", Added: "{interface/@dev}"},
			{At: "interface", If: "@dev={/forward/@dev}", Added: always},
			{At: "interface/@dev", Added: "{/forward/@dev}"},
			{At: "interface address", If: "../pf", AddedAtStart: always},
			{At: "interface/@* address/@*", If: "../pf", AddedAtStart: always},
			{At: "interface/@connections address/@connections", State: always},
			{At: "address/@domain address/@bus address/@slot address/@function", Added: "0"},
			{At: "address pf", If: "../@dev", Dropped: always, Why: onePool},
			{At: "address pf", If: "../interface", Dropped: always, Why: onePool},
			{At: "nat nat/port", AddedAtStart: always},
			{At: "nat/port/@start", AddedAtStart: "1024"},
			{At: "nat/port/@end", AddedAtStart: "65535"},
			{At: "interface", Live: libvirt.UpdateNetwork},
		},
	},
	{Path: "forward/interface", Order: libvirt.Ordered, Keys: keys{key("@dev")}},
	{Path: "forward/address", Order: libvirt.Ordered, Keys: keys{key("@bus @slot @function")}},
	{Path: "forward/nat", Children: "address port"},
	{
		Path:     "network/portgroup",
		Keys:     keys{key("@name")},
		Children: "vlan virtualport bandwidth",
		Facts: []fact{
			{Needs: "@name", Flag: always, Live: libvirt.UpdateNetwork},
			{At: "@name", Unique: always},
			{At: "@default", Omitted: "no"},
		},
	},
	{Path: "*/virtualport", Variant: &libvirt.Variant{Attr: "type", Children: []string{"parameters"}}},
	{
		Path: "*/bandwidth",
		Facts: []fact{
			{At: "@classID", State: always},
			{At: "inbound/@* outbound/@*", Omitted: "0"},
		},
	},
	{Path: "*/vlan", Facts: []fact{{Needs: "tag"}, {At: "@trunk", Added: "yes", Omitted: "no", BeyondSchema: "no"}}},
	{Path: "vlan/tag", Keys: keys{key("@id")}, Facts: []fact{{Needs: "@id"}}},
	{
		Path:     "network/dns",
		Shared:   true,
		Children: "forwarder txt srv host",
		Facts:    []fact{{At: "txt srv host", Live: libvirt.UpdateNetwork}},
	},
	{Path: "dhcp/bootp", Spellings: map[string]libvirt.Spelling{"server": libvirt.IP}},
	{Path: "dns/forwarder", Order: libvirt.Ordered, Keys: keys{common("@addr"), common("@domain")}},
	{Path: "dns/txt", Keys: keys{key("@name")}, Facts: []fact{{Needs: "@name @value"}}},
	{
		Path:  "dns/srv",
		Keys:  keys{key("@service @protocol @target"), common("@service @protocol")},
		Facts: []fact{{Needs: "@service @protocol"}, {At: "@port @priority @weight", Omitted: "0"}},
	},
	{Path: "dns/host", Keys: keys{key("@ip"), key("hostname")}, Facts: []fact{{Needs: "@ip hostname"}}},
	{Path: "host/hostname", Order: libvirt.Ordered, Atomic: true, Keys: keys{key(".")}},
	{
		Path: "network/ip network/route",
		// libvirt refuses the two ways to give a subnet's size together.
		Derived: []libvirt.Derivation{
			{Values: "@netmask", From: "@prefix", Always: true},
			{Values: "@prefix", From: "@netmask", Always: true},
		},
		Facts: []fact{
			{Needs: "@address"},
			{If: "@netmask @prefix @prefix!=0", Refused: always,
				Why: because("it has both a prefix and a netmask", "keep one of them")},
			{At: "@netmask", If: "@family=ipv6", Refused: always, Why: because("it is only for IPv4", "write a prefix")},
			{At: "@prefix", When: hasLongPrefix, Refused: always,
				Why: because("the address has fewer bits", "write up to 32 for IPv4, and up to 128 for IPv6")},
			{At: "@address", When: hasOtherFamily, Refused: always,
				Why: because("it is not of the element's family", "write family='ipv6' for an IPv6 address, and for no other")},
		},
	},
	{
		// A subnet that gets another address keeps its DHCP hosts, some of which may be another writer's.
		Path:     "network/ip",
		Children: "tftp dhcp",
		Keys:     keys{{Fields: libvirt.Fields("@address"), Editable: true}},
		Class:    "family", DefaultClass: "ipv4",
		Facts: []fact{
			{At: "@prefix", Omitted: "0"},
			{At: "dhcp", When: isSecondDHCP, Refused: always,
				Why: because("only one <ip> of each family can have DHCP", "remove it from one")},
		},
	},
	{Path: "network/route", Keys: keys{key("@address")}, Facts: []fact{{Needs: "@gateway"}}},
	{
		Path:      "ip/dhcp",
		Container: true,
		Children:  "range host bootp",
		Facts: []fact{
			{At: "range host", Live: libvirt.UpdateNetwork},
			{At: "bootp", If: "!@file", Dropped: always, Why: because("it names no file", "add one")},
			{At: "bootp", If: "../../@family=ipv6", Dropped: always, Why: because("it is only for IPv4", "remove it")},
		},
	},
	{
		Path: "dhcp/range",
		Keys: keys{key("@start"), key("@end")},
		Facts: []fact{
			{Needs: "@start @end"},
			{When: leavesSubnet, Refused: always,
				Why: because("the range is not within its subnet", "correct the range, or the address and size of the <ip>")},
			{When: isReversed, Refused: always, Why: because("the range ends before it starts", "correct its start or its end")},
			{When: takesReservedAddress, Refused: always,
				Why: because("the range has the subnet's own address or its broadcast address", "make it shorter")},
		},
	},
	{
		Path:  "dhcp/host",
		Keys:  keys{key("@mac"), key("@id"), key("@name"), {Fields: libvirt.Fields("@ip"), Weak: true}},
		Facts: []fact{{Needs: "@ip"}},
	},
	{
		Path: "*/lease",
		Facts: []fact{
			{If: "!@expiry", Dropped: always, Why: because("it has no expiry", "add one")},
			{At: "@unit", If: "@expiry!=0", Added: "minutes"},
			{At: "@unit", If: "@expiry=0", Omitted: always},
		},
	},
	{Path: "network/dnsmasq:options", Container: true, Silent: true, Merged: true},
	{
		Path:  "options/dnsmasq:option",
		Order: libvirt.Ordered,
		Keys:  keys{{Fields: libvirt.Fields("@value"), Defining: true}},
	},
}

func whoseBridge(root *syntax.Node) string {
	return strconv.FormatBool(libvirt.MatchesAny(hostModes, root.Child("forward").Get("mode")))
}

// NamedBy returns the name of the network that a domain's device is on, or "".
func NamedBy(device *syntax.Node) string {
	if !device.Is("interface") || device.Get("type") != "network" {
		return ""
	}
	return device.Child("source").Get("network")
}
