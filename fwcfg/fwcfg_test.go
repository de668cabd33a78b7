package fwcfg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/qemuns"
)

var options = map[string]fwcfg.Entry{
	"name=opt/a,file=/f":             {Name: "opt/a", File: "/f"},
	"opt/a,,b,string=x=1 y,,,":       {Name: "opt/a,b", Data: "x=1 y,"},
	`string="q",id=i,name=x,name=y`:  {Name: "y", Data: `"q"`},
	"name=a,string=,file=/f":         {Name: "a", File: "/f"},
	"name=a,string":                  {Name: "a", Data: "on"},
	"name=a,nostring":                {Name: "a", Data: "off"},
	"name=etc/edk2/ciphers,gen_id=g": {Name: "etc/edk2/ciphers", GenID: "g"},
}

func TestParseOption(t *testing.T) {
	for option, want := range options {
		got, err := fwcfg.ParseOption(option)
		Must(t, err)
		want.Source = fwcfg.CommandLine
		Same(t, got, want)
	}
	for option, want := range map[string]string{
		`name=a,string={"a":1,"secret":2}`:   "item 3",
		"name=a, file=/f":                    "no space",
		"NAME=a,file=/f":                     "item 1",
		"name=a,string=":                     "no content",
		"name=a,string=x,file=/f":            "more than one",
		"file=/f":                            "no name",
		"name=a,file=/f,id=1":                "an id is",
		`{"name":"a","file":"/f"}`:           "item 2",
		strings.Repeat("n", 56) + ",file=/f": "QEMU allows 55",
	} {
		_, err := fwcfg.ParseOption(option)
		Fails(t, err, want)
		Same(t, strings.Contains(err.Error(), "secret"), false)
	}
}

func FuzzOptionSurvives(f *testing.F) {
	for option, e := range options {
		f.Add(e.Name, option, true)
	}
	f.Fuzz(func(t *testing.T, name, content string, inline bool) {
		if e, err := fwcfg.ParseOption(content); err == nil {
			again, err := fwcfg.ParseOption(e.Option())
			Must(t, err)
			Same(t, again, e)
		}
		for _, source := range []fwcfg.Source{fwcfg.CommandLine, fwcfg.Sysinfo} {
			e, d := fwcfg.Entry{Name: name, File: content, Source: source}, Parse(t, Domain())
			if inline {
				e.File, e.Data = "", content
			}
			if fwcfg.Set(d, e) != nil {
				Same(t, d.String(), Domain())
				continue
			}
			got, _, err := fwcfg.Lookup(Parse(t, d.Bytes()), name)
			Must(t, err)
			Same(t, got, e)
		}
	})
}

const (
	coreOS  = "name=opt/com.coreos/config,file=/old"
	flatcar = "name=opt/org.flatcar-linux/config,file=/old"
	wanted  = "name=opt/com.coreos/config,file=/new"
)

func TestSetIgnitionLeavesExactlyOne(t *testing.T) {
	inSysinfo := Sysinfo("<entry name='opt/com.coreos/config' file='/old'/>")
	for _, c := range [][2]string{
		{Args("-S"), Args("-S", "-fw_cfg", wanted)},
		{Args("--fw_cfg", "file=/new,name=opt/com.coreos/config"), Args("--fw_cfg", "file=/new,name=opt/com.coreos/config")},
		{Args("-fw_cfg", coreOS, "-S"), Args("-fw_cfg", wanted, "-S")},
		{Args("-fw_cfg", flatcar), Args("-fw_cfg", strings.Replace(flatcar, "old", "new", 1))},
		{Args("-fw_cfg", coreOS, "-S", "-fw_cfg", flatcar) + Args("-fw_cfg", wanted), Args("-S") + Args("-fw_cfg", wanted)},
		{Args("-fw_cfg") + Args(coreOS), Args("-fw_cfg") + Args(wanted)},
		{Args("-name", "-fw_cfg"), Args("-name", "-fw_cfg", "-fw_cfg", wanted)},
		{Args("-fw_cfg " + coreOS), Args("-fw_cfg", wanted)},
		{Args("-fw-cfg", coreOS+", x"), Args("-fw_cfg", wanted)},
		{inSysinfo, Args("-fw_cfg", wanted)},
	} {
		d := Parse(t, Domain(c[0]))
		for range 2 {
			Must(t, fwcfg.SetIgnition(d, fwcfg.Entry{File: "/new", Source: fwcfg.CommandLine}))
			Same(t, d.String(), Domain(c[1]))
		}
		removed, err := fwcfg.RemoveIgnition(d)
		Must(t, err)
		_, found, err := fwcfg.Ignition(d)
		Must(t, err)
		Same(t, removed && !found, true)
	}
}

func TestTheNameThatIgnitionKeepsDependsOnTheBytesAlone(t *testing.T) {
	d := Parse(t, Domain())
	Must(t, fwcfg.Set(d, fwcfg.Entry{Name: fwcfg.CoreOSName, File: "/a", Source: fwcfg.CommandLine}))
	Must(t, fwcfg.Set(d, fwcfg.Entry{Name: fwcfg.FlatcarName, File: "/b", Source: fwcfg.Sysinfo}))
	for _, d := range []*domainxml.Document{Parse(t, d.Bytes()), d} {
		Must(t, fwcfg.SetIgnition(d, fwcfg.Entry{File: "/c", Source: fwcfg.CommandLine}))
		Contains(t, d.String(), "name=opt/org.flatcar-linux/config,file=/c")
	}
}

func TestArgumentsAreWrittenInTheirBlocksStyle(t *testing.T) {
	const uri = "http://libvirt.org/schemas/domain/qemu/1.0"
	for _, c := range []struct{ input, want string }{
		{"<domain type=\"kvm\">\r\n\t<name/>\r\n</domain>", "<domain type=\"kvm\" xmlns:qemu=\"" + uri + "\">\r\n\t<name/>\r\n\t<qemu:commandline>\r\n" +
			"\t\t<qemu:arg value=\"-fw_cfg\"/>\r\n\t\t<qemu:arg value=\"name=opt/a,string=&lt;'&quot;&gt;é\"/>\r\n\t</qemu:commandline>\r\n</domain>"},
		{"<domain><commandline xmlns='" + uri + "'/></domain>",
			"<domain><commandline xmlns='" + uri + "'><arg value='-fw_cfg'/><arg value='name=opt/a,string=&lt;&apos;\"&gt;é'/></commandline></domain>"},
		{"<?xml version='1.0' encoding='ISO-8859-1'?><domain xmlns:q='" + uri + "'><q:commandline>\n <q:arg value='-S'/> <!-- c -->\n</q:commandline></domain>",
			"<?xml version='1.0' encoding='ISO-8859-1'?><domain xmlns:q='" + uri + "'><q:commandline>\n <q:arg value='-S'/> <!-- c -->\n" +
				" <q:arg value='-fw_cfg'/>\n <q:arg value='name=opt/a,string=&lt;&apos;\"&gt;&#233;'/>\n</q:commandline></domain>"},
	} {
		d := Parse(t, c.input)
		Must(t, fwcfg.Set(d, fwcfg.Entry{Name: "opt/a", Data: "<'\">é"}))
		Same(t, string(d.Bytes()), c.want)
	}
}

func TestSetRefusesWhatWouldFailLater(t *testing.T) {
	var seventeen []string
	for i := range 17 {
		seventeen = append(seventeen, "-fw_cfg", fmt.Sprintf("opt/%d,string=x", i))
	}
	for _, c := range []struct {
		content string
		entry   fwcfg.Entry
		want    string
	}{
		{"", fwcfg.Entry{}, "no content"},
		{"", fwcfg.Entry{Name: "opt/org.flatcar/config", File: "/f"}, "does not read the name"},
		{"", fwcfg.Entry{Data: Config, Source: fwcfg.Sysinfo}, "and so any JSON"},
		{"", fwcfg.Entry{File: "/a,b", Source: fwcfg.Sysinfo}, "commas"},
		{"", fwcfg.Entry{File: "a", Source: fwcfg.Sysinfo}, "relative"},
		{"", fwcfg.Entry{File: "/f", Source: fwcfg.Disk}, "only on s390x"},
		{"", fwcfg.Entry{Data: Config + strings.Repeat(" ", 132000)}, "the 131071 bytes"},
		{"", fwcfg.Entry{File: "/\x00"}, "U+0000"},
		{"", fwcfg.Entry{Data: string(Read(t, "cases/ignition-without-version/config.json"))}, "no ignition.version, and looks like Butane's input"},
		{"", fwcfg.Entry{Data: `{"ignition":{}}`}, "no ignition.version"},
		{"", fwcfg.Entry{Data: `["ignition"]`}, "no ignition.version"},
		{"", fwcfg.Entry{Data: "variant: fcos"}, "not JSON"},
		{"", fwcfg.Entry{Data: "\x1f\x8b\x08\x00"}, "gzipped"},
		{"", fwcfg.Entry{Data: `{"ignition":{"version":"3.4"}}`}, "Ignition rejects"},
		{"", fwcfg.Entry{Data: `{"ignition":{"version":"v3.4.0"}}`}, "Ignition rejects"},
		{"", fwcfg.Entry{Data: `{"ignition":{"version":"3.4.1"}}`}, "Ignition rejects"},
		{"", fwcfg.Entry{Data: `{"ignition":{"version":"3.3.0-experimental"}}`}, "Ignition rejects"},
		{"", fwcfg.Entry{Data: `{"ignition":{"version":"3.99.0"}}`}, "later than any"},
		{"", fwcfg.Entry{File: "/a\nb"}, "into spaces"},
		{Args("-device"), fwcfg.Entry{File: "/f", Source: fwcfg.CommandLine}, "would swallow"},
		{Args(seventeen...), fwcfg.Entry{File: "/f"}, "more than 17"},
	} {
		d := Parse(t, Domain(c.content))
		Fails(t, fwcfg.SetIgnition(d, c.entry), c.want)
		Same(t, d.String(), Domain(c.content))
	}
	Fails(t, fwcfg.Set(Parse(t, Domain()), fwcfg.Entry{Name: "opt/ovmf/x", Data: "y", Source: fwcfg.Sysinfo}), "opt/ovmf/")
	Fails(t, fwcfg.SetIgnition(nil, fwcfg.Entry{File: "/f"}), "no document")
}

func TestReadingReportsWhatIsUnclear(t *testing.T) {
	_, _, err := fwcfg.Ignition(Parse(t, Domain(Args("-fw_cfg", flatcar, "-fw_cfg", wanted))))
	Fails(t, err, "qemu:arg[4]", "second time")

	d := Parse(t, Domain(Sysinfo("<entry name='opt/a' file='/f'> t </entry>"), Args("-fw_cfg", "name=opt/b", "-fw_cfg", wanted)))
	entries, err := fwcfg.List(d)
	Fails(t, err, "qemu:arg[2]", "no content")
	Same(t, fmt.Sprint(entries), "[{opt/a   t  sysinfo } {opt/com.coreos/config /new  commandline }]")
}

func TestCases(t *testing.T) {
	for name, want := range map[string]fwcfg.Entry{
		"go-prefix-rewritten/before":    {Name: fwcfg.CoreOSName, File: "/srv/ign/dogwood.ign", Source: fwcfg.CommandLine},
		"go-prefix-rewritten/after":     {Name: fwcfg.CoreOSName, File: "/srv/ign/dogwood.ign", Source: fwcfg.CommandLine},
		"fwcfg-needs-acpi/before":       {Name: fwcfg.FlatcarName, File: "/srv/ign/teak.ign", Source: fwcfg.Sysinfo},
		"hook-called-repeatedly/before": {Name: fwcfg.CoreOSName, File: "/srv/ign/fir.ign", Source: fwcfg.CommandLine},
	} {
		d := Case(t, name)
		got, _, err := fwcfg.Ignition(d)
		Must(t, err)
		Same(t, got, want)
		Must(t, fwcfg.SetIgnition(d, want))
		Same(t, d.String(), Case(t, name).String())
	}
}

func TestIgnitionIsADiskOnS390x(t *testing.T) {
	d := Case(t, "s390x-no-fwcfg/before")
	before := d.Bytes()
	Fails(t, fwcfg.SetIgnition(d, fwcfg.Entry{Data: "{}"}), "give a file")
	Fails(t, fwcfg.Set(d, fwcfg.Entry{Name: "opt/a", Data: "x"}), "no fw_cfg device")
	for _, file := range []string{"/other", "/srv/ign/pine.ign", "/srv/ign/pine.ign"} {
		Must(t, fwcfg.SetIgnition(d, fwcfg.Entry{File: file}))
	}
	Contains(t, d.String(), `</os>
  <devices>
    <disk type='file' device='disk'>
      <driver name='qemu' type='raw'/>
      <source file='/srv/ign/pine.ign'/>
      <target dev='vda' bus='virtio'/>
      <readonly/>
      <serial>ignition</serial>
    </disk>
  </devices>
</domain>`)
	Must(t, diff.Check(before, d.Bytes()))

	d = Parse(t, "<domain><os><type arch='ppc64le'/></os><devices><disk><target dev='vdz'/></disk></devices></domain>")
	Must(t, fwcfg.SetIgnition(d, fwcfg.Entry{File: "/f"}))
	Contains(t, d.String(), "<target dev='vdaa' bus='virtio'/>")
}

func TestTheIgnitionDiskIsReadAsItIs(t *testing.T) {
	for _, file := range []string{"/new.ign", "/old.qcow2"} {
		d := Case(t, "s390x-stale-format/before")
		Must(t, fwcfg.SetIgnition(d, fwcfg.Entry{File: file}))
		Contains(t, d.String(), "<disk type='file'><driver name='qemu' type='raw'/><source file='"+file+"'/><target dev='vdb' bus='virtio'/><serial>ignition</serial></disk>")
	}
}

func TestAnEntryWithoutASourceGoesWhereItWorks(t *testing.T) {
	const kubeVirt = "<metadata><kubevirt xmlns='http://kubevirt.io'/></metadata>"
	inSysinfo := func(file string) string { return Sysinfo("<entry name='opt/com.coreos/config' file='" + file + "'/>") }
	for _, c := range []struct {
		content string
		entry   fwcfg.Entry
		want    fwcfg.Source
	}{
		{"", fwcfg.Entry{File: "/srv/a.ign"}, fwcfg.Sysinfo},
		{"", fwcfg.Entry{File: "/srv/kubevirt/a.ign"}, fwcfg.Sysinfo},
		{"", fwcfg.Entry{Data: Config}, fwcfg.CommandLine},
		{"", fwcfg.Entry{File: "/srv/a,b.ign"}, fwcfg.CommandLine},
		{"", fwcfg.Entry{File: "/srv/../etc/a.ign"}, fwcfg.CommandLine},
		{"", fwcfg.Entry{File: "/var/run/kubevirt-ephemeral-disks/data.ign"}, fwcfg.CommandLine},
		{kubeVirt, fwcfg.Entry{File: "/srv/a.ign"}, fwcfg.CommandLine},
		{Args("-fw_cfg", coreOS), fwcfg.Entry{File: "/srv/a.ign"}, fwcfg.CommandLine},
		{inSysinfo("/old"), fwcfg.Entry{File: "/srv/a.ign"}, fwcfg.Sysinfo},
		{inSysinfo("/old"), fwcfg.Entry{File: "/etc/a.ign"}, fwcfg.CommandLine},
		{inSysinfo("/etc/old"), fwcfg.Entry{File: "/etc/a.ign"}, fwcfg.Sysinfo},
		{inSysinfo("/old"), fwcfg.Entry{Data: Config}, fwcfg.CommandLine},
	} {
		d := Parse(t, Domain(c.content))
		Must(t, fwcfg.SetIgnition(d, c.entry))
		once := d.String()
		Must(t, fwcfg.SetIgnition(d, c.entry))
		Same(t, d.String(), once)
		got, _, err := fwcfg.Ignition(d)
		Must(t, err)
		c.entry.Name, c.entry.Source = fwcfg.CoreOSName, c.want
		Same(t, got, c.entry)
	}
}

func TestOnlyJSONMayHaveLineEnds(t *testing.T) {
	for data, allowed := range map[string]bool{"a\nb": false, "42\n": false, "a\tb": false, "{\n\"a\": 1,\r\n\t\"b\": 2}\n": true} {
		d := Parse(t, Domain())
		Same(t, fwcfg.Set(d, fwcfg.Entry{Name: "opt/a", Data: data}) == nil, allowed)
		Same(t, qemuns.SetArgs(d, []string{"-object", data}) == nil, allowed)
		Same(t, qemuns.SetEnv(d, []qemuns.EnvVar{{Name: "A", Value: data}}) == nil, allowed)
	}
	d := Parse(t, Domain(Args("-append", "a&#10;b")))
	Must(t, qemuns.SetArgs(d, append(qemuns.Args(d), "-S")))
}

func TestSetRefusesAVersionThatIgnitionRejects(t *testing.T) {
	const config = `{"ignition":{"version":"3.4"}}`
	Fails(t, fwcfg.Set(Parse(t, Domain()), fwcfg.Entry{Name: fwcfg.CoreOSName, Data: config}), "ignition.version")
	Must(t, fwcfg.Set(Parse(t, Domain()), fwcfg.Entry{Name: "opt/com.example/config", Data: config}))
}
