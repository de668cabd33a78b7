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
		text += f.String() + "\n"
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

// isNonsense matches a blank value, and a number in the place of an IP address, which libvirt reads as inet_aton does.
// It also matches a driver's model without a name, which libvirt 11.3 dumps outside its <forward>.
var isNonsense = regexp.MustCompile(`= $|gains driver model=|(addr|address|netmask|server|ip|start|end|gateway)=\d+$`)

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
