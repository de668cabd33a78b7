package reconcile_test

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fuzz"
	"github.com/domkeep/domkeep/internal/launcher"
	"github.com/domkeep/domkeep/internal/syntax"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

func TestRestore(t *testing.T) {
	const override = "<qemu:override><qemu:device alias='a'><qemu:frontend><qemu:property name='p' value='1'/></qemu:frontend></qemu:device></qemu:override>"
	for _, c := range []struct{ original, damaged, want string }{
		{Args("-a", "1", "-b", "2", "-c", "3"), Args("-a", "1", "-new", "-c", "3"), Args("-a", "1", "-b", "2", "-new", "-c", "3")},
		{Args("-S", "-usb", "-m", "1"), Args("-m", "2", "-S"), Args("-S", "-usb", "-m", "1")},
		{Args("-S", "-fw_cfg", ignition), Args("-S", "-fw_cfg"), Args("-S", "-fw_cfg", ignition)},
		{Args("-device", "a", "-m", "5"), Args("-device", "-m", "5"), Args("-device", "a", "-m", "5")},
		{Args("-device", "a", "-m", "5"), Args("a", "5", "-new"), Args("-device", "a", "-m", "5", "-new")},
		{"<qemu:deprecation behavior='crash'/>", "<qemu:deprecation behavior='none'/>", "<qemu:deprecation behavior='crash'/>"},
		{Args("-device", "a"), Args("-device", "b"), Args("-device", "a", "-device", "b")},
		{Args("-fw_cfg", "opt/a,string=a,,b"), Args("-fw_cfg", "opt/a,string=a,b"), Args("-fw_cfg", "opt/a,string=a,,b")},
		{Args("-fw_cfg", ignition), Sysinfo("<entry name='opt/com.coreos/config' file='/x'/>"), Args("-fw_cfg", ignition)},
		{Args("-fw_cfg", ignition), Sysinfo("<entry name='opt/com.coreos/config' file='/i'/>"), Sysinfo("<entry name='opt/com.coreos/config' file='/i'/>")},
		{Sysinfo("<entry name='opt/a'>x</entry>") + override, "<sysinfo type='smbios'/>", "<sysinfo type='smbios'/>" + Sysinfo("<entry name='opt/a'>x</entry>") + override},
		{"<metadata xmlns:b='urn:b'><b:y/>" + mine + "</metadata>", "<metadata>" + strings.Replace(mine, "'1'", "'2'", 1) + "</metadata>", "<metadata>" + theirs + strings.Replace(mine, "'1'", "'2'", 1) + "</metadata>"},
		{"<metadata>" + theirs + "</metadata>", "<metadata><b:y/></metadata>", "<metadata>" + theirs + "</metadata>"},
		{Devices(disk("vda", "")), "<devices/>", "<devices/>"},
	} {
		d := parse(c.damaged)
		for range 2 {
			remaining, err := reconcile.Restore(d, parse(c.original))
			Must(t, err)
			Same(t, remaining.String()+d.String(), parse(c.want).String())
		}
	}
}

func TestRestoreDeclaresRatherThanCopies(t *testing.T) {
	original := "<domain " + QEMU + ">" + Args("-fw_cfg", ignition) + "</domain>"
	for _, replacement := range []string{"", " xmlns:qemu='urn:other'"} {
		d := Parse(t, strings.Replace(original, " "+QEMU, replacement, 1))
		_, err := reconcile.Restore(d, Parse(t, original))
		Must(t, err)
		Same(t, d.String(), original)
	}
}

func TestRestoreDoesNotDisplaceTheRewritesMetadata(t *testing.T) {
	const rewritten = "<metadata><a:y xmlns:a='urn:a'/></metadata>"
	d := parse(rewritten)
	remaining, err := reconcile.Restore(d, parse("<metadata>"+mine+"</metadata>"))
	Must(t, err)
	Contains(t, remaining.String(), "a:x removed")
	Same(t, d.String(), parse(rewritten).String())
}

func TestRestoreCases(t *testing.T) {
	before, after := Case(t, "second-define-drops-ignition/before"), Case(t, "second-define-drops-ignition/after")
	remaining, err := reconcile.Restore(after, before)
	Must(t, err)
	const first = "    <controller type='pci' index='1' model='pcie-root-port'/>\n"
	Same(t, remaining.String()+after.String(), strings.Replace(before.String(), first, first+strings.Replace(first, "1", "2", 1)+strings.Replace(first, "1", "3", 1), 1))

	after = Case(t, "pci-address-shift/after")
	remaining, err = reconcile.Restore(after, Case(t, "pci-address-shift/before"))
	Must(t, err)
	Contains(t, remaining.String(), "disk vda moved")
	Same(t, after.String(), Case(t, "pci-address-shift/after").String())
}

// restoreAll checks that no lost content remains, and that the rewrite's own changes do.
func restoreAll(t *testing.T, damaged, original *domainxml.Document) {
	t.Helper()
	rewritten := damaged.Clone()
	remaining, err := reconcile.Restore(damaged, original)
	Must(t, err)
	Same(t, diff.Compare(original, Parse(t, damaged.Bytes())).Lost().String(), remaining.String())
	for _, c := range remaining {
		// Ignition's disk cannot come back to a name or a machine that is another's now, nor an effect to a device that is gone.
		if c.Loss != diff.LossAddress && !strings.Contains(c.Summary, "lost its effect") && !strings.Contains(c.Path, "/disk") {
			t.Fatalf("%v\n%s\n%s\n%s", c, original, rewritten, damaged)
		}
	}
	for _, c := range diff.Compare(rewritten, damaged) {
		if c.Loss == diff.LossNone && c.Kind != diff.Added && !strings.Contains(c.Path, "qemu:") && !strings.Contains(c.Path, "/metadata/") && !strings.Contains(c.Path, "/disk") && !strings.Contains(c.Path, "fwcfg") {
			t.Fatalf("undone: %v\n%s\n%s\n%s", c, original, rewritten, damaged)
		}
	}
}

func TestRestoreMendsTheLauncherOnTheCorpus(t *testing.T) {
	t.Parallel()
	for _, file := range Corpus(t) {
		rewritten, err := launcher.Rewrite(file.Data, xml.Unmarshal)
		Must(t, err)
		restoreAll(t, Parse(t, rewritten), Parse(t, file.Data))
	}
}

func FuzzRestoreLeavesNoLoss(f *testing.F) {
	for _, words := range []string{"one two three", "a long sentence that makes a larger domain", "\x00\x00\x00\x00\x00\x01\x01\x02\x04\x07\x06"} {
		f.Add([]byte(words), []byte(strings.ToUpper(words)), []byte(words[3:]))
	}
	f.Fuzz(func(t *testing.T, entropy, other, script []byte) {
		original := Parse(t, fuzz.Domain(entropy))
		damaged := original.Clone()
		if len(other) > 0 {
			damaged = Parse(t, fuzz.Domain(other))
		}
		for ; len(script) >= 2; script = script[2:] {
			nodes := slices.Collect((*syntax.Node)(damaged.Root()).Walk())
			switch n := nodes[len(nodes)-1-int(script[0])%len(nodes)]; {
			case n.Parent() == nil:
			case script[1]%3 == 0:
				n.Remove()
			case script[1]%3 == 1:
				n.MoveAfter(nil)
			default:
				for _, a := range slices.Collect(n.Attrs()) {
					a.Value = a.Value[:len(a.Value)/2]
					_ = n.EditAttrs([]syntax.Attr{a}, nil)
				}
			}
		}
		restoreAll(t, damaged, original)
	})
}
