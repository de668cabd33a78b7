package main

import (
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestEditWarnsOfWhatWasHardlyMeant(t *testing.T) {
	for want, flags := range map[string][]string{
		"<currentMemory>, which is what the guest gets at boot, is still 4 GiB": {"--set", "/domain/memory=8388608"},
		"did you mean cache?":  {"--ensure", "//disk/driver/@cahce=none"},
		"use --replace":        {"--set", "/domain/name=<name>x</name>"},
		"write a whole number": {"--set", "/domain/vcpu=four"},
		"without <name>":       {"--remove", "/domain/name"},
		"without <target":      {"--remove", "//disk/target"},
		"[refused-setting]":    {"--ensure", "/domain/vcpu/@current=9"},
	} {
		Contains(t, domkeep("", append([]string{"edit", node}, flags...)...).is(t, 0).stderr, "warning: ", want)
	}
	domkeep("", "edit", casePath("secure-boot-edit/live"), "--set", "//feature[@name='enrolled-keys']/@enabled=no").
		is(t, 0, "warning: the firmware changed, but <loader> and the template of <nvram> still name the old files")
	Same(t, domkeep("", "edit", node, "--set", "/domain/memory|/domain/currentMemory=8388608", "--remove", "//graphics", "--missing-ok").is(t, 0).stderr, "")
	domkeep("", "edit", node, "--add", "/domain=<cpu/>").is(t, 2, "takes only one", "--replace")
	domkeep("", "edit", node, "--set", "//graphics/@port=1", "--missing-ok").is(t, 2, "matches nothing")
	domkeep("", "qemu", "add", node, "--override", "ua-root.x:unsigned=0x10").is(t, 0, "value='16'")
	overridden := Path("testdata/golden/qemu.xml")
	domkeep("", "edit", overridden, "--set", "//qemu:property/@value=0x200").is(t, 0, "value='512'")
	domkeep("", "edit", overridden, "--add", "//qemu:frontend=<qemu:property name='x' type='signed' value='0x20'/>").is(t, 0, "value='32'")
	Same(t, domkeep("", "edit", node, "--ensure", "/domain/uuid="), result{stdout: readFile(t, node)})
}

func TestEveryCommandTakesDomainsInsideOtherFiles(t *testing.T) {
	inner := strings.TrimSpace(readFile(t, original))
	holders := []func(string) string{
		func(d string) string { return "<domstatus pid='1'><!-- kept -->" + d + "</domstatus>" },
		func(d string) string { return "<domaincheckpoint><name>c</name>" + d + "</domaincheckpoint>" },
		func(d string) string { return snapshotOf(d, d) },
	}
	for _, hold := range holders {
		for _, args := range [][]string{
			{"ignition", "set", "-", "--file", "/a"}, {"ignition", "remove", "-"}, {"fwcfg", "set", "opt/a", "-", "--string", "b"}, {"qemu", "add", "-", "--", "-S"},
			{"ports", "reserve", "3", "-"}, {"ports", "pin", "-"}, {"minimize", "-"}, {"lint", "--fix", "-"}, {"edit", "-", "--ensure", "/domain/title=x"},
			{"restore", node, "-"}, {"apply", write(t, t.TempDir(), "d.xml", "<domain><title>x</title></domain>"), "-"},
		} {
			Same(t, domkeep(hold(inner), args...).stdout, hold(domkeep(inner, args...).stdout))
		}
		domkeep(hold(strings.TrimSpace(readFile(t, damaged))), "check", write(t, t.TempDir(), "a.xml", hold(inner)), "-").is(t, 1, "Ignition config")
		domkeep(hold(inner), "ignition", "get", "-").is(t, 0, "opt/com.coreos/config")
	}
	Same(t, domkeep(holders[0](Domain(Devices("<disk><source file='/a'/><target dev='vda'/><privateData><qom name='x'/></privateData></disk>"))), "lint", "-"), result{})
}

func TestOtherXMLIsReadEditedAndCompared(t *testing.T) {
	const network = "<network>\n  <name>n</name>\n  <domain name='lan'/>\n</network>\n"
	Same(t, domkeep(network, "get", "/network/domain/@name", "-"), result{stdout: "lan\n"})
	Same(t, domkeep(network, "edit", "-", "--set", "//name=m"), result{stdout: strings.Replace(network, ">n<", ">m<", 1)})
	domkeep(strings.Replace(network, "lan", "wan", 1), "diff", write(t, t.TempDir(), "n.xml", network), "-").is(t, 1, "from lan to wan")
	domkeep(network, "ports", "list", "-").is(t, 2, "the root element is <network>")
	Same(t, domkeep("<disk><target dev='vda'/></disk>", "edit", "-", "--ensure", "/disk/driver/@cache=none"), result{stdout: "<disk><driver cache='none'/><target dev='vda'/></disk>"})
}

func TestCheckABI(t *testing.T) {
	for name, status := range map[string]int{"abi-ballooned": 0, "abi-secure-boot": 1, "abi-virtiofs-to-9p": 1} {
		domkeep("", "check", "--abi", casePath(name+"/before"), casePath(name+"/after")).is(t, status)
	}
	before, after := casePath("guest-abi-changed/before"), casePath("guest-abi-changed/after")
	domkeep("", "check", before, after).is(t, 0)
	Same(t, strings.Count(domkeep("", "check", "--abi", before, after).is(t, 1, "pc-q35-9.2", "feature ht", "e1000e").stdout, "\n"), 3)
	hostSide := domkeep("", "edit", node, "--set", "//disk/source/@file=/b", "--ensure", "/domain/cputune/shares=2", "--remove", "/domain/metadata").stdout
	Same(t, domkeep(hostSide, "check", "--abi", node, "-"), result{})
	domkeep(domkeep("", "qemu", "add", node, "--", "-device", "edu").stdout, "check", "--abi", node, "-").is(t, 1, "-device edu", "libvirt itself may let this pass")

	// libvirt 9.0 refuses these, and QEMU a firmware of another size.
	disk := func(content string) string {
		return Devices("<disk><target dev='sda' bus='scsi'/>" + content + "</disk>")
	}
	nic := func(n string) string {
		return "<interface type='user'><mac address='52:54:00:00:00:" + n + "'/><address type='pci' bus='0' slot='1" + n[1:] + "'/></interface>"
	}
	const first, second = "<serial type='null'><target port='0'/></serial>", "<serial type='null'><target port='1'/></serial>"
	for old, now := range map[string]string{
		disk("<wwn>5000c50015ea71ac</wwn>"): disk("<wwn>5000C50015EA71AC</wwn>"), disk(""): disk("<serial> </serial>"),
		Devices(nic("01"), nic("02")): Devices(nic("02"), nic("01")),
		Devices(first, second):        Devices("<serial type='null'/>", second),
	} {
		domkeep(Domain(now), "check", "--abi", write(t, t.TempDir(), "a.xml", Domain(old)), "-").is(t, 1)
	}
	loader := func(file string) string {
		return strings.Replace(Domain(), "</os>", "<loader type='pflash'>"+file+"</loader></os>", 1)
	}
	domkeep(loader("/CODE_4M.fd"), "check", "--abi", write(t, t.TempDir(), "a.xml", loader("/CODE.fd")), "-").is(t, 1, "may let this pass")
}

func TestGetPrintsTheValueOrSaysThatItIsMasked(t *testing.T) {
	domain := Domain(Args("-fw_cfg", "name=opt/a,string=a&amp;&#x9b;&#10;b"))
	Same(t, domkeep(domain, "get", "//qemu:arg[2]/@value", "-"), result{stdout: "name=opt/a,string=a&\u009b\nb\n"})
	Contains(t, domkeep(domain, "get", "//qemu:commandline", "-").stderr, "masked", "--show-secrets")
}

// Each place has the marker where a person might put a secret.
func TestNoReportShowsAFreeFormValue(t *testing.T) {
	const marker = "Xq7marker"
	disk := func(source string) string {
		return Devices("<disk type='network'>" + source + "<target dev='vda'/></disk>")
	}
	env := func(name string) string {
		return "<qemu:commandline><qemu:env name='" + name + "' value='SECRET'/></qemu:commandline>"
	}
	dir := t.TempDir()
	for _, place := range []string{
		Args("-newflag", "SECRET"), Args("SECRET"), Args("-device", "x,anything=SECRET"), Args("-object", "secret,id=a,data=a,SECRET"),
		Args("-drive", "file=https://me:SECRET@h/a"), Args("-drive", "file=https://h/a?sig=SECRET"), Args("-append", "quiet x=SECRET"),
		Args("-blockdev", `{"driver":"x","any":["SECRET"]}`), Args("-smbios", "type=11,value=SECRET"), Args("-device x,y=SECRET"),
		Args("-set", "device.net0.any=SECRET"), Args("-fw_cfg", "name=opt/a,string=a,SECRET"), Args("-global", "a.b=SECRET"), Args("-fw-cfg", "opt/a,string=SECRET"),
		Args("-fw_cfg", "name=opt/com.coreos/config,file=https://me:SECRET@h/a"), Args("-append", "SECRET="), Args("-newflag", "SECRET=="), Args("-pSECRET"),
		Args("-netdev", "user,guestfwd=tcp:10.0.2.1:22-cmd:sshpass -p SECRET ssh h"), "<qemu:commandline><qemu:env name='A=SECRET'/><qemu:arg val='SECRET'/></qemu:commandline>",
		disk("<source protocol='https'><host name='me:SECRET@h'/></source>"),
		env("INNOCENT"), Devices(env("A")), "<qemu:commandline><qemu:arg>SECRET</qemu:arg></qemu:commandline>",
		"<qemu:override><qemu:device alias='ua-a'><qemu:frontend><qemu:property name='p' type='unsigned' value='SECRET'/></qemu:frontend></qemu:device></qemu:override>",
		"<metadata><a xmlns='urn:a' b='SECRET'><c>SECRET</c><!-- SECRET --></a></metadata>", "<metadata><a>SECRET</a></metadata>", "<pm><!-- SECRET --></pm>",
		Sysinfo("<entry name='opt/a'>a,SECRET</entry>"), "<sysinfo type='smbios'><oemStrings><entry>SECRET</entry></oemStrings></sysinfo>",
		"<description>see https://me:SECRET@h/</description>", "<description>-----BEGIN KEY----- SECRET</description>", "<bootloader_args>x=SECRET</bootloader_args>",
		Devices("<graphics type='vnc' passwd='SECRET'/>"), Devices("<graphics type='vnc' pasword='SECRET'/>"), disk("<source protocol='https' name='a?sig=SECRET'/>"),
		disk("<source protocol='https' query='SECRET'><cookies><cookie name='c'>SECRET</cookie></cookies></source>"),
	} {
		secret := write(t, dir, "secret.xml", Domain(strings.ReplaceAll(place, "SECRET", marker)))
		other, empty := write(t, dir, "other.xml", Domain(strings.ReplaceAll(place, "SECRET", marker+"2"))), write(t, dir, "empty.xml", Domain())
		for _, args := range [][]string{
			{"diff", secret, other}, {"diff", empty, secret}, {"check", "--strict", "--abi", secret, empty}, {"drift", secret, other, "--prune"},
			{"apply", secret, empty, "--diff"}, {"restore", secret, empty, "--diff"}, {"lint", secret}, {"lint", "--fix", "--diff", secret},
			{"qemu", "list", secret}, {"fwcfg", "list", secret}, {"get", "/domain", secret}, {"ports", "list", secret},
		} {
			for _, args := range [][]string{args, append(args, "--json")} {
				if r := domkeep("", args...); strings.Contains(r.stdout+r.stderr, marker) {
					t.Errorf("%s %s: %s%s", args[0], place, r.stdout, r.stderr)
				}
			}
		}
		Contains(t, domkeep("", "get", "/domain", secret, "--show-secrets").stdout, marker)
	}
	domkeep(Domain(Args("-device", "virtio-rng-pci,id=r,bus=pcie.0", "-cpu", "host,kvm=off")), "qemu", "list", "-").is(t, 0, "virtio-rng-pci,id=r,bus=pcie.0", "host,kvm=off")
}

func TestAHugeReportCountsTheRest(t *testing.T) {
	deep := strings.Repeat("<"+strings.Repeat("n", 400)+">", 100) + strings.Repeat("<a/>", 2000) + strings.Repeat("</"+strings.Repeat("n", 400)+">", 100)
	before := write(t, t.TempDir(), "a.xml", Domain("<metadata><m xmlns='urn:m'>"+deep+"</m></metadata>"))
	r := domkeep(strings.ReplaceAll(readFile(t, before), "<a/>", ""), "check", before, "-", "--json")
	Same(t, r.status == 1 && strings.Contains(r.stdout, "are losses, do not fit in the report") && len(r.stdout) < 20<<20, true)
	domkeep(Domain(strings.Repeat("<qemu:x/>", 1500)), "lint", "-").is(t, 1, "and 500 more findings")
	domkeep(Domain(strings.Repeat("<a/>", 400_000)), "lint", "-").is(t, 2, "more than 400000 elements and attributes")
}

func TestAddSetsAnAttributeOnEachPathOfAUnion(t *testing.T) {
	domain := Domain(Devices("<disk/><hub/>"))
	Same(t, domkeep(domain, "edit", "-", "--add", "//disk/@type | //hub/@type=x").stdout, Domain(Devices("<disk type='x'/><hub type='x'/>")))
	domkeep(domain, "edit", "-", "--add", "//disk/@device | //hub/@type=x").is(t, 2, "the same /@type")
	domkeep(domain, "edit", "-", "--add", "//disk/attribute::* | //hub/@type=x").is(t, 2, "the same /@type")
	Same(t, domkeep(domain, "edit", "-", "--add", "//hub/@ü=x").stdout, Domain(Devices("<disk/><hub ü='x'/>")))
}

func TestEditSetsAttributesOfPolicyAndOfTheFilesOwnPrefixes(t *testing.T) {
	const declaration = "xmlns:dk='https://github.com/domkeep/domkeep/policy'"
	for _, flag := range []string{"--add", "--ensure"} {
		for before, after := range map[string]string{
			"<pool type='dir'/>":                      "<pool type='dir' " + declaration + " dk:autostart='yes'/>",
			"<pool type='dir' " + declaration + "/>":  "<pool type='dir' " + declaration + " dk:autostart='yes'/>",
			"<pool type='dir' xmlns:dk='urn:other'/>": "<pool type='dir' xmlns:dk='urn:other' dk:autostart='yes'/>",
		} {
			Same(t, domkeep(before, "edit", "-", flag, "/pool/@dk:autostart=yes").stdout, after)
		}
	}
	Same(t, domkeep("<pool type='dir'/>", "edit", "-", "--add", "/pool/@xmlns:a=urn:a").stdout, "<pool type='dir' xmlns:a='urn:a'/>")
}

func snapshotOf(running, persistent string) string {
	persistent = strings.NewReplacer("<domain ", "<inactiveDomain ", "</domain>", "</inactiveDomain>").Replace(persistent)
	return "<domainsnapshot><disks><disk name='vda'/></disks>" + running + persistent + "</domainsnapshot>"
}

func TestRestoreListsTheLossesOfADomainThatHasGone(t *testing.T) {
	inner := Domain(Args("-no-reboot"))
	whole := write(t, t.TempDir(), "whole.xml", snapshotOf(inner, inner))
	got := domkeep(snapshotOf(Domain(), ""), "restore", whole, "-").is(t, 1)
	Contains(t, got.stderr, "not restored: ", "/domainsnapshot/inactiveDomain")
	Contains(t, got.stdout, "-no-reboot")
	domkeep(Domain(), "restore", whole, "-").is(t, 0, "-no-reboot")
}

func TestAddingToOvercommitKeepsItsOtherKeys(t *testing.T) {
	locked, both := Domain(Args("-overcommit", "mem-lock=on")), Domain(Args("-overcommit", "mem-lock=on,cpu-pm=on"))
	Same(t, domkeep(locked, "qemu", "add", "-", "--", "-overcommit", "cpu-pm=on"), result{stdout: both})
	Same(t, domkeep(both, "qemu", "add", "-", "--", "-overcommit", "mem-lock=on"), result{stdout: both})
	Same(t, domkeep(both, "qemu", "add", "-", "--", "-overcommit", "mem-lock=off").stdout, Domain(Args("-overcommit", "mem-lock=off,cpu-pm=on")))
	repeated := Domain(Args("-overcommit", "mem-lock=on", "-overcommit", "cpu-pm=on"))
	domkeep(repeated, "check", write(t, t.TempDir(), "a.xml", locked), "-").is(t, 1, "mem-lock")
}

func TestWarningsOfWhatFailsOnlyAtTheStart(t *testing.T) {
	domkeep(Domain(Args("-S")), "edit", "-", "--set", "//qemu:arg/@value=a\nb").is(t, 0, "warning:", "line-end-in-value")
	domkeep(Domain(), "ignition", "set", "-", "--file", "/etc/a.ign", "--source", "sysinfo").is(t, 0, "does not start under AppArmor")
}
