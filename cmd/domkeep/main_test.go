package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/domkeep/domkeep/diff/difftest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

type result struct {
	status         int
	stdout, stderr string
}

func domkeep(stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	status := run(args, strings.NewReader(stdin), &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

func (r result) is(t *testing.T, status int, parts ...string) result {
	t.Helper()
	if r.status != status {
		t.Errorf("exit status %d, want %d:\n%s%s", r.status, status, r.stdout, r.stderr)
	}
	Contains(t, r.stdout+r.stderr, parts...)
	return r
}

func casePath(name string) string { return Path("testdata/cases/" + name + ".xml") }

func write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return string(data)
}

var (
	node     = Path("testdata/node.xml")
	original = casePath("second-define-drops-ignition/before")
	damaged  = casePath("second-define-drops-ignition/after")
)

// Each rewrite's result is a golden file, to the byte.
func TestRewrites(t *testing.T) {
	for name, pipeline := range map[string][][]string{
		"main-job":        {{"ignition", "set", node, "--file", "/var/lib/ignition/node.ign"}, {"ports", "reserve", "4", "-"}},
		"inline-ignition": {{"ignition", "set", node, "--inline", Path("testdata/node.ign")}},
		"sysinfo":         {{"fwcfg", "set", "opt/com.example/role", node, "--string", "worker", "--source", "sysinfo"}},
		"s390x":           {{"ignition", "set", casePath("s390x-no-fwcfg/before"), "--file", "/srv/ign/pine.ign"}},
		"unaddressed":     {{"ports", "reserve", "2", casePath("no-free-root-port/before")}},
		"restore":         {{"restore", original, damaged}},
		"lint-fix":        {{"lint", "--fix", casePath("block-inside-devices/before")}},
		"minimize":        {{"minimize", casePath("agent-channel-lost/before")}},
		"apply":           {{"apply", Path("testdata/desired.xml"), node}},
		"qemu": {{"qemu", "add", node, "--env", "A=1", "--capability", "vnc", "--no-capability", "sdl", "--override", "ua-root.queue-size:unsigned=256", "--deprecation", "omit",
			"--", "-no-reboot", "-device", "virtio-rng-pci,id=r"}},
		"edit": {{"edit", node, "--set", "/domain/vcpu=4", "--add", "//disk[target/@dev='vda']/driver/@cache=none", "--remove", "//input",
			"--add", "/domain/devices=<rng model='virtio'><backend model='builtin'/></rng>", "--set", "//fleet:owner/@team=a=b"}},
	} {
		out := ""
		for _, args := range pipeline {
			out = domkeep(out, args...).is(t, 0).stdout
		}
		difftest.GoldenExact(t, Path("testdata/golden/"+name+".xml"), []byte(out))
	}
}

func TestCheck(t *testing.T) {
	domkeep("", "check", original, damaged).is(t, 1, "Ignition config opt/com.coreos/config removed", "line 18")
	Same(t, domkeep("", "check", damaged, original), result{})
	domkeep("", "check", damaged, original, "--strict").is(t, 1, "controller pci 2 removed")
	domkeep("", "check", damaged, original, "--strict", "--allow", "//controller[@index=2]").is(t, 1, "controller pci 3")
	domkeep("", "check", damaged, original, "--strict", "--allow", "//controller[@index=2]", "--allow", "//controller[4]").is(t, 0)
	for _, allow := range []string{"/domain/qemu:commandline", "//qemu:arg[@value='-fw_cfg']", "//qemu:arg/@value[contains(., 'coreos')]", "//qemu:*", "/"} {
		domkeep("", "check", original, damaged, "--allow", allow).is(t, 0)
	}
	domkeep("", "check", original, damaged, "--allow", "//disk").is(t, 1)
	domkeep(strings.Replace(Domain(), " unit='MiB'", "", 1), "check", "--strict", write(t, t.TempDir(), "a.xml", Domain()), "-").is(t, 1, "from 64 MiB to 64 KiB")
	domkeep("", "check", original, original, "--allow", "//disk]").is(t, 2, "--allow", "XPath")

	var changes []map[string]any
	Must(t, json.Unmarshal([]byte(domkeep("", "check", "--json", original, damaged).is(t, 1).stdout), &changes))
	Same(t, fmt.Sprintln(changes[0]["kind"], changes[0]["loss"], changes[0]["path"], changes[0]["line"], changes[0]["new"]), "removed fw_cfg /domain/qemu:commandline/qemu:arg[2] 18 \n")
	Same(t, domkeep("", "diff", "--json", node, node), result{0, "[]\n", ""})
}

func TestReportsHideSecretsAndControlCharacters(t *testing.T) {
	secret := strings.Replace(Domain(Args("-fw_cfg", "name=opt/com.coreos/config,string=hunter2", "-x&#x9b;")), ">t<", ">node-1<", 1)
	for _, args := range [][]string{
		{"diff", "-", node}, {"check", "-", node}, {"drift", "-", node}, {"apply", "-", node, "--diff"}, {"ignition", "get", "-"},
		{"ignition", "remove", "-", "--diff"}, {"fwcfg", "list", "-"}, {"qemu", "list", "-"}, {"get", "/domain", "-"},
	} {
		for _, format := range [][]string{nil, {"--json"}} {
			args := append(args, format...)
			if r := domkeep(secret, args...); strings.Contains(r.stdout, "hunter2") || !strings.Contains(r.stdout, "[masked]") || strings.Contains(r.stdout, "\u009b") {
				t.Errorf("%q: %+v", args, r)
			}
			Contains(t, domkeep(secret, append(args, "--show-secrets")...).stdout, "hunter2")
		}
	}
}

func TestColourIsForTerminalsOnly(t *testing.T) {
	var out strings.Builder
	(&stream{w: &out, colour: true}).line(red, "x")
	newStream(&out).line(red, "y")
	Same(t, out.String(), "\x1b[31mx\x1b[0m\ny\n")
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a/lost.xml": readFile(t, original), "b/lost.xml": readFile(t, damaged), "a/sub/fine.XML": Domain(), "b/sub/fine.XML": Domain(),
		"a/bad.xml": "<domain>", "b/bad.xml": Domain(), "a/single.xml": Domain("<qemu:x/>"), "a/notes.txt": "",
	} {
		write(t, dir, name, content)
	}
	a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	domkeep("", "check", a, b).is(t, 2, "lost.xml: ! LOST (fw_cfg)", "bad.xml: line 1", "single.xml has no partner", "4 files: 1 clean, 1 with findings, 1 unreadable, 1 without a partner")
	var items []struct{ File, Loss, Error string }
	Must(t, json.Unmarshal([]byte(domkeep("", "check", a, b, "--json").stdout), &items))
	Same(t, len(items) == 3 && items[0].Error != "" && items[1].File == "lost.xml" && items[1].Loss == "fw_cfg", true)
	domkeep("", "lint", a).is(t, 2, "single.xml: line 1: error", "4 files: 2 clean, 1 with findings, 1 unreadable")

	Must(t, os.Remove(filepath.Join(a, "bad.xml")))
	domkeep("", "diff", a, b).is(t, 1, "+ controller pci 2 added")
	domkeep("", "check", a, node).is(t, 2, "two files or two folders")
	domkeep("", "lint", t.TempDir()).is(t, 2, "no *.xml files")
}

func TestOtherCommands(t *testing.T) {
	domkeep("", "lint", casePath("apparmor-denies-file/before")).is(t, 0, "hint")
	domkeep("", "lint", casePath("wrong-fwcfg-key/before"), "--json").is(t, 1, `"rule": "ignition-name"`)
	domkeep("", "lint", "--fix", casePath("s390x-no-fwcfg/before")).is(t, 1, "<domain", "[fwcfg-no-device]")
	domkeep("", "restore", casePath("pci-address-shift/before"), casePath("pci-address-shift/after")).is(t, 1, "not restored", "<domain")
	domkeep("", "drift", Path("testdata/desired.xml"), node).is(t, 1, "memory is 4 GiB, want 8 GiB")
	domkeep("<domain/>", "drift", "-", node).is(t, 0)
	domkeep("<domain/>", "drift", "-", node, "--prune").is(t, 1, "not declared: disk vda")
	domkeep("<domain/>", "apply", "-", node, "--previous", Path("testdata/desired.xml"), "--diff").is(t, 1, "HELD (data) disk vda removed")
	domkeep("<domain/>", "apply", "-", node, "--previous", Path("testdata/desired.xml"), "--diff", "--force", "//disk").is(t, 0, "LOST (data) disk vda removed")
	domkeep("", "ignition", "get", node).is(t, 1, "no Ignition")
	Same(t, domkeep("", "ignition", "get", casePath("fwcfg-needs-acpi/before")).stdout, "opt/org.flatcar-linux/config (sysinfo): file /srv/ign/teak.ign\n")
	domkeep("", "ignition", "set", casePath("fwcfg-needs-acpi/before"), "--file", "/new").is(t, 0, "<entry name='opt/org.flatcar-linux/config' file='/new'/>")
	domkeep("", "fwcfg", "remove", "opt/none", node).is(t, 0, "nothing removed")
	domkeep("", "ports", "list", node, "--json").is(t, 0, `"free": 1`, `"byPath": "pci-0000:02:00.0"`)
	Same(t, domkeep("", "get", "//qemu:arg[1]/@value | /domain/name/text()", casePath("go-prefix-rewritten/after")).stdout, "dogwood\n-fw_cfg\n")
	Same(t, domkeep("", "get", "count(//controller) * 1000000", node).stdout, "6000000\n")
	domkeep("", "get", "//nothing", node).is(t, 1)
	domkeep("", "--version").is(t, 0, "domkeep version ")
	domkeep("", "completion", "bash").is(t, 0, "__start_domkeep")
	domkeep("", "__complete", "ports", "re").is(t, 0, "reserve")

	added := readFile(t, Path("testdata/golden/qemu.xml"))
	Same(t, domkeep(added, "qemu", "add", "-", "--env", "A=1", "--", "-no-reboot").stdout, added)
	domkeep(added, "qemu", "list", "-").is(t, 0, "arg            -device virtio-rng-pci,id=r\n", "override       ua-root.queue-size:unsigned=256\n")
	removed := domkeep(added, "qemu", "remove", "-", "--env", "A", "--capability", "vnc", "--capability", "sdl", "--override", "ua-root.queue-size", "--deprecation", "--", "-no-reboot", "-device")
	Same(t, strings.Replace(removed.stdout, " "+QEMU, "", 1), readFile(t, node))
}

func TestRestoreFlags(t *testing.T) {
	restore := func(name string, flags ...string) result {
		return domkeep("", append([]string{"restore", casePath(name + "/before"), casePath(name + "/after")}, flags...)...)
	}
	Contains(t, restore("restore-deletes-option").is(t, 0).stdout, Args("-smbios", "type=11,value=a=1", "-smbios", "type=11,value=b=2"))

	grown := func(name string) string {
		return strings.ReplaceAll(readFile(t, casePath(name+"/before")), "262144", "524288")
	}
	Same(t, restore("agent-channel-lost"), result{stdout: readFile(t, casePath("agent-channel-lost/after"))})
	Same(t, restore("agent-channel-lost", "--strict"), result{stdout: grown("agent-channel-lost")})

	restore("form-editor-moves-nic").is(t, 1, "isa-applesmc", "/srv/stock/CODE.fd", "not restored: ! LOST (address) interface")
	Same(t, restore("form-editor-moves-nic", "--only", "//qemu:commandline", "--only", "/domain/os/loader", "--only", "//interface"), result{stdout: grown("form-editor-moves-nic")})
	restore("form-editor-moves-nic", "--only", "//nothing").is(t, 2, "nothing in the original is selected")
}

func TestWhatQEMUAddAddsIsInEffect(t *testing.T) {
	for _, c := range []struct{ verb, before, given, after string }{
		{"add", "-boot menu=on,splash-time=5000", "-boot strict=on", "-boot menu=on,splash-time=5000 -boot strict=on"},
		{"add", "-boot menu=on,splash-time=5000", "-boot menu=off", "-boot splash-time=5000 -boot menu=off"},
		{"add", "-cpu a -S -cpu b", "-cpu a", "-cpu a -S"},
		{"add", "-global a.b=1 -global a.c=1", "-global driver=a,property=b,value=2", "-global driver=a,property=b,value=2 -global a.c=1"},
		{"add", "-smbios type=11,value=a", "-smbios type=11,value=b", "-smbios type=11,value=a -smbios type=11,value=b"},
		{"add", "-smbios type=1,serial=a,sku=a", "-smbios type=1,sku=b", "-smbios type=1,serial=a -smbios type=1,sku=b"},
		{"add", "-device a,id=x -device a", "-device b,id=x", "-device b,id=x -device a"},
		{"remove", "-device a,id=x -device a,id=y -object b,id=x", "-device id=x", "-device a,id=y -object b,id=x"},
		{"add", "-machine kernel_irqchip=on,usb=on -kernel a", "-machine kernel-irqchip=off,kernel=b", "-machine usb=on -machine kernel-irqchip=off,kernel=b"},
		{"remove", "-boot menu=on,strict=on", "-boot strict=on", "-boot menu=on"},
		{"remove", "-global a.b=1 -global a.c=1", "-global a.b", "-global a.c=1"},
	} {
		got := domkeep(Domain(Args(strings.Fields(c.before)...)), append([]string{"qemu", c.verb, "-", "--"}, strings.Fields(c.given)...)...)
		Same(t, got, result{stdout: Domain(Args(strings.Fields(c.after)...))})
	}
	env := func(content string) string { return Domain("<qemu:commandline>" + content + "</qemu:commandline>") }
	Same(t, domkeep(env("<qemu:env name='A' value='1'/><qemu:env name='A' value='2'/>"), "qemu", "add", "-", "--env", "A=3").stdout, env("<qemu:env name='A' value='3'/>"))
}

func TestDriftOfTwoFolders(t *testing.T) {
	dir := t.TempDir()
	vm := func(name, content string) string { return "<domain><name>" + name + "</name>" + content + "</domain>" }
	for path, content := range map[string]string{
		"git/1.xml": vm("fine", "<vcpu>2</vcpu>"), "host/x.xml": vm("fine", "<vcpu>2</vcpu><title>old</title>"), "old/a.xml": vm("fine", "<title>old</title>"),
		"git/2.xml": vm("changed", "<vcpu>2</vcpu>"), "host/1.xml": vm("changed", "<vcpu>4</vcpu>"), "git/3.xml": vm("gone", ""), "host/3.xml": vm("stray", ""),
	} {
		write(t, dir, path, content)
	}
	git, host := filepath.Join(dir, "git"), filepath.Join(dir, "host")
	domkeep("", "drift", git, host).is(t, 1, "changed: ~ vcpu is 4, want 2", "gone has no partner: it is missing", "stray has no partner: it is unmanaged", "1 clean, 1 with findings")
	domkeep("", "drift", git, host, "--ignore", "//vcpu", "--previous", filepath.Join(dir, "old")).is(t, 1, "fine: + not declared: title", "1 clean, 1 with findings")
	write(t, dir, "git/4.xml", vm("fine", ""))
	domkeep("", "drift", git, host).is(t, 2, `4.xml hold the same domain, "fine"`, "vcpu is 4")
	domkeep("", "drift", git, node).is(t, 2, "two files or two folders")
	domkeep("", "drift", node, node, "--ignore", "//[").is(t, 2, "XPath")
}

func TestWriteWithDiffDoesBoth(t *testing.T) {
	live := write(t, t.TempDir(), "live.xml", "<domain><vcpu>1</vcpu><title>a</title></domain>")
	domkeep("<domain><vcpu>2</vcpu><title>b</title></domain>", "apply", "-", live, "-w", "--diff", "--ignore", "//title").is(t, 0, "~ vcpu changed from 1 to 2")
	Same(t, readFile(t, live), "<domain><vcpu>2</vcpu><title>a</title></domain>")
	domkeep("", "apply", casePath("i440fx-to-q35/desired"), casePath("i440fx-to-q35/live")).is(t, 0, "warning: disk vda moved from bus 0")
}

func TestTroubleHasItsOwnMessage(t *testing.T) {
	for want, input := range map[string]string{
		"standard input: line 2, column 4: </b> does not match": "<domain>\n<a></b>",
		"the input is empty":          "",
		"a second root element":       "<domain/><domain/>",
		"root element is <network>":   "<network/>",
		"holds no <domain> either":    "<domainsnapshot/>",
		"unsupported encoding KOI8-R": "<?xml version='1.0' encoding='KOI8-R'?><domain/>",
		"nested more than 256":        strings.Repeat("<domain>", 300),
	} {
		Same(t, domkeep(input, "ports", "reserve", "1", "-").is(t, 2, want).stdout, "")
	}
	for want, args := range map[string][]string{
		"give a command":              {},
		`"chek"; try check`:           {"chek"},
		"try get, set, remove":        {"ignition", "frobnicate", node},
		"expected BEFORE AFTER":       {"check", node},
		"unknown flag":                {"check", node, node, "--x"},
		"only once":                   {"diff", "-", "-"},
		"missing.xml: ":               {"lint", "missing.xml"},
		"is negative":                 {"ports", "reserve", "-1", node},
		"not a number of ports":       {"ports", "reserve", node, "4"},
		"free ports fit":              {"ports", "reserve", "999", node},
		"cannot replace standard":     {"ports", "reserve", "1", "-", "-w"},
		"[file inline]":               {"ignition", "set", node},
		"is not JSON":                 {"ignition", "set", node, "--inline", node},
		"separate words":              {"qemu", "add", node, "--", "-device a"},
		"no content":                  {"qemu", "add", node, "--", "-fw_cfg", "opt/a"},
		"put it before --":            {"qemu", "add", node, "--", "-S", "-w"},
		"say what to add":             {"qemu", "add", node},
		"matches nothing":             {"edit", node, "--set", "/domain/vcpu=3", "--remove", "//graphics"},
		"create the attribute with":   {"edit", node, "--set", "/domain/@x=3"},
		"gives a value":               {"edit", node, "--remove", "count(//a)"},
		"no = outside":                {"edit", node, "--set", "//a[@b='c']"},
		"XPath \"/domain/name junk\"": {"get", "/domain/name junk", node},
	} {
		Same(t, domkeep(Domain(), args...).is(t, 2, want).stdout, "")
	}
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestAnEndlessInputIsNotReadToItsEnd(t *testing.T) {
	var stderr strings.Builder
	input := new(endless)
	Same(t, run([]string{"lint", "-"}, input, &stderr, &stderr), 2)
	Contains(t, stderr.String(), "larger than 16 MiB")
	Same(t, input.read, 16<<20+1)
}

func inUTF16(text string) string {
	out := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func TestEveryCommandReadsFilesAsWindowsSavesThem(t *testing.T) {
	clean := strings.Replace(readFile(t, original), "team_alder", "ノード é", 1)
	unnamed := write(t, t.TempDir(), "desired.xml", "<domain><title>é</title></domain>")
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for _, saved := range []func(string) string{crlf, func(s string) string { return "\uFEFF" + s }, func(s string) string { return inUTF16(crlf(s)) }} {
		for _, args := range [][]string{
			{"check", "-", damaged}, {"diff", node, "-"}, {"drift", "-", node}, {"lint", "-"}, {"ignition", "get", "-"}, {"fwcfg", "list", "-"}, {"qemu", "list", "-"},
			{"ports", "list", "-"}, {"get", "/domain", "-"},
		} {
			Same(t, domkeep(saved(clean), args...), domkeep(clean, args...))
		}
		for _, args := range [][]string{
			{"restore", node, "-"}, {"apply", unnamed, "-"}, {"lint", "--fix", "-"}, {"ignition", "set", "-", "--file", "/é"}, {"ignition", "remove", "-"},
			{"fwcfg", "set", "opt/a", "-", "--string", "ノ"}, {"qemu", "add", "-", "--", "-S"}, {"ports", "reserve", "3", "-"}, {"edit", "-", "--add", "/domain=<title>ノ</title>"},
		} {
			Same(t, domkeep(saved(clean), args...).stdout, saved(domkeep(clean, args...).stdout))
		}
	}
	Same(t, domkeep(inUTF16(Config), "ignition", "set", node, "--inline", "-"), domkeep(Config, "ignition", "set", node, "--inline", "-").is(t, 0))
	domkeep("\x1f\x8b\x08\x00\xff", "ignition", "set", node, "--inline", "-").is(t, 2, "gzipped")
}

func TestTheHostsLibvirtCanBeNamed(t *testing.T) {
	arm := casePath("arm-scsi-default/before")
	domkeep("", "ports", "list", arm).is(t, 0, "pcie-to-pci-bridge")
	domkeep("", "ports", "pin", arm, "--libvirt", "12.8").is(t, 0, "model='virtio-scsi'")
	domkeep("", "ports", "reserve", "1", arm, "--libvirt", "8.0").is(t, 2, "9.0, 11.3, 12.8")
	domkeep("", "ports", "list", casePath("raw-device-takes-slot/pc"), "--json").is(t, 0, `"free": 29`, `"freeSlots": 29`)

	live := write(t, t.TempDir(), "live.xml", Domain(Devices("<disk><source file='/a'/><target dev='vda'/></disk>")))
	newer := Domain(Devices("<disk><source file='/a'/><target dev='vda'/><blockio discard_granularity='512'/></disk>"))
	domkeep(newer, "drift", "-", live).is(t, 1)
	domkeep(newer, "drift", "-", live, "--libvirt", "9.0").is(t, 0)
	domkeep(newer, "lint", "-").is(t, 0)
	domkeep(newer, "lint", "-", "--libvirt", "9.0").is(t, 1, "it came after libvirt 9.0")
	domkeep(Domain("<quantum/>"), "apply", "-", live).is(t, 0, "warning: line 1: <quantum> resembles nothing")
}
