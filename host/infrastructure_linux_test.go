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

func TestTheEntriesOfARenumberedSubnetWaitWithIt(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	file := lan("", "<range start='10.9.0.100' end='10.9.0.199'/>", dhcpHost(11, 11))
	syncAny(t, conn, file, host.SyncOptions{})
	subnet := func() string {
		return regexp.MustCompile(`(?s)<ip .*</ip>`).FindString(libvirt.Must(t, "net-dumpxml", "lan"))
	}
	before := subnet()
	for _, edit := range []*strings.Replacer{
		strings.NewReplacer("10.9.", "10.8."), strings.NewReplacer("'24'", "'16'", "0.199", "1.199", "0.11", "2.11"),
	} {
		r := syncAny(t, conn, edit.Replace(file), host.SyncOptions{Live: true, Prune: true})
		Same(t, subnet()+r.Live.String(), before)
		Contains(t, r.Pending.String(), "goes with its subnet")
	}
	syncAny(t, conn, strings.NewReplacer("prefix='24'", "netmask='255.255.255.0'", "0.11", "0.12").Replace(file), host.SyncOptions{Live: true})
	Contains(t, subnet(), "10.9.0.12")
}

func called(name, host string) string {
	return strings.Replace(host, " ip=", " name='"+name+"' ip=", 1)
}

func TestTheAddressOfAnotherWritersDHCPHostIsHeld(t *testing.T) {
	t.Parallel()
	for _, theirs := range []string{dhcpHost(20, 20), called("theirs", dhcpHost(20, 20))} {
		contestAddress(t, theirs)
	}
}

func contestAddress(t *testing.T, theirs string) {
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	holders := func(ip string) int {
		return strings.Count(libvirt.Must(t, "net-dumpxml", "--inactive", "lan"), "'10.9.0."+ip+"'")
	}
	libvirt.Must(t, "net-define", libvirt.Write(t, "a.xml", []byte(strings.Replace(lan("", dhcpHost(10, 10), theirs), autostart, "", 1))))
	libvirt.Must(t, "net-start", "lan")
	var r host.Result
	for _, hosts := range []string{
		dhcpHost(10, 10) + dhcpHost(11, 20), dhcpHost(10, 20), dhcpHost(10, 10) + dhcpHost(20, 21), dhcpHost(10, 10) + called("h", dhcpHost(13, 20)), dhcpHost(10, 10) + called("theirs", dhcpHost(14, 20)), dhcpHost(10, 10) + dhcpHost(11, 20),
	} {
		for range 3 {
			r = syncAny(t, conn, lan("", hosts, dhcpHost(12, 12)), host.SyncOptions{Live: true})
			Same(t, fmt.Sprint(hosts, holders("10"), holders("12"), holders("20")), hosts+"1 1 1")
			Contains(t, hosts+r.Held.String(), "host 52:54:00:00:00:14")
			Contains(t, libvirt.Must(t, "net-dumpxml", "--inactive", "lan"), theirs)
		}
	}
	syncAny(t, conn, lan("", dhcpHost(11, 20)), host.SyncOptions{Force: xpath.Selector(r.Held[0].Force)})
	Contains(t, libvirt.Must(t, "net-dumpxml", "--inactive", "lan"), ":0B'")
	Same(t, fmt.Sprint(len(syncAny(t, conn, lan("", dhcpHost(11, 20)), host.SyncOptions{Prune: true}).Held), holders("20")), "0 1")
	// The MAC of a host of our own follows the file, and a change of it by hand is reverted.
	Same(t, len(syncAny(t, conn, lan("", dhcpHost(15, 20)), host.SyncOptions{}).Held), 0)
	libvirt.Must(t, "net-define", libvirt.Write(t, "a.xml", []byte(strings.Replace(libvirt.Must(t, "net-dumpxml", "--inactive", "lan"), ":0F'", ":10'", 1))))
	Same(t, len(syncAny(t, conn, lan("", dhcpHost(15, 20)), host.SyncOptions{}).Held), 0)
	Contains(t, libvirt.Must(t, "net-dumpxml", "--inactive", "lan"), ":0F'")
}

func TestTheNameOfAnotherWritersDHCPHostIsHeld(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	theirs := called("theirs", dhcpHost(20, 20))
	syncAny(t, conn, lan("", dhcpHost(10, 10)), host.SyncOptions{})
	libvirt.Must(t, "net-update", "lan", "add", "ip-dhcp-host", theirs, "--live", "--config")
	for _, ours := range []string{"<host name='theirs' ip='10.9.0.8'/>", called("theirs", dhcpHost(8, 8)), ""} {
		for range 2 {
			Same(t, fmt.Sprint(ours, len(syncAny(t, conn, lan("", dhcpHost(10, 10), ours), host.SyncOptions{Live: true}).Held) > 0), fmt.Sprint(ours, ours != ""))
			for _, dump := range []string{libvirt.Must(t, "net-dumpxml", "lan"), libvirt.Must(t, "net-dumpxml", "--inactive", "lan")} {
				Contains(t, dump, theirs)
				lacks(t, dump, "10.9.0.8")
			}
		}
	}
	Contains(t, fmt.Sprint(syncAny(t, conn, strings.ReplaceAll(lan("", dhcpHost(10, 10)), "10.9.", "10.8."), host.SyncOptions{}).Warnings), "10.9.0.20", "outside the subnet")
}

// A secret that is its element's only key is in no record, so nothing shows which side has changed it.
func TestPullSeesThatASecretWithoutAKeyDiffers(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	options := func(value string) string {
		return "<network xmlns:dnsmasq='http://libvirt.org/schemas/network/dnsmasq/1.0'><name>a</name><dnsmasq:options>" +
			"<dnsmasq:option value='log-queries'/><dnsmasq:option value='" + value + "'/></dnsmasq:options></network>"
	}
	for _, file := range []string{
		options("txt-record=k,hunter1"), options("dhcp-boot=http://u:hunter1@h/p"),
		named("a", "<sysinfo type='smbios'><oemStrings><entry>token=hunter1</entry></oemStrings></sysinfo>"),
		named("a", Args("-smbios", "type=11,value=hunter1", "-smbios", "type=11,value=other1")),
		named("a", Args("-drive", "file=https://u:hunter1@h/p")),
		named("a", Args("-global", "a.password=hunter1")),
	} {
		syncAny(t, conn, file, host.SyncOptions{Prune: true})
		prefix := map[string]string{"network": "net-"}[ParseAny(t, file).Kind()]
		libvirt.Must(t, prefix+"define", libvirt.Write(t, "a.xml", []byte(strings.Replace(libvirt.Must(t, prefix+"dumpxml", "a"), "hunter1", "hunter2", 1))))
		pulled, err := conn.Pull(ctx, parseAll(t, file), host.PullOptions{Names: map[host.Kind][]string{host.Kind(ParseAny(t, file).Kind()): {"a"}}})
		Must(t, cmp.Or(err, pulled[0].Err))
		Contains(t, string(pulled[0].Marked), "<<<<<<<", "hunter1", "hunter2")
		Same(t, strings.Count(pulled[0].Theirs.String()+pulled[0].Document.String(), "hunter"), 2)
	}
}

func TestSyncSaysThatAFileHasBeenRenamed(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	conn := connect(t, libvirt.URI)
	const uuid = "</name><uuid>0A0B0C0D-0000-4000-8000-000000000001</uuid>"
	for _, file := range []string{named("lan"), lan(""), "<pool type='dir'><name>lan</name><target><path>" + t.TempDir() + "</path></target></pool>"} {
		syncAny(t, conn, strings.Replace(file, "</name>", uuid, 1), host.SyncOptions{})
		results, err := conn.Sync(ctx, parseAll(t, strings.Replace(file, "</name>", "2"+uuid, 1)), host.SyncOptions{})
		Fails(t, cmp.Or(err, results[0].Err), `"lan" has this UUID, and sync renames nothing`)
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
		Same(t, fmt.Sprint(len(r.Changes), len(r.Pending), len(r.Warnings)), "1 0 1")
		r = syncAny(t, conn, strings.NewReplacer("0711", "0701", path, "/new/"+name).Replace(file), host.SyncOptions{Force: xpath.Selector("//path")})
		Contains(t, r.Pending.String(), "/new/")
		lacks(t, r.Pending.String(), "0701")
		Contains(t, fmt.Sprint(r.Warnings), "0701, but no restart", "only if its new folder exists")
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
