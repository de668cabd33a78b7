package diff_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func outline(report diff.Report) string {
	var lines []string
	for _, c := range report {
		lines = append(lines, fmt.Sprintf("%s %s %s", c.Kind, c.Loss, strings.TrimPrefix(c.Path, "/domain/")))
	}
	return strings.Join(lines, "; ")
}

// compare also checks that Check sees the same losses, and that every path selects one node.
func compare(t *testing.T, before, after string) diff.Report {
	t.Helper()
	report := diff.Compare(Parse(t, before), Parse(t, after))
	loss := new(diff.LossError)
	if err := diff.Check([]byte(before), []byte(after)); err != nil && !errors.As(err, &loss) {
		t.Fatal(err)
	}
	Same(t, loss.Lost.String(), report.Lost().String())
	for _, c := range report {
		selected(t, Parse(t, map[bool]string{true: after, false: before}[c.Kind == diff.Added]), c.Path)
	}
	return report
}

const (
	ignition = "name=opt/com.coreos/config,file=/i"
	arg      = "qemu:commandline/qemu:arg"
)

func env(names ...string) string {
	return "<qemu:commandline><qemu:env name='" + strings.Join(names, "'/><qemu:env name='") + "'/></qemu:commandline>"
}

func disk(dev, content string) string {
	return "<disk><source file='/" + dev + "'/><target dev='" + dev + "'/>" + content + "</disk>"
}

func nic(last, content string) string {
	return "<interface><mac address='52:54:00:00:00:" + last + "'/><model type='virtio'/>" + content + "</interface>"
}

func pci(bus, slot int) string {
	return fmt.Sprintf("<address type='pci' bus='%d' slot='%d'/>", bus, slot)
}

func port(index, slot int) string {
	return fmt.Sprintf("<controller type='pci' index='%d' model='pcie-root-port'>%s</controller>", index, pci(0, slot))
}

func scsi(model, address string) string {
	return fmt.Sprintf("<controller type='scsi' index='0' model='%s'>%s</controller>", model, address)
}

func TestCompare(t *testing.T) {
	const override = "<qemu:override><qemu:device alias='a'><qemu:frontend><qemu:property name='p' value='1'/></qemu:frontend></qemu:device></qemu:override>"
	const bare = "<controller type='usb' model='none'/><memballoon model='none'/>"
	const sda = "devices/disk[target/@dev='sda']"
	for _, c := range []struct{ before, after, want string }{
		// No difference.
		{Args("-a", "b"), Args("-a") + Args("b") + "<qemu:override/>", ""},
		{Args("-fw_cfg", ignition), Args("--fw_cfg", "file=/i,name=opt/com.coreos/config,"), ""},
		{Args("-S"), "<qemu:commandline><qemu:arg qemu:value='-S'/></qemu:commandline>", ""},
		{"<currentMemory unit='MB'>100</currentMemory><uuid>ABCDEF00112233445566778899AABBCC</uuid>", "<uuid>abcdef00-1122-3344-5566-778899aabbcc</uuid><currentMemory>97657</currentMemory>", ""},
		{Devices(disk("vda", ""), disk("vdb", ""), nic("AA", pci(0, 8)), nic("02", pci(0, 9))), Devices(nic("02", pci(0, 9)), disk("vdb", ""), nic("aa", "<address slot='010' type='pci' bus='0x00'/>"), disk("vda", "")), ""},
		{"<vcpu cpuset='0-3,^2'>1</vcpu>", "<vcpu cpuset='0,1,3'> 1 </vcpu>", ""},

		// The qemu namespace.
		{Args("-a", "1", "-b", "2"), Args("-b", "2"), "removed qemu " + arg + "[2]"},
		{Args("-m", "1"), Args("-m", "2", "-S"), "modified qemu " + arg + "[2]; added none " + arg + "[3]"},
		{Args("-device", "a"), Args("-device", "b"), "removed qemu " + arg + "[2]; added none " + arg + "[2]"},
		{Args("-S", "-usb"), Args("-usb", "-S"), "reordered qemu " + arg + "[1]"},
		{Args("-S", "-S"), Args("-S"), "removed qemu " + arg + "[2]"},
		{Args("-chardev", "x", "-device", "y"), Args("-chardev", "y", "-device", "x"), "removed qemu " + arg + "[2]; removed qemu " + arg + "[4]; added none " + arg + "[2]; added none " + arg + "[4]"},
		{env("A", "B"), env("B", "A"), "reordered qemu qemu:commandline/qemu:env[@name='A']"},
		{env("A", "B"), "", "removed qemu qemu:commandline/qemu:env[@name='A']; removed qemu qemu:commandline/qemu:env[@name='B']"},
		{"<qemu:capabilities><qemu:add capability='a'/></qemu:capabilities>", "<qemu:capabilities><qemu:del capability='a'/></qemu:capabilities>",
			"removed qemu qemu:capabilities/qemu:add[@capability='a']; added none qemu:capabilities/qemu:del[@capability='a']"},
		{override, strings.Replace(override, "'1'", "'2'", 1), "modified qemu qemu:override/qemu:device[@alias='a']/qemu:frontend/qemu:property[@name='p']/@value"},
		{override, "", "removed qemu qemu:override/qemu:device[@alias='a']/qemu:frontend/qemu:property[@name='p']"},
		{"<qemu:deprecation behavior='omit'/><qemu:future/>", "", "removed qemu qemu:deprecation; removed qemu qemu:future"},
		{"<qemu:commandline><qemu:arg value='a' x='1'/></qemu:commandline>", Args("a"), "removed qemu " + arg + "/@x"},
		{"<qemu:commandline x='1'><qemu:arg value='a'/></qemu:commandline>", Args("a"), "removed qemu qemu:commandline/@x"},
		{Devices(Args("-S")), "", "removed none devices; removed qemu devices/qemu:commandline"},
		{Devices(Args("-S")), "<devices/>" + Args("-S"), "removed none devices/qemu:commandline; added none " + arg},

		// fw_cfg.
		{Args("-fw_cfg", ignition), Sysinfo("<entry name='opt/com.coreos/config' file='/i'/>"), "modified none " + arg + "[2]"},
		{Args("-fw_cfg", ignition), Args("-fw_cfg", ignition+"2"), "modified fw_cfg " + arg + "[2]"},
		{Args("-fw_cfg", ignition), Args("-fw_cfg", "name=opt/org.flatcar-linux/config,file=/i"), "modified fw_cfg " + arg + "[2]"},
		{Args("-fw_cfg", ignition), Args("-fw_cfg " + ignition), "modified fw_cfg " + arg + "[2]"},
		{Args("-fw_cfg", "opt/a,string=a,,b"), Args("-fw_cfg", "opt/a,string=a,b"), "modified fw_cfg " + arg + "[2]"},
		{Args("-fw_cfg", `opt/a,string={"a":1}`), Sysinfo(`<entry name='opt/a'>{"a":1}</entry>`), "modified fw_cfg " + arg + "[2]"},
		{Args("-fw_cfg", ignition, "-fw_cfg", ignition), Args("-fw_cfg", ignition), "removed none " + arg + "[4]"},
		{Sysinfo("<entry name='opt/a'>x</entry>"), "<sysinfo type='smbios'><entry name='opt/a'>x</entry></sysinfo>", "added none sysinfo[@type='smbios']; removed fw_cfg sysinfo[@type='fwcfg']/entry[@name='opt/a']"},

		// Other namespaces.
		{"<metadata><a xmlns='u' x='1' y='1'/></metadata>", "<metadata><p:a xmlns:p='u' x='2'/></metadata>",
			"modified none metadata/*[local-name()='a' and namespace-uri()='u']/@x; removed namespace metadata/*[local-name()='a' and namespace-uri()='u']/@y"},
		{"<metadata><p:a xmlns:p='u'/></metadata>", "<metadata><p:a/></metadata>", "removed namespace metadata/*[local-name()='a' and namespace-uri()='u']"},
		{"<metadata><a xmlns='u'/></metadata>", "<metadata/><metadata><a xmlns='u'/></metadata>",
			"removed namespace metadata/*[local-name()='a' and namespace-uri()='u']; added none metadata[2]/*[local-name()='a' and namespace-uri()='u']"},
		{"<metadata><a xmlns='u'/></metadata>", "<metadata><b xmlns='u'/><a xmlns='u'/></metadata>",
			"added none metadata/*[local-name()='b' and namespace-uri()='u']; removed namespace metadata/*[local-name()='a' and namespace-uri()='u']"},
		{"<qemu:deprecation behavior='crash'/>", "<qemu:deprecation behavior='none'/><qemu:deprecation behavior='crash'/>", "modified qemu qemu:deprecation/@behavior; added none qemu:deprecation[2]"},
		{"<metadata><a><b/><c/></a></metadata>", "<metadata><a><c/><b/></a></metadata>", "reordered none metadata/a/b"},
		{"<x:namespace xmlns:x='http://libvirt.org/schemas/domain/lxc/1.0'/>", "", "removed namespace lxc:namespace"},

		// The rest of the domain.
		{"<os><boot dev='hd'/><boot dev='cdrom'/></os>", "<os><boot dev='cdrom'/><boot dev='hd'/></os>", "reordered none os[2]/boot[1]"},
		{Devices(disk("sda", ""), disk("sdb", "")), Devices(disk("sda", ""), disk("sdc", "<readonly/>")), "removed none devices/disk[target/@dev='sdb']; added none devices/disk[target/@dev='sdc']"},
		{Devices(nic("01", "")), Devices(nic("02", "")), "modified none devices/interface[mac/@address='52:54:00:00:00:01']/mac/@address"},

		{Devices("<channel><target name='a'/></channel>"), Devices("<channel><target name='b'/></channel>"), "removed none devices/channel[target/@name='a']; added none devices/channel[target/@name='b']"},

		// Addresses.
		{Devices(nic("01", ""), nic("02", "")), Devices(nic("02", ""), nic("01", "")),
			"reordered none devices/interface[mac/@address='52:54:00:00:00:01']; modified address devices/interface[mac/@address='52:54:00:00:00:01']; modified address devices/interface[mac/@address='52:54:00:00:00:02']"},
		{Devices(bare, port(1, 2), disk("vda", pci(1, 0))), Devices(bare, port(1, 2), port(2, 1), disk("vda", pci(1, 0))),
			"added none devices/controller[@type='pci' and @index='2']; modified address devices/disk[target/@dev='vda']/address"},
		{Devices(scsi("virtio-scsi", pci(0, 3)), disk("sda", "")), Devices(scsi("virtio-scsi", pci(0, 4)), disk("sda", "")),
			"modified address devices/controller[@type='scsi' and @index='0']/address; modified address " + sda},
		{Devices(scsi("virtio-scsi", pci(0, 3)), disk("sda", "")), Devices(scsi("lsilogic", pci(0, 3)), disk("sda", "")),
			"modified none devices/controller[@type='scsi' and @index='0']/@model; modified address " + sda},
		{Devices(disk("sda", "<address type='drive' controller='0'/>")), Devices(disk("sda", "<address type='drive' controller='1'/>")), "modified address " + sda + "/address"},
		{Devices(disk("vda", "<address type='ccw' devno='0x1'/>")), Devices(disk("vda", "<address type='ccw' devno='2'/>")), "modified address devices/disk[target/@dev='vda']/address"},
	} {
		if got := outline(compare(t, Domain(c.before), Domain(c.after))); got != c.want {
			t.Errorf("%s\n%s\ngot:  %s\nwant: %s", c.before, c.after, got, c.want)
		}
	}
}

func TestAddressesWhereNothingCanBePredicted(t *testing.T) {
	i440fx := func(address string) string {
		return strings.Replace(Domain(Devices(disk("vda", address))), "q35", "pc", 1)
	}
	Same(t, len(compare(t, i440fx(""), i440fx(pci(0, 4))).Lost()), 0)
	Contains(t, compare(t, i440fx(pci(0, 4)), i440fx(pci(0, 5))).Lost().String(), "0000:00:04.0 to 0000:00:05.0")
	Contains(t, compare(t, i440fx(pci(0, 4)), i440fx("")).Lost().String(), "to no fixed address")
}

func TestALostDeclarationIsNamed(t *testing.T) {
	before := Domain(Args("-fw_cfg", ignition))
	for _, replacement := range []string{"", "xmlns:qemu='https://libvirt.org/schemas/domain/qemu/1.0'", "xmlns:_xmlns='xmlns' _xmlns:" + QEMU[6:]} {
		after := strings.Replace(before, QEMU, replacement, 1)
		Contains(t, compare(t, before, after).Lost().String(), "lost the declaration", "Ignition config opt/com.coreos/config removed")
		if !strings.Contains(replacement, "_xmlns") {
			Same(t, outline(compare(t, after, before).Lost()), "")
		}
	}
}

func TestTheIgnitionDiskIsIgnition(t *testing.T) {
	s390x := func(content string) string { return "<domain><os><type arch='s390x'/></os>" + content + "</domain>" }
	before := s390x(Devices(disk("vda", "<serial>ignition</serial>")))
	for _, after := range []string{s390x(""), s390x(Devices()), s390x(Devices(disk("vda", ""))), strings.Replace(before, "'/vda'", "'/x'", 1)} {
		lost := compare(t, before, after).Lost()
		if len(lost) != 1 || lost[0].Loss != diff.LossFwCfg || !strings.Contains(lost[0].Summary, "Ignition") {
			t.Errorf("%s: %v", after, lost)
		}
	}
}

func TestCases(t *testing.T) {
	for name, want := range map[string][]string{
		"second-define-drops-ignition": {"Ignition", "opt/com.coreos/config", "line 18"},
		"go-prefixed-tag":              {"-no-reboot"},
		"pci-address-shift":            {"disk vda moved from bus 2 to bus 5"},
		"qemu-block-vanishes":          {"-no-reboot"},
		"metadata-without-namespace":   {"shelf"},
		"apparmor-denies-file":         nil,
		"hook-called-repeatedly":       {"has lost its effect", "QEMU fails at start"},
		"option-overridden":            {"-cpu host,kvm=off has lost its effect: a later -cpu overrides it"},
		"override-alias-dropped":       {"has lost its effect: nothing has the id ua-"},
		"usb-port-filled-in":           nil,
	} {
		lost := compare(t, Case(t, name+"/before").String(), Case(t, name+"/after").String()).Lost()
		Same(t, len(lost), min(1, len(want)))
		Contains(t, lost.String(), want...)
	}
	for _, name := range []string{"go-prefix-rewritten", "unused-xmlns-removed"} {
		Same(t, diff.Compare(Case(t, name+"/before"), Case(t, name+"/after")).String(), "")
	}
}

func TestContentThatStaysCanLoseItsEffect(t *testing.T) {
	override := func(alias, value string) string {
		return "<qemu:override><qemu:device alias='" + alias + "'><qemu:frontend><qemu:property name='p' type='string' value='" + value + "'/></qemu:frontend></qemu:device></qemu:override>"
	}
	variable := func(value string) string {
		return "<qemu:commandline><qemu:env name='A' value='" + value + "'/></qemu:commandline>"
	}
	aliased := Devices(disk("vda", "<alias name='ua-a'/>"))
	const assumed = "<qemu:capabilities><qemu:add capability='a'/></qemu:capabilities>"
	for _, c := range []struct{ before, after, why string }{
		{Args("-cpu", "a"), Args("-cpu", "a", "-cpu", "b"), "a later -cpu overrides it"},
		{Args("-cpu", "a"), Args("-cpu", "b", "-cpu", "a"), ""},
		{Args("-cpu", "a"), Args("-cpu", "a", "-cpu", "a"), ""},
		{Args("-cpu", "a", "-cpu", "b"), Args("-cpu", "a", "-cpu", "b", "-S"), ""},
		{Args("-boot", "menu=on"), Args("-boot", "menu=on", "-boot", "strict=on"), ""},
		{Args("-boot", "menu=on"), Args("-boot", "menu=on", "-boot", "strict=on,menu=off"), "a later -boot"},
		{Args("-device", "a,id=x"), Args("-device", "a,id=x", "-device", "b,id=x"), "QEMU fails at start"},
		{Args("-machine", "hpet=on"), Args("-machine", "hpet=on", "-no-hpet"), "a later -machine"},
		{Args("-smbios", "type=1,serial=a"), Args("-smbios", "type=1,serial=a", "-smbios", "type=0x1,serial=b"), "a later -smbios"},
		{Args("-no-reboot"), Args("-no-reboot", "-action", "reboot=reset"), "a later -action"},
		{Args("-device", "a,id=x,mac=1"), Args("-device", "a,id=x,mac=1", "-set", "device.x.mac=2"), "a -set overrides its mac"},
		{variable("1"), variable("1") + variable("2"), "a later variable"},
		{assumed, assumed + strings.Replace(assumed, "add", "del", 1), "also deleted"},
		{aliased + override("ua-a", "1"), aliased + override("ua-a", "1") + override("ua-a", "2"), "a later property"},
		{aliased + override("ua-a", "1"), Devices(disk("vda", "")) + override("ua-a", "1"), "nothing has the id ua-a"},
		{Devices(nic("01", pci(0, 8))) + override("net0", "1"), Devices(nic("02", pci(0, 9)), nic("01", pci(0, 8))) + override("net0", "1"), "another device as net0"},
		{"<iothreads>1</iothreads>" + Args("-device", "a,iothread=iothread1"), Args("-device", "a,iothread=iothread1"), "nothing has the id iothread1"},
	} {
		lost := compare(t, Domain(c.before), Domain(c.after)).Lost().String()
		if (lost == "") != (c.why == "") || !strings.Contains(lost, c.why) {
			t.Errorf("%s\n%s\n%s", c.before, c.after, lost)
		}
	}
	before := Domain(Args("-fw_cfg", ignition, "-global", "ICH9-LPC.disable_s3=1"))
	for why, after := range map[string]string{
		"without ACPI": strings.Replace(before, "<acpi/>", "", 1), "no fw_cfg device": OnS390x(before),
		"no ICH9-LPC": strings.Replace(before, "q35", "pc", 1), "not one of QEMU's": strings.Replace(before, "'qemu'", "'lxc'", 1),
	} {
		Contains(t, compare(t, before, after).Lost().String(), why)
	}
}

func TestAPolicy(t *testing.T) {
	before, after := []byte(Domain("<title>a</title>", Args("-S"))), []byte(Domain())
	allowQEMU := func(c diff.Change) bool { return c.Loss == diff.LossQEMU }
	Fails(t, diff.Policy{}.Check(before, after), "-S")
	Must(t, diff.Policy{Allow: allowQEMU}.Check(before, after))
	Fails(t, diff.Policy{Strict: true, Allow: allowQEMU}.Check(before, after), "title removed")
}

func TestCheckKeepsNothingOfItsInput(t *testing.T) {
	text := Domain("<title>old</title><metadata><a xmlns='urn:a'>1</a></metadata>", Args("-name", "one", "-S"))
	for _, other := range []string{Domain(Args("-name", "two")), "<domain><abc></def></domain>", "<network/>"} {
		before, after := []byte(text), []byte(other)
		err := diff.Policy{Strict: true}.Check(before, after)
		loss := new(diff.LossError)
		errors.As(err, &loss)
		shown := func() string { return fmt.Sprintf("%v %#v", err, loss.Lost) }
		want := shown()
		clear(before)
		clear(after)
		Same(t, shown(), want)

		before, after, loss = []byte(text), []byte(other), new(diff.LossError)
		err = diff.Policy{Strict: true, Allow: func(diff.Change) bool { clear(before); clear(after); return false }}.Check(before, after)
		errors.As(err, &loss)
		Same(t, shown(), want)
	}
}

func TestAMoveIsSeenAmongFewDevicesAndAmongMany(t *testing.T) {
	for _, count := range []int{1, 100} {
		var drives string
		for i := range count {
			drives += fmt.Sprintf("<disk><target dev='sd%c%c' bus='scsi'/><address type='drive' unit='%d'/></disk>", 'a'+i/26, 'a'+i%26, i)
		}
		domain := func(slot, unit int) string {
			return Domain(Devices(scsi("virtio-scsi", pci(0, 3)), drives, disk("vda", pci(0, slot)),
				fmt.Sprintf("<disk><target dev='sdz' bus='scsi'/><address type='drive' unit='%d'/></disk>", unit)))
		}
		Same(t, outline(compare(t, domain(4, 200), domain(5, 201)).Lost()),
			"modified address devices/disk[target/@dev='vda']/address; modified address devices/disk[target/@dev='sdz']/address")
	}
}

func TestSecretsAreRedacted(t *testing.T) {
	for _, content := range []string{
		Args("-fw_cfg", "name=opt/a,string=hunter2"), Args("-fw_cfg", "string=hunter2,name=opt/a"), Args("-fw_cfg", `name=opt/a,string={"a":1,"hunter2":2}`),
		Args("-fw_cfg", `{"x":"hunter2"}`), Args("-fw_cfg", "name=opt/a,hunter2"), Args("-fw_cfg name=opt/a,string=hunter2"), Devices(Args("-fw_cfg", "opt/a,string=hunter2")),
		Args("-object", "secret,id=s,data=hunter2"), Args("-object", `{"qom-type":"secret","data":"hunter2"}`), Args("-spice", "port=1,password=hunter2"),
		Args("-smbios", "type=11,value=hunter2"), Args("-smbios", "value=hunter2,type=11"), Args("-smbios type=11,value=hunter2"),
		"<metadata><password xmlns='u'><value>hunter2</value></password></metadata>", Args("-drive", "file=https://me:hunter2@host/x"),
		"<qemu:commandline><qemu:env name='API_TOKEN' value='hunter2'/></qemu:commandline>",
		Sysinfo("<entry name='opt/a'>hunter2</entry>"), "<sysinfo type='smbios'><oemStrings><entry>hunter2</entry></oemStrings></sysinfo>",
		Devices("<graphics type='vnc' passwd='hunter2'/>"), Devices("<disk><source><cookies><cookie name='c'>hunter2</cookie></cookies></source></disk>"),
		"<metadata><a xmlns='u'><adminPassword>hunter2</adminPassword></a></metadata>", "<os><cmdline>root=x password=hunter2</cmdline></os>",
	} {
		with := Parse(t, Domain(content))
		for _, other := range []string{Domain(), Domain(strings.Replace(content, "hunter2", "hunter3", 1))} {
			for _, pair := range [][2]*domainxml.Document{{with, Parse(t, other)}, {Parse(t, other), with}} {
				if text := fmt.Sprintf("%#v", diff.Compare(pair[0], pair[1])); strings.Contains(text, "hunter") || !strings.Contains(text, "[masked]") {
					t.Errorf("%s: %s", content, text)
				}
				Contains(t, fmt.Sprintf("%#v", diff.Options{ShowSecrets: true}.Compare(pair[0], pair[1])), "hunter2")
			}
		}
	}
}

func TestReportsAreSafeForATerminal(t *testing.T) {
	const hostile = "&#x9b;31m&#10;&#x202e;"
	report := compare(t, Domain(Devices(disk(hostile, "")), Args(hostile)), Domain(Devices()))
	Contains(t, report.String(), `\u009b31m\n\u202e`)
	Same(t, strings.ContainsAny(report.String(), "\u009b\u202e"), false)
	Same(t, strings.Count(report.String(), "\n"), len(report))
}

func TestCheckNamesTheBadSide(t *testing.T) {
	Fails(t, diff.Check(nil, nil), "before", "empty")
	err := diff.Check([]byte(Domain()), []byte("<network/>"))
	Fails(t, err, "after")
	Same(t, errors.Is(err, domainxml.ErrNotDomain), true)
	Same(t, outline(diff.Compare(nil, Parse(t, "<domain a='1'><b/></domain>"))), "added none b")
}

// FuzzCheckAgreesWithCompare rewrites a domain by putting text in the place of a part of it.
func FuzzCheckAgreesWithCompare(f *testing.F) {
	for _, file := range Files(f, Path("testdata/cases")) {
		for _, mark := range []string{"<devices>", "<metadata>", "<qemu:commandline>", "</os>", "</domain>"} {
			if at := strings.Index(string(file.Data), mark); at >= 0 {
				f.Add(string(file.Data), uint16(at), uint8(0), port(7, 1))
				f.Add(string(file.Data), uint16(at+len(mark)), uint8(0), "<qemu:arg value='-name'/>")
			}
		}
	}
	f.Fuzz(func(t *testing.T, before string, at uint16, length uint8, text string) {
		from := min(int(at), len(before))
		after := before[:from] + text + before[min(from+int(length), len(before)):]
		a, errBefore := domainxml.Parse([]byte(before))
		b, errAfter := domainxml.Parse([]byte(after))
		if errBefore == nil && errAfter == nil {
			Same(t, len(compare(t, a.String(), b.String())) == 0, len(compare(t, b.String(), a.String())) == 0)
		}
	})
}
