//go:build linux

package e2e

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/network"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/reconcile"
)

// definedSamples returns libvirt's test networks and pools, and the project's own, as far as the daemon defines them.
func definedSamples(t *testing.T, libvirt *libvirttest.Daemon) (all []judged) {
	for _, file := range slices.Concat(Files(t, Path("testdata/infrastructure")),
		Files(t, Shared(t, "networks-and-pools/networkxml2xmlin")), Files(t, Shared(t, "networks-and-pools/storagepoolxml2xmlin"))) {
		if dump, err := libvirt.RoundTrip(t, file.Data); err == nil {
			all = append(all, judged{Name: file.Name, Input: file.Data, Dump: dump, Version: libvirt.Version})
		}
	}
	return all
}

// driftFromOwnDump returns what drift reports, with pruning and without, and what lint finds in the dump.
func driftFromOwnDump(t *testing.T, j judged) (text string) {
	for _, prune := range []bool{false, true} {
		drift, err := reconcile.Drift(ParseAny(t, j.Dump), ParseAny(t, j.Input), reconcile.Options{Prune: prune, Libvirt: j.Version})
		Must(t, err)
		text += drift.String()
	}
	for _, f := range lint.Check(ParseAny(t, j.Dump)) {
		if f.Rule != "dhcp-address" { // This one is about what dnsmasq makes of a sound dump.
			text += f.String() + "\n"
		}
	}
	return text
}

func TestNetworksAndPoolsHaveNoDriftFromTheirOwnDumps(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	samples := definedSamples(t, libvirt)
	for _, j := range samples {
		Same(t, j.Name+" "+driftFromOwnDump(t, j), j.Name+" ")
		short := ParseAny(t, j.Dump)
		_, err := reconcile.Minimize(short)
		Must(t, err)
		again, err := libvirt.RoundTrip(t, short.Bytes())
		Must(t, err)
		Same(t, string(again), string(j.Dump))
	}
	t.Logf("FIGURE libvirt %s defines %d networks and pools, and none has drift from its dump", libvirt.Version, len(samples))
	Same(t, len(samples) > 40, true)
}

func TestLintKnowsWhatANetworkCannotHave(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	const bridged = "<forward mode='bridge'/><bridge name='br0'/>"
	subnet := func(n string) string {
		return "<ip address='10.0." + n + ".1' prefix='24'><dhcp><host name='h" + n + "' ip='10.0." + n + ".2'/></dhcp></ip>"
	}
	for _, content := range []string{bridged + "<domain name='lan'/>", bridged + "<mtu size='9000'/>", bridged + "<dns><txt name='a' value='b'/></dns>", subnet("1") + subnet("2")} {
		xml := []byte("<network><name>a</name>" + content + "</network>")
		_, err := libvirt.RoundTrip(t, xml)
		Same(t, err != nil, true)
		Contains(t, fmt.Sprint(lint.Check(ParseAny(t, xml))), "refused-setting")
	}
}

// Lint has an error exactly where libvirt refuses, and a spelling that libvirt takes is no drift from its dump.
func TestLintReadsAddressesAndModesAsLibvirtDoes(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	var contents, documents []string
	for _, address := range strings.Fields(`10.7.0.1 10.7.1 10.1 012.7.0.1 0xa.0x7.0.1 0x0a070001 168230913 10.7.0.300 10.7.65536 256.1 08.7.0.1
		10.7.0.1.1 10..1 10.7.0. +10.7.0.1 4294967296 x abc fd00::1 ::ffff:10.7.0.1`) {
		for _, more := range []string{"", "prefix='24'", "prefix='33'", "prefix='129'", "netmask='255.255.0.0'", "prefix='24' netmask='255.255.255.0'"} {
			for _, family := range []string{"", "family='ipv4'", "family='ipv6'"} {
				if more == "prefix='24'" || address == "10.7.0.1" || address == "fd00::1" {
					contents = append(contents, "<ip "+family+" address='"+address+"' "+more+"/>")
				}
			}
		}
		contents = append(contents, "<dns><forwarder addr='"+address+"'/></dns>")
	}
	ends := strings.Fields("10.7.0.0 10.7.0.2 10.7.9 10.7.0.254 10.7.0.255 10.7.1.2")
	for _, start := range ends {
		for _, end := range ends {
			contents = append(contents, "<ip address='10.7.0.1' prefix='24'><dhcp><range start='"+start+"' end='"+end+"'/></dhcp></ip>")
		}
	}
	for _, route := range []string{"prefix='16'", "prefix='33'", "netmask='255.255.0.0'", "prefix='16' netmask='255.255.0.0'", "prefix='16' family='ipv6'"} {
		contents = append(contents, "<ip address='10.7.0.1' prefix='24'/><route address='10.9.0.0' gateway='10.7.0.2' "+route+"/>")
	}
	for _, content := range contents {
		documents = append(documents, "<network><name>a</name>"+content+"</network>")
	}
	for _, mode := range strings.Fields("0755 755 0 000700 0799 1777 rwx 0x1ff") {
		documents = append(documents, "<pool type='dir'><name>a</name><target><path>/p</path><permissions><mode>"+mode+"</mode></permissions></target></pool>")
	}
	for _, xml := range documents {
		dump, err := libvirt.RoundTrip(t, []byte(xml))
		findings := lint.Check(ParseAny(t, xml))
		if slices.ContainsFunc(findings, func(f lint.Finding) bool { return f.Severity == lint.Error }) != (err != nil) {
			t.Errorf("%s: libvirt says %v, and lint %v", xml, err, findings)
		} else if err == nil {
			Same(t, xml+driftFromOwnDump(t, judged{Input: []byte(xml), Dump: dump, Version: libvirt.Version}), xml)
		}
	}
}

func TestLintKnowsWhichKeywordsDnsmasqTakesOnce(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	for _, keyword := range append(strings.Fields("address server cname domain log-queries dhcp-option"), network.SingleKeywords...) {
		refused := slices.ContainsFunc([]string{"", "=1", "=a", "=1.2.3.4", "=a,b"}, func(value string) bool {
			out, _ := libvirt.Command("dnsmasq", "--test", "-C", libvirt.Write(t, "dnsmasq.conf", []byte(strings.Repeat(keyword+value+"\n", 2)))).CombinedOutput()
			return strings.Contains(string(out), "illegal repeated")
		})
		xml := "<network xmlns:d='http://libvirt.org/schemas/network/dnsmasq/1.0'><name>a</name><d:options><d:option value='" + keyword + "=1'/></d:options></network>"
		ours, theirs := ParseAny(t, strings.Replace(xml, "=1", "=2", 1)), ParseAny(t, strings.Replace(xml, "=1", "=3", 1))
		merged, err := reconcile.Merge(ParseAny(t, xml), ours, theirs, reconcile.MergeOptions{})
		Must(t, err)
		Same(t, fmt.Sprint(keyword, " ", merged.Conflicts != nil), fmt.Sprint(keyword, " ", refused))
	}
}

// isNonsense matches a blank value, and a driver's model without a name, which libvirt 11.3 dumps outside its <forward>.
var isNonsense = regexp.MustCompile(`= $|gains driver model=`)

// Each sample is changed in every way that the schema offers, which gives networks and pools that no fact was written for.
func TestUnseenNetworksAndPoolsHaveNoDriftFromTheirOwnDumps(t *testing.T) {
	t.Parallel()
	libvirt, tried, seen := libvirttest.StartSystem(t), 0, map[string]bool{}
	position := regexp.MustCompile(`\[\d+\]`)
	for _, sample := range definedSamples(t, libvirt) {
		root := ParseAny(t, sample.Input).Root()
		for what, change := range singleChanges(t, sample.Input) {
			kind := root.Attr("type") + root.Child("forward").Attr("mode") + position.ReplaceAllString(what, "")
			if seen[kind] || !All() && crc32.ChecksumIEEE([]byte(kind))%4 != 0 || isNonsense.MatchString(what) {
				continue
			}
			j := judged{Input: change(), Version: libvirt.Version}
			if slices.ContainsFunc(lint.Check(ParseAny(t, j.Input)), func(f lint.Finding) bool { return strings.HasPrefix(f.Rule, "duplicate-") }) {
				continue // Lint reports it, and libvirt reads only one of the two.
			}
			var err error
			if j.Dump, err = libvirt.RoundTrip(t, j.Input); err != nil {
				continue
			}
			if seen[kind], tried = true, tried+1; driftFromOwnDump(t, j) != "" {
				t.Errorf("%s %s: %s", sample.Name, what, strings.ReplaceAll(driftFromOwnDump(t, j), "\n", " | "))
			}
		}
	}
	t.Logf("FIGURE libvirt %s defines %d changed networks and pools, and none has drift from its dump", libvirt.Version, tried)
	Same(t, tried > 300, true)
}

// chosenOnce matches what a network or a pool keeps, and a fresh define chooses anew.
var chosenOnce = regexp.MustCompile(`<uuid>.*</uuid>|<mac address='.*'/>|virbr\w+`)

func TestApplyingANetworkOrAPoolEqualsAFreshDefine(t *testing.T) {
	t.Parallel()
	libvirt, moves := libvirttest.StartSystem(t), 0
	samples := definedSamples(t, libvirt)
	asOne := func(j judged) (input *domainxml.Document, dump []byte) {
		input = ParseAny(t, j.Input)
		Must(t, input.Root().Child("name").SetText("one"))
		if uuid := input.Root().Child("uuid"); uuid != nil {
			Must(t, uuid.Remove())
		}
		dump, err := libvirt.RoundTrip(t, input.Bytes())
		Must(t, err)
		return input, dump
	}
	inputs, dumps := make([]*domainxml.Document, len(samples)), make([][]byte, len(samples))
	for i, j := range samples {
		if ParseAny(t, j.Input).Root().Child("name") != nil {
			inputs[i], dumps[i] = asOne(j)
		}
	}
	for i, previous := range inputs {
		for k, desired := range inputs {
			if previous == nil || desired == nil || previous.Kind() != desired.Kind() || !All() && (i+k)%5 != 0 {
				continue
			}
			what, live := samples[i].Name+" to "+samples[k].Name+": ", ParseAny(t, dumps[i])
			_, err := reconcile.Apply(live, desired, reconcile.Options{Previous: previous, Libvirt: libvirt.Version})
			var got []byte
			if err == nil {
				got, err = libvirt.RoundTrip(t, live.Bytes())
			}
			if moves++; err != nil {
				t.Errorf("%s%v", what, err)
			} else if difference := linesApart(got, dumps[k]); difference != "" {
				t.Errorf("%s%s", what, difference)
			}
		}
	}
	t.Logf("FIGURE libvirt %s: %d moves between networks, or between pools, end where a fresh define does", libvirt.Version, moves)
}

// linesApart returns the lines that only one of two dumps has. Neither the order of entries nor what is kept counts.
func linesApart(got, want []byte) (text string) {
	counts := map[string]int{}
	for sign, dump := range map[int][]byte{1: got, -1: want} {
		for _, line := range strings.Split(chosenOnce.ReplaceAllString(regexp.MustCompile(`<bridge name='[^']*'`).ReplaceAllString(string(dump), "<bridge"), "kept"), "\n") {
			counts[strings.TrimSpace(line)] += sign
		}
	}
	for line, count := range counts {
		if count != 0 {
			text += fmt.Sprintf("%+d %s ", count, line)
		}
	}
	return text
}
