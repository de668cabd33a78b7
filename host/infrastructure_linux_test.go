package host_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

const autostart = "xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:autostart='yes'"

func parseAll(t *testing.T, files ...string) (all []*domainxml.Document) {
	for _, file := range files {
		all = append(all, ParseAny(t, file))
	}
	return all
}

// syncAny syncs one file of any kind, which must not fail.
func syncAny(t *testing.T, conn *host.Conn, file string, o host.SyncOptions) host.Result {
	t.Helper()
	results, err := conn.Sync(ctx, parseAll(t, file), o)
	Must(t, cmp.Or(err, results[0].Err))
	return results[0]
}

func lan(more string, hosts ...string) string {
	return "<network " + autostart + "><name>lan</name>" + more + "<ip address='10.9.0.1' prefix='24'><dhcp>" + strings.Join(hosts, "") + "</dhcp></ip></network>"
}

func dhcpHost(number, ip int) string {
	return fmt.Sprintf("<host mac='52:54:00:00:00:%02X' ip='10.9.0.%d'/>", number, ip)
}

func TestANetworkKeepsWhatIsItsOwnAndOthersAndIsNeverRestarted(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	definition := func() string { return libvirt.Must(t, "net-dumpxml", "--inactive", "lan") }
	// The number of the bridge's device would change with a restart.
	own := func() string {
		links, err := libvirt.Command("ip", "-oneline", "link").Output()
		Must(t, err)
		return fmt.Sprint(regexp.MustCompile(`<uuid>.*|<mac .*|<bridge name='\w+'`).FindAllString(definition(), -1), regexp.MustCompile(`\d+: virbr`).FindAll(links, -1))
	}
	declared := "<bridge name='virbr7'/><mac address='52:54:00:00:07:07'/>"
	Same(t, syncAny(t, conn, lan(declared, dhcpHost(10, 10), dhcpHost(11, 11)), host.SyncOptions{}).Action, host.Defined)
	Contains(t, libvirt.Must(t, "net-list", "--autostart", "--name"), "lan")
	before := own()
	libvirt.Must(t, "net-update", "lan", "add", "ip-dhcp-host", dhcpHost(20, 20), "--live", "--config")
	libvirt.Must(t, "net-update", "lan", "add", "ip-dhcp-host", dhcpHost(21, 21), "--live")
	libvirt.Must(t, "net-update", "lan", "add", "dns-txt", "<txt name='theirs' value='x'/>", "--live", "--config")

	const more = "<mtu size='1400'/><dns><host ip='10.9.0.12'><hostname>web</hostname></host></dns><portgroup name='g'/>"
	file := lan(more, dhcpHost(12, 12), dhcpHost(11, 13), "<range start='10.9.0.100' end='10.9.0.110'/>")
	planned := syncAny(t, conn, file, host.SyncOptions{Live: true, DryRun: true})
	lacks(t, definition(), "10.9.0.12")
	r := syncAny(t, conn, file, host.SyncOptions{Live: true})
	Same(t, fmt.Sprint(len(planned.Live), len(planned.Pending)), fmt.Sprint(len(r.Live), len(r.Pending)))
	for _, xml := range []string{definition(), libvirt.Must(t, "net-dumpxml", "lan")} {
		Contains(t, xml, "10.9.0.12'/>", "10.9.0.13", "10.9.0.20", "theirs", ">web<", "10.9.0.110", "<portgroup name='g'")
		lacks(t, xml, "10.9.0.10'", "10.9.0.11'")
	}
	served, err := os.ReadFile(libvirt.Dir + "/lib/libvirt/dnsmasq/lan.hostsfile")
	Must(t, err)
	Contains(t, string(served), "10.9.0.13", "10.9.0.21")
	Contains(t, r.Pending.String(), "mtu", "while the network is active", "10.9.0.21", "another writer")
	Same(t, len(r.Pending), 2)
	Same(t, own(), before)
	again := syncAny(t, conn, file, host.SyncOptions{Live: true})
	Same(t, fmt.Sprint(again.Action, again.Live), "unchanged")

	_, err = conn.UpdateDefinition(ctx, host.KindNetwork, "lan", func(d *domainxml.Document) error { return xpath.Remove(d, "//txt", nil) }, host.UpdateOptions{Live: true})
	Must(t, err)
	lacks(t, libvirt.Must(t, "net-dumpxml", "lan"), "theirs")
	syncAny(t, conn, file, host.SyncOptions{Live: true, Prune: true})
	lacks(t, definition()+libvirt.Must(t, "net-dumpxml", "lan"), "10.9.0.20", "10.9.0.21")
	Same(t, own(), before)
}

func TestALiveChangeCostsNoDHCPHostItsAddress(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn, live := connect(t, libvirt.URI), host.SyncOptions{Live: true}
	active := func() string { return strings.ToUpper(libvirt.Must(t, "net-dumpxml", "lan")) }
	has := func(hosts ...string) {
		Contains(t, active(), strings.Split(strings.ToUpper(strings.Join(hosts, "|")), "|")...)
	}
	syncAny(t, conn, lan("", dhcpHost(1, 11), dhcpHost(2, 12), dhcpHost(3, 13)), live)
	syncAny(t, conn, lan("", dhcpHost(1, 12), dhcpHost(2, 11), dhcpHost(3, 13)), live)
	has(dhcpHost(1, 12), dhcpHost(2, 11))

	libvirt.Must(t, "net-update", "lan", "add", "ip-dhcp-host", dhcpHost(9, 19), "--live")
	for range 2 { // The second host must wait since the first does.
		r := syncAny(t, conn, lan("", dhcpHost(1, 19), dhcpHost(2, 12), dhcpHost(3, 13)), live)
		Contains(t, r.Pending.String(), "has its name or its address")
		has(dhcpHost(1, 12), dhcpHost(2, 11), dhcpHost(9, 19))
	}
	syncAny(t, conn, lan("", dhcpHost(1, 12), dhcpHost(2, 11)), host.SyncOptions{})
	syncAny(t, conn, lan("", dhcpHost(1, 12), dhcpHost(2, 11)), live)
	lacks(t, active(), "10.9.0.13")
}

func TestANetworksAddressChangesInPlace(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	definition := func() string { return libvirt.Must(t, "net-dumpxml", "--inactive", "lan") }
	file := lan("", dhcpHost(1, 11))
	syncAny(t, conn, file, host.SyncOptions{})
	libvirt.Must(t, "net-update", "lan", "add", "ip-dhcp-host", dhcpHost(9, 19), "--config")
	file = strings.Replace(file, "0.1'", "0.254'", 1)
	for _, byHand := range []string{"0.1'", "0.4'"} {
		libvirt.Must(t, "net-define", libvirt.Write(t, "net.xml", []byte(strings.Replace(definition(), "0.254'", byHand, 1))))
		syncAny(t, conn, file, host.SyncOptions{})
		Contains(t, definition(), "10.9.0.254", "10.9.0.19")
		Same(t, strings.Count(definition(), "<ip "), 1)
	}
}

func TestTheRemovalOfAWithheldDnsmasqOptionSticks(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	definition := func() string { return libvirt.Must(t, "net-dumpxml", "--inactive", "a") }
	option := func(secret string) string { return "<dnsmasq:option value='txt-record=a," + secret + "'/>" }
	sync := func(options string) {
		syncAny(t, conn, "<network xmlns:dnsmasq='http://libvirt.org/schemas/network/dnsmasq/1.0'><name>a</name><dnsmasq:options>"+options+"</dnsmasq:options></network>", host.SyncOptions{})
	}
	sync(option("hunter1") + option("hunter2") + option("hunter3"))
	libvirt.Must(t, "net-define", libvirt.Write(t, "a.xml", []byte(strings.Replace(definition(), "</dnsmasq:options>", "<dnsmasq:option value='log-queries'/></dnsmasq:options>", 1))))
	sync(option("hunter2") + option("hunter4"))
	Contains(t, definition(), "hunter2", "hunter4", "log-queries")
	lacks(t, definition(), "hunter1", "hunter3")
}

func TestPermissionsThatAPoolWasGivenByHandAreDrift(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	file := "<pool type='dir'><name>p</name><target><path>/srv/p</path></target></pool>"
	libvirt.Must(t, "pool-define", libvirt.Write(t, "pool.xml", []byte(strings.Replace(file, "</path>", "</path><permissions><mode>0777</mode></permissions>", 1))))
	drift, err := connect(t, libvirt.URI).Drift(ctx, parseAll(t, file), host.SyncOptions{Prune: true})
	Must(t, err)
	Contains(t, drift[0].Changes.String(), "0777")
}

func TestAPoolGetsItsFolderAndKeepsItsPath(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	pool := func(folder, more string) string {
		return "<pool type='dir' " + autostart + "><name>p</name><target><path>" + libvirt.Dir + folder + "</path>" + more + "</target></pool>"
	}
	Same(t, syncAny(t, conn, pool("/new/", ""), host.SyncOptions{}).Action, host.Defined)
	libvirt.Must(t, "vol-create-as", "p", "disk", "1M")
	for _, prune := range []bool{false, true} {
		r := syncAny(t, conn, pool("/new", ""), host.SyncOptions{Prune: prune})
		Same(t, fmt.Sprint(r.Action, r.Pending), "unchanged")
	}
	r := syncAny(t, conn, pool("/other", "<permissions><mode>0700</mode></permissions>"), host.SyncOptions{})
	Same(t, fmt.Sprint(r.Action, " ", len(r.Held), " ", r.Held[0].Harm), "updated 1 data")
	Contains(t, libvirt.Must(t, "pool-dumpxml", "--inactive", "p"), "/new<", "0700")
	r = syncAny(t, conn, pool("/other", ""), host.SyncOptions{Force: xpath.Selector(r.Held[0].Force)})
	Contains(t, r.Pending.String(), "/other")
	Contains(t, libvirt.Must(t, "vol-list", "p"), "/new/disk")
	_, err := os.Stat(libvirt.Dir + "/other")
	Same(t, os.IsNotExist(err), true)
}

func TestAnEditOfAnActivePoolListsOnlyWhatWasEdited(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	// A folder of sysfs measures as empty.
	for name, path := range map[string]string{"sized": t.TempDir(), "empty": "/sys/dev"} {
		file := "<pool type='dir'><name>" + name + "</name><target><path>" + path + "</path><permissions><mode>0711</mode></permissions></target></pool>"
		libvirt.Must(t, "pool-define", libvirt.Write(t, "pool.xml", []byte(file)))
		libvirt.Must(t, "pool-start", name)
		Same(t, strings.Contains(libvirt.Must(t, "pool-dumpxml", name), ">0</capacity>"), name == "empty")
		r, err := conn.UpdateDefinition(ctx, host.KindPool, name, func(d *domainxml.Document) error { return xpath.Set(d, "//mode", "0710", nil) }, host.UpdateOptions{})
		Must(t, err)
		Same(t, fmt.Sprint(len(r.Changes), len(r.Pending)), "1 1")
		Contains(t, syncAny(t, conn, strings.Replace(file, "0711", "0701", 1), host.SyncOptions{}).Pending.String(), "0701")
	}
}

func TestAutostartIsDeclaredForAllKindsAndNoVMIsStarted(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	vm := strings.Replace(named("lan", Devices("<interface type='network'><source network='lan'/></interface><interface type='network'><source network='gone'/></interface>",
		"<disk type='volume'><source pool='lan' volume='v'/><target dev='vda'/></disk>")), "<domain ", "<domain "+autostart+" ", 1)
	files := parseAll(t, vm, "<pool type='dir' "+autostart+"><name>lan</name><target><path>"+libvirt.Dir+"/pool</path></target></pool>", lan(""))
	for _, dryRun := range []bool{true, false} {
		results, err := conn.Sync(ctx, files, host.SyncOptions{DryRun: dryRun})
		Must(t, err)
		for _, r := range results {
			Must(t, r.Err)
			Same(t, r.Action, host.Defined)
		}
		Same(t, strings.Count(fmt.Sprint(results[0].Warnings), "missing-"), 1)
		Contains(t, fmt.Sprint(results[0].Warnings), `the network "gone"`)
	}
	Same(t, strings.TrimSpace(libvirt.Must(t, "list", "--name")), "")
	for i, prefix := range []string{"", "pool-", "net-"} {
		libvirt.Must(t, prefix+"autostart", "lan", "--disable")
		drift, err := conn.Drift(ctx, files, host.SyncOptions{})
		Must(t, err)
		Contains(t, drift[i].Changes.String(), "autostart is no, and should be yes")
		pulled, err := conn.Pull(ctx, files[i:i+1], host.PullOptions{Names: map[host.Kind][]string{drift[i].Kind: {"lan"}}})
		Must(t, cmp.Or(err, pulled[0].Err))
		Contains(t, pulled[0].Theirs.String(), "dk:autostart='no'")
		Same(t, len(pulled[0].Conflicts) > 0, prefix == "pool-") // A pool has no record.
		Same(t, syncAny(t, conn, files[i].String(), host.SyncOptions{}).Action, host.Updated)
		Contains(t, libvirt.Must(t, prefix+"list", "--all", "--autostart", "--name"), "lan")
	}
}
