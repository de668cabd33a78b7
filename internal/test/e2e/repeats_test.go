//go:build linux

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	"github.com/domkeep/domkeep/internal/test/lintcases"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
)

// askQEMU starts a paused QEMU with the arguments, and returns the monitor's answer.
func askQEMU(libvirt *libvirttest.Driver, args, question string) (string, error) {
	cmd := libvirt.Command("qemu-system-x86_64", strings.Fields("-nodefaults -accel tcg -S -display none -monitor stdio "+args)...)
	cmd.Stdin = strings.NewReader(question + "\nquit\n")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// smbiosText reads the tables that QEMU offers the firmware, which it keeps in fw_cfg.
func smbiosText(t *testing.T, libvirt *libvirttest.Driver, args string) (string, error) {
	name, err := libvirt.Create(t, []byte(Domain(Args(strings.Fields(args)...))), "--paused")
	if err != nil {
		return "", err
	}
	defer libvirt.Destroy(name)
	data, _ := libvirt.FwCfg(t, name, "etc/smbios/smbios-tables")
	return string(data), nil
}

// Two options are given to QEMU, each of which leaves a sign. What it does must be what the table
// says, and check must fail if the first has lost its effect.
func TestQEMUAgreesWhatARepeatDoes(t *testing.T) {
	t.Parallel()
	const machine, tree = "qom-get /machine ", "info qtree"
	samples := []struct{ flag, a, b, question, signA, signB, besides string }{
		{"-cpu", "Nehalem", "Westmere", "info qom-tree", "Nehalem", "Westmere", ""},
		{"-uuid", "aaaaaaaa-0000-0000-0000-000000000000", "bbbbbbbb-0000-0000-0000-000000000000", "info uuid", "aaaaaaaa", "bbbbbbbb", ""},
		{"-vga", "cirrus", "vmware", tree, "cirrus-vga", "vmware-svga", ""},
		{"-append", "one", "two", machine + "append", `"one"`, `"two"`, "-kernel blank"},
		{"-global", "PIIX4_PM.s4_val=5", "driver=PIIX4_PM,property=s4_val,value=6", tree, "s4_val = 5", "s4_val = 6", ""},
		{"-global", "PIIX4_PM.s4_val=5", "PIIX4_PM.disable_s3=1", tree, "s4_val = 5", "disable_s3 = 1", ""},
		{"-set", "device.a.max-bytes=11", "device.a.max-bytes=22", tree, "max-bytes = 11", "max-bytes = 22", "-device virtio-rng-pci,id=a"},
		{"-machine", "usb=on", "sata=off", machine + "usb\n" + machine + "sata", "true", "false", "-M q35"},
		{"-M", "dt-compatible=one", "dt-compatible=two", machine + "dt-compatible", `"one"`, `"two"`, ""},
		{"-machine", "kernel=blank,append=one", "append=two", machine + "append", `"one"`, `"two"`, ""},
		{"-boot", "menu=on", "strict=on", machine + "boot", `"menu": true`, `"strict": true`, ""},
		{"-boot", "splash-time=11", "splash-time=22", machine + "boot", `time": 11`, `time": 22`, ""},
		{"-m", "96", "slots=3,maxmem=1G", machine + "memory", "100663296", `"slots": 3`, ""},
		{"-m", "96", "size=160M", machine + "memory", "100663296", "167772160", ""},
		{"-smp", "3", "maxcpus=6", machine + "smp", `"cpus": 3`, `"maxcpus": 6`, ""},
		{"-name", "one", "guest=two", "info name", "\none", "\ntwo", ""},
		{"-rtc", "base=2001-02-03", "driftfix=slew", machine + "rtc-time\n" + tree, `"tm_year": 101`, `"slew"`, ""},
		{"-smbios", "type=1,serial=ONE", "type=1,sku=TWO", "", "ONE", "TWO", ""},
		{"-smbios", "type=1,serial=ONE", "type=1,serial=TWO", "", "ONE", "TWO", ""},
		{"-smbios", "type=11,value=ONE", "type=11,value=TWO", "", "ONE", "TWO", ""},
		{"-serial", "null", "file:out", "info chardev", "filename=null", "filename=file", ""},
		{"-parallel", "null", "file:out", "info chardev", "filename=null", "filename=file", ""},
		{"-numa", "node,mem=32M", "node,mem=96M", "info numa", "32 MB", "96 MB", "-M pc-i440fx-5.0"},
		{"-device", "edu", "virtio-rng-pci", tree, "dev: edu", "dev: virtio-rng-pci", ""},
		{"-device", "edu,id=a", "virtio-rng-pci,id=b", tree, "dev: edu", "dev: virtio-rng-pci", ""},
		{"-drive", "if=none,file=null-co://,format=raw", "if=none,format=raw,file=blank", "info block", "null-co", "blank", ""},
		{flag: "-device", a: "edu,id=a", b: `{"driver":"virtio-rng-pci","id":"a"}`},
		{flag: "-object", a: "iothread,id=a", b: "rng-builtin,id=a"},
		{flag: "-chardev", a: "null,id=a", b: "ringbuf,id=a"},
		{flag: "-netdev", a: "hubport,id=a,hubid=0", b: "hubport,id=a,hubid=1"},
		{flag: "-drive", a: "if=none,id=a", b: "if=none,id=a,readonly=on"},
		{flag: "-blockdev", a: "null-co,node-name=a", b: "null-aio,node-name=a"},
		{flag: "-fsdev", a: "synth,id=a", b: "synth,id=a,readonly=on"},
		{flag: "-fw_cfg", a: "opt/a,string=1", b: "name=opt/a,string=2"},
		{flag: "-cdrom", a: "null-co://", b: "blank"},
		{flag: "-hda", a: "null-co://", b: "blank"},
	}
	inShards(t, 2, func(t *testing.T, libvirt *libvirttest.Driver, mine func(string) bool) {
		libvirt.Write(t, "blank", make([]byte, 1<<16))
		for _, s := range samples {
			if !mine(s.a + s.b) {
				continue
			}
			ask := func(values ...string) (string, error) {
				args := s.besides + " " + s.flag + " " + strings.Join(values, " "+s.flag+" ")
				if s.flag == "-smbios" {
					return smbiosText(t, libvirt, args)
				}
				return askQEMU(libvirt, args, s.question)
			}
			if s.signA == "" { // each must be sound by itself
				for _, value := range []string{s.a, s.b} {
					if out, err := ask(value); err != nil {
						t.Errorf("%s %s: %v: %s", s.flag, value, err, out)
					}
				}
			}
			out, err := ask(s.a, s.b)
			firstWorks := err == nil && strings.Contains(out, s.signA)
			if (err != nil) != (s.signA == "") || err == nil && !strings.Contains(out, s.signB) {
				t.Errorf("%+v: %v: %.2000s", s, err, out)
			}
			before, after := Domain(Args(s.flag, s.a)), Domain(Args(s.flag, s.a, s.flag, s.b))
			before, after = strings.Replace(before, "'q35'", "'pc'", 1), strings.Replace(after, "'q35'", "'pc'", 1)
			if verdict := diff.Check([]byte(before), []byte(after)); (verdict == nil) != firstWorks {
				t.Errorf("%+v: the first option works: %v; check says %v", s, firstWorks, verdict)
			}
			refused := slices.ContainsFunc(lint.Check(Parse(t, after)), func(f lint.Finding) bool { return strings.HasSuffix(f.Rule, "-duplicate") })
			if refused != (err != nil) {
				t.Errorf("%+v: QEMU says %v; lint finds a duplicate: %v", s, err, refused)
			}
		}
	})
}

func TestQEMUAgreesWhichOptionsTakeAValue(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	help, err := libvirt.Command("qemu-system-x86_64", "-help").Output()
	Must(t, err)
	flags := regexp.MustCompile(`(?m)^-[\w-]+`).FindAllString(string(help), -1)
	slices.Sort(flags)
	for _, flag := range slices.Compact(flags) {
		// An unknown option ends QEMU before it acts on any, unless the flag takes that for its value.
		out, _ := libvirt.Command("qemu-system-x86_64", "-display", "none", flag, "-nonesuch", "-neither").CombinedOutput()
		takesValue := !strings.Contains(string(out), "-nonesuch: invalid option")
		if dangling := (qemu.Option{Flag: flag, Nodes: make([]*syntax.Node, 1)}).Dangling(); dangling != takesValue {
			t.Errorf("%s takes a value: %v", flag, takesValue)
		}
	}
	Same(t, len(flags) > 100, true)
}

func TestAFixedDomainStillStartsAsItDid(t *testing.T) {
	t.Parallel()
	inShards(t, 3, func(t *testing.T, libvirt *libvirttest.Driver, mine func(string) bool) {
		tried := map[string]bool{}
		for i, r := range lintcases.Revivals() {
			d := Parse(t, r.Domain)
			lint.Fix(d)
			if fixed := d.String(); mine(fmt.Sprint(i/3)) && !tried[fixed] && (fixed != r.Domain || i%3 == 0) {
				tried[fixed] = true
				name, err := libvirt.Create(t, d.Bytes(), "--paused")
				Must(t, err)
				Contains(t, libvirt.Monitor(t, name, "info name"), lintcases.Marker)
				if strings.Count(r.Domain, "opt/a") > 1 {
					data, _ := libvirt.FwCfg(t, name, "opt/a")
					Same(t, string(data), "a")
				}
				libvirt.Destroy(name)
			}
		}
	})
}
