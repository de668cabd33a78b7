// Package lintcases lists faulty domains for the tests of lint: each with the rule
// that must find it, and what real libvirt and QEMU do with it.
package lintcases

import (
	"fmt"
	"path"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/test/testkit"
)

// Outcome is what becomes of a domain.
type Outcome string

// The values of Outcome.
const (
	Refused Outcome = "cannot be defined"
	Fails   Outcome = "does not start"
	Drops   Outcome = "is defined without its marker"
	Keeps   Outcome = "starts with its marker"
	Alters  Outcome = "is defined without the setting, or with another value"
	Unrun   Outcome = "cannot be tried here"
)

// Marker stands in the part of a mistake that libvirt may drop.
const Marker = "MARK"

// Mistake is a faulty domain.
type Mistake struct {
	Rule    string
	Outcome Outcome
	Domain  string
	Fixed   string // "" if Fix must leave it alone
	// Setting is what the dump of a domain that libvirt alters must not match, as a regular expression.
	Setting string
	// Libvirt, if set, is the one version that shows the outcome and gives the finding.
	Libvirt string
}

// All returns the mistakes. file is the absolute path of a file that QEMU can read, in
// the folder of a private driver.
func All(file string) []Mistake {
	var all []Mistake
	args, sysinfo, devices := testkit.Args, testkit.Sysinfo, testkit.Devices
	add := func(rule string, outcome Outcome, content string, fixed ...string) {
		m := Mistake{Rule: rule, Outcome: outcome, Domain: testkit.Domain(content)}
		if fixed != nil {
			m.Fixed = testkit.Domain(fixed...)
		}
		all = append(all, m)
	}
	block := args("-name", Marker)
	good := testkit.Domain(block)
	declared := func(rule, declaration string) {
		all = append(all, Mistake{Rule: rule, Outcome: Drops, Domain: strings.Replace(good, " "+testkit.QEMU, declaration, 1), Fixed: good})
	}
	declared("unbound-prefix", "")
	declared("unbound-prefix", " xmlns:qemu=''")
	declared("mangled-declaration", " xmlns:_xmlns='xmlns' _xmlns:qemu='"+libvirt.QEMUSpace+"'")
	for _, typo := range [][2]string{{"http:", "https:"}, {"1.0", "1.0/"}, {"1.0", "1.0 "}, {"//", "//www."}, {"qemu/", "QEMU/"}, {"1.0", "2.0"}, {"domain/", ""}, {libvirt.QEMUSpace, "qemu"}} {
		declared("wrong-namespace", " xmlns:qemu='"+strings.Replace(libvirt.QEMUSpace, typo[0], typo[1], 1)+"'")
	}
	add("unbound-prefix", Drops, strings.ReplaceAll(block, "qemu:", "q:"))
	add("missing-prefix", Drops, strings.ReplaceAll(block, "qemu:", ""), block)
	add("missing-prefix", Drops, strings.ReplaceAll(block, "qemu:arg", "arg"), block)
	add("misplaced-block", Drops, devices(block), "<devices></devices>", block)
	for _, driver := range []string{"lxc", "bhyve", "xen", "vmware"} {
		add("other-driver-namespace", Drops, "<x:commandline xmlns:x='"+libvirt.WellKnown.URI(driver)+"'>"+Marker+"</x:commandline>")
	}
	add("unknown-qemu-element", Drops, "<qemu:commandline><qemu:args value='MARK'/></qemu:commandline>")
	add("unknown-qemu-element", Drops, "<qemu:arg value='MARK'/>")
	add("unknown-qemu-attribute", Drops, "<qemu:commandline><qemu:env name='A' val='MARK'/></qemu:commandline>")
	add("unknown-element", Drops, "<vcpus2>MARK</vcpus2>")
	add("unknown-element", Drops, devices("<disc type='MARK'/>"))
	add("unknown-element", Drops, "<a xmlns='urn:a'>MARK</a>")
	add("invalid-qemu-value", Refused, "<qemu:commandline><qemu:arg>-S</qemu:arg></qemu:commandline>", "<qemu:commandline><qemu:arg value='-S'></qemu:arg></qemu:commandline>")
	add("invalid-qemu-value", Refused, "<qemu:commandline><qemu:env name='1A'/></qemu:commandline>")
	add("invalid-qemu-value", Refused, "<qemu:capabilities><qemu:add/></qemu:capabilities>")
	add("invalid-qemu-value", Keeps, "<qemu:deprecation behavior='MARK'/>")
	override := func(alias, property string) string {
		return "<qemu:override><qemu:device alias='" + alias + "'><qemu:frontend><qemu:property name='p' " + property + "/></qemu:frontend></qemu:device></qemu:override>"
	}
	add("invalid-qemu-value", Refused, override("net0", "type='bool' value='on'"))
	add("override-unknown-alias", Keeps, override("ua-MARK", "type='remove'"))
	add("duplicate-deprecation", Keeps, "<title>MARK</title><qemu:deprecation behavior='none'/><qemu:deprecation behavior='omit'/>")
	add("several-blocks", Keeps, args("-name")+args(Marker))
	add("metadata-without-namespace", Drops, "<metadata><a>MARK</a></metadata>")
	add("metadata-without-namespace", Drops, "<metadata><p:a>MARK</p:a></metadata>")
	add("metadata-duplicate-namespace", Drops, "<metadata xmlns:p='urn:p'><p:a/><p:b>MARK</p:b></metadata>")
	add("duplicate-metadata", Drops, "<metadata/><metadata><a xmlns='urn:a'>MARK</a></metadata>")
	add("block-in-metadata", Keeps, "<metadata>"+args("-MARK")+"</metadata>")
	add("too-large", Unrun, "<description>"+strings.Repeat("x", 4<<20)+"</description>")
	add("too-large", Unrun, "<description>"+strings.Repeat(`"`, 1<<20)+"</description>")
	add("invalid-policy", Drops, "<vcpu xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:ownr='MARK'>1</vcpu>")
	add("conflict-marker", Drops, devices("<input type='mouse'/> \n>>>>>>> MARK\n"))

	const entry = "name=opt/MARK,string=x"
	add("option-with-value", Fails, args("-fw_cfg "+entry), args("-fw_cfg", entry))
	add("option-with-value", Fails, args("-fw_cfg="+entry), args("-fw_cfg", entry))
	add("option-with-value", Fails, args("-name a -S"))
	const object = "iothread,id=MARK"
	add("option-duplicate", Fails, args("-object", object, "-object", object), args("-object", object))
	add("option-duplicate", Fails, args("-object", object, "-object", "rng-builtin,id=MARK"))
	for _, shared := range [][3]string{
		{"-netdev", "user,id=MARK", "e1000,netdev=MARK"},
		{"-drive", "if=none,id=MARK,driver=null-co", "virtio-blk-pci,drive=MARK"},
		{"-chardev", "null,id=MARK", "pci-serial,chardev=MARK"},
	} {
		add("backend-in-use", Fails, args(shared[0], shared[1], "-device", shared[2]+",addr=0x10", "-device", shared[2]+",addr=0x11"))
	}
	add("no-effect", Keeps, args("-boot", "menu=on,splash=MARK", "-boot", "menu=off"))
	add("no-effect", Keeps, "<qemu:commandline><qemu:env name='A' value='MARK'/><qemu:env name='A' value='2'/></qemu:commandline>")
	add("missing-value", Fails, args("-S", "-readconfig"))
	add("empty-argument", Fails, args("-fw_cfg", entry, ""))
	add("stray-argument", Fails, args("-S", "MARK"))
	add("argument-too-long", Fails, args("-fw_cfg", entry+strings.Repeat("x", 131072-len(entry))))
	add("set-device-obsolete", Fails, devices("<memballoon model='virtio'><alias name='ua-b'/></memballoon>")+args("-set", "device.ua-b.deflate-on-oom=on"))
	add("device-slot-taken", Fails, args("-device", "virtio-rng-pci"))
	add("device-slot-taken", Fails, args("-device", `{"driver":"virtio-rng-pci","addr":"1.1"}`))
	all = append(all, Mistake{Rule: "device-slot-taken", Outcome: Fails, Domain: onPC(testkit.Domain(args("-device", "e1000")))})
	add("device-bus-missing", Fails, args("-device", "virtio-rng-pci,bus=pci.3"))
	add("device-bus-missing", Fails, args("-device", "usb-tablet,bus=usb.0"))
	add("device-bus-missing", Fails, args("-device", "usb-tablet"))
	for flag := range qemu.Removed {
		option := []string{flag, "1"}
		all = append(all, Mistake{Rule: "option-removed", Outcome: Fails, Domain: testkit.Domain(args(option[:qemu.Width(option)]...)), Libvirt: "11.3"})
	}
	add("line-end-in-value", Keeps, args("-fw_cfg", entry+"&#10;y"))

	add("fwcfg-invalid", Fails, args("-fw-cfg", entry), args("-fw_cfg", entry))
	add("fwcfg-invalid", Fails, args("-fw_cfg", `name=opt/a,string={"a":1,"b":2}`), args("-fw_cfg", `name=opt/a,string={"a":1,,"b":2}`))
	add("fwcfg-invalid", Fails, args("-fw_cfg", "name=opt/MARK, string=x"), args("-fw_cfg", entry))
	for _, option := range []string{
		"NAME=opt/a,string=x", entry + ",colour=red", "name=opt/a,string=", "name=opt/a", entry + ",file=" + file,
		`{"name":"opt/a","string":"x"}`, "name=opt/" + strings.Repeat("n", 52) + ",string=x",
	} {
		add("fwcfg-invalid", Fails, args("-fw_cfg", option))
	}
	add("fwcfg-invalid", Refused, sysinfo("<entry name='opt/a'> </entry>"))
	add("fwcfg-duplicate", Fails, args("-fw_cfg", entry, "-fw_cfg", entry), args("-fw_cfg", entry))
	add("fwcfg-duplicate", Fails, sysinfo("<entry name='opt/MARK'>y</entry>")+args("-fw_cfg", entry))
	var many []string
	for i := range 18 {
		many = append(many, "-fw_cfg", fmt.Sprintf("opt/%d,string=x", i))
	}
	add("fwcfg-too-many", Fails, args(many...))
	add("fwcfg-sysinfo", Refused, sysinfo("<entry name='etc/a'>x</entry>"))
	add("fwcfg-sysinfo", Refused, sysinfo("<entry name='opt/ovmf/a'>x</entry>"))
	add("fwcfg-sysinfo", Fails, sysinfo("<entry name='opt/a'>x,y</entry>"))
	add("fwcfg-sysinfo", Fails, sysinfo("<entry name='opt/a' file='relative'/>"))
	add("fwcfg-sysinfo", Keeps, sysinfo(`<entry name='opt/MARK'>{"a":1}</entry>`))
	add("fwcfg-file-ignored", Keeps, sysinfo("<entry name='opt/a' file='/MARK'>x</entry>"))
	add("fwcfg-relative-path", Fails, args("-fw_cfg", "name=opt/a,file=Aa11-Bb22"))
	add("fwcfg-reserved-name", Keeps, args("-fw_cfg", "name=MARK,string=x"))
	add("fwcfg-unlabelled", Keeps, args("-fw_cfg", "name=opt/MARK,file="+file))
	add("ignition-name", Keeps, args("-fw_cfg", "name=opt/com.cores/config,string=MARK"))
	add("ignition-no-version", Keeps, args("-fw_cfg", `name=opt/com.coreos/config,string={"variant":"MARK"}`))
	add("ignition-not-json", Keeps, args("-fw_cfg", "name=opt/com.coreos/config,string=MARK"))
	add("ignition-conflict", Keeps, args("-fw_cfg", `name=opt/com.coreos/config,string="MARK"`, "-fw_cfg", "name=opt/org.flatcar-linux/config,string={}"))
	withEntry := testkit.Domain(args("-fw_cfg", entry))
	return append(append(all, settings(path.Dir(file)+"/e/lib/qemu")...),
		Mistake{Rule: "fwcfg-needs-acpi", Outcome: Keeps, Domain: strings.Replace(withEntry, "<acpi/>", "", 1)},
		Mistake{Rule: "fwcfg-no-device", Outcome: Fails, Domain: testkit.OnS390x(withEntry)})
}
