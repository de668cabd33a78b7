package reconcile_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/reconcile"
)

// infrastructure returns a network or a pool of the test data, with replacements given as old, new, old, new.
func infrastructure(t *testing.T, name string, replacements ...string) string {
	t.Helper()
	data, err := os.ReadFile(Path("testdata/infrastructure/" + name + ".xml"))
	Must(t, err)
	for i := 0; i < len(replacements); i += 2 {
		Contains(t, string(data), replacements[i])
	}
	return strings.NewReplacer(replacements...).Replace(string(data))
}

func TestUpdateKeepsWhatTheStructOfANetworkOrAPoolLacks(t *testing.T) {
	unknown := []string{"<lease ", "<later on='yes'/><lease "}
	office := ParseAny(t, infrastructure(t, "office.network", unknown...))
	Must(t, domainxml.Update(office, func(n *libvirtxml.Network) error {
		dhcp := n.IPs[0].DHCP
		dhcp.Hosts = dhcp.Hosts[1:]
		dhcp.Hosts[0].IP = "192.168.50.12"
		return nil
	}))
	Same(t, office.String(), infrastructure(t, "office.network", append(unknown, "50.11", "50.12",
		"\n      <host mac=\"52:54:00:AA:00:01\" name=\"printer\" ip=\"192.168.50.10\"/>", "")...))

	share := ParseAny(t, infrastructure(t, "share.pool"))
	var path string
	Must(t, domainxml.Update(share, func(p *libvirtxml.StoragePool) error {
		path, p.Target.Path = p.Target.Path, "/mnt/other"
		return nil
	}))
	Same(t, share.String(), infrastructure(t, "share.pool", ">"+path+"<", ">/mnt/other<"))
}

func TestDroppedNamespaceContentIsALossAndComesBack(t *testing.T) {
	rbd := "<pool type='rbd' xmlns:rbd='http://libvirt.org/schemas/storagepool/rbd/1.0'>\n  <name>a</name>\n" +
		"  <rbd:config_opts>\n    <rbd:option name='client_mount_timeout' value='45'/>\n  </rbd:config_opts>\n</pool>\n"
	for prefix, whole := range map[string]string{"dnsmasq:": infrastructure(t, "office.network"), "fs:": infrastructure(t, "share.pool"), "rbd:": rbd} {
		damaged := ""
		for _, line := range strings.SplitAfter(whole, "\n") {
			if !strings.Contains(line, "<"+prefix) && !strings.Contains(line, "</"+prefix) {
				damaged += line
			}
		}
		Contains(t, fmt.Sprint(diff.Check([]byte(whole), []byte(damaged))), prefix)
		restored := ParseAny(t, damaged)
		remaining, err := reconcile.Restore(restored, ParseAny(t, whole))
		Must(t, err)
		Same(t, remaining.String()+strings.Join(strings.Fields(restored.String()), ""), strings.Join(strings.Fields(whole), ""))
	}
}

func TestSpellingsOfANetworkOrAPoolAreNoDifference(t *testing.T) {
	hosts := func(hosts string) *domainxml.Document {
		return ParseAny(t, "<network><name>a</name><ip address='10.0.0.1' prefix='24'><dhcp>"+hosts+"</dhcp></ip></network>")
	}
	const a, b = "<host mac='52:54:00:aa:00:01' ip='10.0.0.2'/>", "<host name='b' ip='10.0.0.3'/>"
	Same(t, diff.Compare(hosts(a+b), hosts(b+strings.Replace(a, "aa", "AA", 1))).String(), "")
	Contains(t, diff.Compare(hosts(a+b), hosts(b+strings.Replace(a, "0.2", "0.4", 1))).String(), "changed from 10.0.0.2 to 10.0.0.4")

	size := func(capacity string) *domainxml.Document {
		return ParseAny(t, "<pool type='dir'><name>a</name>"+capacity+"</pool>")
	}
	Same(t, diff.Compare(size("<capacity unit='KiB'>2</capacity>"), size("<capacity>2048</capacity>")).String(), "")
}

func TestLintKnowsTheNamesOfNetworksAndPools(t *testing.T) {
	Same(t, len(lint.Check(ParseAny(t, infrastructure(t, "office.network")))), 0)
	Contains(t, fmt.Sprint(lint.Check(ParseAny(t, infrastructure(t, "office.network", "localOnly", "localonly")))), "did you mean localOnly")
	Contains(t, fmt.Sprint(lint.Check(ParseAny(t, infrastructure(t, "images.pool", "path>", "pth>")))), "did you mean <path>")
}

func TestAReportMasksWhatADnsmasqOptionMayHide(t *testing.T) {
	for option, shown := range map[string]string{
		"dhcp-option=option:root-path,iscsi:user:hunter2@10.8.0.9::::iqn": "dhcp-option=option:root-path,[masked]",
		"txt-record=a.test,hunter2":                                       "txt-record=[masked]", "dhcp-option=114,hunter2,12345": "dhcp-option=114,[masked]'",
		"dhcp-option=42,10.0.0.1": "dhcp-option=42,10.0.0.1", "server=/a.test/10.0.0.1": "server=/a.test/10.0.0.1", "log-queries": "log-queries",
	} {
		report := diff.Compare(ParseAny(t, infrastructure(t, "office.network")), ParseAny(t, infrastructure(t, "office.network",
			"</dnsmasq:options>", "<dnsmasq:option value='"+option+"'/></dnsmasq:options>", "dhcp-option=42,192.168.50.1", "no-hosts")))
		Contains(t, report.String(), strings.TrimSuffix(shown, "'"))
		Same(t, strings.Contains(fmt.Sprintf("%#v", report), "hunter2"), false)
	}
}
