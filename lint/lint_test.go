package lint_test

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/mistakes"
	. "github.com/domkeep/domkeep/internal/testkit"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/qemuns"
)

func Example() {
	d, err := domainxml.Parse([]byte(`<domain type='kvm'>
  <qemu:commandline>
    <qemu:arg value='-no-reboot'/>
  </qemu:commandline>
</domain>`))
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range lint.Check(d) {
		fmt.Println(f.Line, f.Severity, f.Rule)
	}
	lint.Fix(d)
	fmt.Println(len(lint.Check(d)), qemuns.Args(d))
	// Output:
	// 2 error unbound-prefix
	// 0 [-no-reboot]
}

func rulesOf(findings []lint.Finding) (rules []string) {
	for _, f := range findings {
		rules = append(rules, f.Rule)
	}
	return rules
}

func TestEveryRule(t *testing.T) {
	manual, err := os.ReadFile(Path("docs/lint.md"))
	Must(t, err)
	tried := map[string]bool{}
	for _, m := range mistakes.All("/srv/file") {
		tried[m.Rule] = true
		d := Parse(t, m.Domain)
		findings := lint.Check(d)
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
	for rule, severity := range lint.Rules {
		Contains(t, string(manual), fmt.Sprintf("| `%s` | %s |", rule, severity))
		if !tried[rule] {
			t.Errorf("no mistake tries the rule %s", rule)
		}
	}
	Same(t, len(tried), len(lint.Rules))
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
		"set-device-obsolete/before":          "<qemu:device alias='ua-sys'><qemu:frontend><qemu:property name='physical_block_size' type='unsigned' value='4096'/>",
	} {
		Contains(t, fmt.Sprint(lint.Check(Case(t, name))), want)
	}
	for _, name := range []string{"apparmor-denies-file/after", "second-define-drops-ignition/before", "unused-xmlns-removed/before", "leading-comment/before"} {
		Same(t, fmt.Sprint(lint.Check(Case(t, name))), "[]")
	}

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

func TestFindingsHoldNoSecret(t *testing.T) {
	findings := lint.Check(Parse(t, Domain(Args("-fw_cfg", "name=opt/a,string=x,hunter2", "-fw_cfg string=hunter2", "hunter2", "-set", "device.a.password=hunter2"))))
	Same(t, len(findings), 4)
	Same(t, strings.Contains(fmt.Sprintf("%#v", findings), "hunter2"), false)
}

// The one error is true: libvirt refuses that entry's name.
func TestTheCorpusHasNoFalseError(t *testing.T) {
	counts := map[string]int{}
	for _, file := range Corpus(t) {
		for _, f := range lint.Check(Parse(t, file.Data)) {
			counts[f.Rule]++
			if f.Severity == lint.Error && file.Name != "virt-manager/compare/virt-install-singleton-config-3.xml" {
				t.Errorf("%s: %v", file.Name, f)
			}
		}
	}
	Same(t, fmt.Sprint(counts), "map[fwcfg-needs-acpi:1 fwcfg-sysinfo:1 metadata-duplicate-namespace:4 metadata-without-namespace:3 stray-argument:5 unknown-element:1]")
}

func FuzzFixSettles(f *testing.F) {
	for _, m := range mistakes.All("/f") {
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
