package lint_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/test/lintcases"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/qemuns"
)

func rulesOf(findings []lint.Finding) (rules []string) {
	for _, f := range findings {
		rules = append(rules, f.Rule)
	}
	return rules
}

func TestEveryRule(t *testing.T) {
	manual, err := os.ReadFile(Path("docs/lint.md"))
	Must(t, err)
	tried, messages := map[string]bool{}, ""
	for _, m := range lintcases.All("/srv/file") {
		tried[m.Rule] = true
		d := Parse(t, m.Domain)
		findings, err := lint.Options{Libvirt: m.Libvirt}.Check(d)
		Must(t, err)
		messages += fmt.Sprint(findings)
		i := slices.Index(rulesOf(findings), m.Rule)
		if i < 0 || findings[i].Line != 1 || findings[i].Message == "" || findings[i].Remedy == "" || findings[i].Fixable != (m.Fixed != "") {
			t.Errorf("%s: %.400s\n%+v", m.Rule, m.Domain, findings)
			continue
		}
		if fixed := lint.Fix(d); m.Fixed == "" {
			Same(t, len(fixed) == 0 && d.String() == m.Domain, true)
		} else {
			Same(t, d.String(), m.Fixed)
			Same(t, len(fixed) > 0 && len(lint.Check(d)) == 0, true)
		}
	}
	tried["shared-resource"] = true // by TestShared
	tried["dhcp-address"] = true    // by TestDHCPHosts
	for rule, severity := range lint.Rules {
		if row := fmt.Sprintf("| `%s` | %s |", rule, severity); !strings.Contains(string(manual), row) {
			t.Errorf("docs/lint.md lacks the row %s", row)
		}
		if !tried[rule] {
			t.Errorf("no mistake tries the rule %s", rule)
		}
	}
	Same(t, len(tried), len(lint.Rules))
	for _, element := range domain.Kind.Elements {
		for _, fact := range element.Facts {
			if fact.Why != nil && !strings.Contains(messages, fact.Why.Why) {
				t.Errorf("no mistake shows that %s", fact.Why.Why)
			}
		}
	}
}

func TestShared(t *testing.T) {
	vm := func(name, content string) *domainxml.Document {
		return Parse(t, strings.Replace(Domain(content), "<name>t<", "<name>"+name+"<", 1))
	}
	disk := func(path, more string) string {
		return Devices("<disk type='file'><source file='" + path + "'/><target dev='vda'/>" + more + "</disk>")
	}
	nic := func(mac string) string {
		return Devices("<interface type='user'><mac address='" + mac + "'/></interface>")
	}
	for _, c := range []struct{ a, b, want string }{
		{disk("/i/a", ""), disk("/i//a", ""), "the image of disk vda"},
		{disk("/i/a", ""), disk("/i/b", ""), ""},
		{disk("/i/a", "<readonly/>"), disk("/i/a", "<readonly/>"), ""},
		{disk("/i/a", "<shareable/>"), disk("/i/a", "<shareable/>"), ""},
		{disk("/i/a", "<shareable/>"), disk("/i/a", ""), "the image of disk vda"},
		{nic("52:54:00:00:00:AB"), nic("52:54:00:00:00:ab"), "the MAC of interface"},
	} {
		found := lint.Shared([]*domainxml.Document{vm("a", c.a), nil, vm("b", c.b)})
		Same(t, fmt.Sprint(len(found[0]), len(found[2])), map[bool]string{true: "0 0", false: "1 1"}[c.want == ""])
		Contains(t, fmt.Sprint(found[0]), c.want)
		Same(t, fmt.Sprint(lint.Shared([]*domainxml.Document{vm("a", c.a), vm("a", c.b)})), "[[] []]")
	}
}

func TestCases(t *testing.T) {
	for name, want := range map[string]string{
		"hook-called-repeatedly/after":        "error: QEMU refuses a duplicate fw_cfg name",
		"qemu-block-vanishes/before":          "line 6: error: the prefix qemu is not bound",
		"block-inside-devices/before":         "[misplaced-block]",
		"metadata-without-namespace/before":   "warning: libvirt will drop <shelf>",
		"s390x-no-fwcfg/before":               "error: this machine has no fw_cfg",
		"apparmor-denies-file/before":         "hint: libvirt does not know of this file",
		"wrong-fwcfg-key/before":              "warning: Ignition does not read opt/org.flatcar/config",
		"fwcfg-needs-acpi/before":             "warning: without ACPI",
		"terraform-volume-key-as-path/before": "warning: file= is not an absolute path",
		"set-remedy-hex/before":               "<qemu:device alias='net0'><qemu:frontend><qemu:property name='vectors' type='unsigned' value='16'/>",
		"vnet-name/desired":                   `line 8: warning: libvirt drops or changes dev="vnet0" of <target>`,
		"raw-device-takes-slot/pc":            "line 13: error: this -device takes slot 0x02, which libvirt gives to memballoon",
		"raw-device-takes-slot/q35":           "line 13: error: this -device takes slot 0x01, which libvirt gives to controller pci 1",
		"set-device-obsolete/before":          "<qemu:device alias='ua-sys'><qemu:frontend><qemu:property name='physical_block_size' type='unsigned' value='4096'/>",
	} {
		Contains(t, fmt.Sprint(lint.Check(Case(t, name))), want)
	}
	for _, name := range []string{"apparmor-denies-file/after", "second-define-drops-ignition/before", "unused-xmlns-removed/before", "leading-comment/before"} {
		Same(t, fmt.Sprint(lint.Check(Case(t, name))), "[]")
	}

	Contains(t, fmt.Sprint(lint.Check(Case(t, "typos/before"))), "did you mean <hugepages>?", "cahce of <driver>; did you mean cache?", "did you mean <readonly>?")
	Contains(t, fmt.Sprint(lint.Check(Case(t, "silently-dropped/before"))), "<relaxed>: it applies only", "<vendor_id>: it applies only", "<vcpupin>: the domain has no such vCPU")

	d := Case(t, "qemu-block-vanishes/before")
	before := d.String()
	lint.Fix(d)
	Same(t, d.String(), strings.Replace(before, "'kvm'", "'kvm' "+QEMU, 1))

	d = Case(t, "block-inside-devices/before")
	before = d.String()
	lint.Fix(d)
	Contains(t, d.String(), "  </devices>\n  <qemu:commandline>\n    <qemu:arg value='-no-reboot'/>\n  </qemu:commandline>\n</domain>")
	Must(t, diff.Check([]byte(before), d.Bytes()))
}

func TestAMisspeltChildOfAConsoleWithoutAType(t *testing.T) {
	Contains(t, fmt.Sprint(lint.Check(Parse(t, Domain(Devices("<console><sorce path='/log'><x/></sorce></console>"))))), "did you mean <source>?")
}

func TestDHCPHosts(t *testing.T) {
	for addresses, want := range map[[2]string]string{
		{"10.9.0.2", "10.9.0.3"}: "[]", {"10.9.0.2", "10.9.2"}: "an earlier host has too", {"10.9.0.2", "10.9.1.2"}: `"10.9.1.2" of <host>, which is outside`,
	} {
		Contains(t, fmt.Sprint(lint.Check(ParseAny(t, "<network><name>a</name><ip address='10.9.0.1' netmask='255.255.255.0'><dhcp>"+
			"<host name='a' ip='"+addresses[0]+"'/><host name='b' ip='"+addresses[1]+"'/></dhcp></ip></network>"))), want)
	}
}

func TestDevicesMayShareAMultiplexerOrABlockNode(t *testing.T) {
	for _, shared := range [][3]string{
		{"-chardev", "null,id=a,mux=on", "pci-serial,chardev=a"}, {"-blockdev", "null-co,node-name=a,read-only=on", "virtio-blk-pci,drive=a"},
	} {
		d := Parse(t, Domain(Args(shared[0], shared[1], "-device", shared[2]+",addr=0x10", "-device", shared[2]+",addr=0x11")))
		Same(t, fmt.Sprint(lint.Check(d)), "[]")
	}
}

func TestFixCorrectsTheNamespaceOfANetworkOrAPool(t *testing.T) {
	for _, right := range []string{
		"<network xmlns:d='http://libvirt.org/schemas/network/dnsmasq/1.0'><name>a</name><d:options><d:option value='log-queries'/></d:options></network>",
		"<pool type='netfs' xmlns:fs='http://libvirt.org/schemas/storagepool/fs/1.0'><name>a</name><source><host name='h'/><dir path='/d'/></source>" +
			"<target><path>/p</path></target><fs:mount_opts><fs:option name='ro'/></fs:mount_opts></pool>",
	} {
		d := ParseAny(t, strings.Replace(right, "http:", "https:", 1))
		Contains(t, fmt.Sprint(lint.Check(d)), "error: libvirt ignores", "[wrong-namespace]")
		lint.Fix(d)
		Same(t, d.String(), right)
	}
}

func TestAFixChangesNothingThatWorks(t *testing.T) {
	for _, r := range lintcases.Revivals() {
		d := Parse(t, r.Domain)
		fixable := slices.ContainsFunc(lint.Check(d), func(f lint.Finding) bool { return f.Fixable })
		lint.Fix(d)
		Same(t, d.String(), r.Fixed)
		Same(t, fixable, r.Fixed != r.Domain)
	}
	d := Case(t, "fix-revives-duplicate/before")
	lint.Fix(d)
	Same(t, strings.Count(d.String(), "virtio-rng-pci,id=a"), 1)
	Same(t, fmt.Sprint(qemuns.Args(d)), "[-device virtio-rng-pci,id=a]")

	d = Case(t, "fix-keeps-corrupt-ignition/before")
	want := regexp.MustCompile("<sysinfo.*</sysinfo>").ReplaceAllString(d.String(), "")
	lint.Fix(d)
	Same(t, d.String(), want)
}

func TestFindingsHoldNoSecret(t *testing.T) {
	findings := lint.Check(Parse(t, Domain(Args("-fw_cfg", "name=opt/a,string=x,hunter2", "-fw_cfg string=hunter2", "hunter2", "-set", "device.a.password=hunter2"))))
	Same(t, len(findings), 4)
	Same(t, strings.Contains(fmt.Sprintf("%#v", findings), "hunter2"), false)
}

func FuzzFixSettles(f *testing.F) {
	for _, m := range lintcases.All("/f") {
		if len(m.Domain) < 1000 {
			f.Add([]byte(m.Domain))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := domainxml.Parse(data)
		if err != nil {
			return
		}
		if fixed := lint.Fix(d); len(fixed) == 0 {
			Same(t, string(d.Bytes()), string(data))
		}
		again := Parse(t, d.Bytes())
		Same(t, fmt.Sprint(lint.Check(again)), fmt.Sprint(lint.Check(d)))
		Same(t, fmt.Sprint(lint.Fix(again)), "[]")
	})
}
