//go:build linux

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	"github.com/domkeep/domkeep/internal/test/lintcases"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
)

func outcome(t *testing.T, libvirt *libvirttest.Driver, domain, setting string) (lintcases.Outcome, error) {
	t.Helper()
	dump, err := libvirt.Dump(t, []byte(domain))
	if err != nil {
		return lintcases.Refused, err
	}
	if setting != "" && !regexp.MustCompile(setting).Match(dump) && regexp.MustCompile(setting).MatchString(domain) {
		return lintcases.Alters, nil
	}
	if strings.Contains(domain, lintcases.Marker) && !strings.Contains(string(dump), lintcases.Marker) {
		return lintcases.Drops, nil
	}
	name, err := libvirt.Create(t, []byte(domain), "--paused")
	if err != nil {
		return lintcases.Fails, err
	}
	libvirt.Destroy(name)
	return lintcases.Keeps, nil
}

func TestLibvirtConfirmsTheLintRules(t *testing.T) {
	t.Parallel()
	inShards(t, 3, confirmLintRules)
}

func confirmLintRules(t *testing.T, libvirt *libvirttest.Driver, mine func(key string) bool) {
	confirmed := map[string]bool{}
	for _, m := range lintcases.All(libvirt.Write(t, "file", []byte("x"))) {
		if !mine(m.Rule) || m.Outcome == lintcases.Unrun || !strings.HasPrefix(libvirt.Version, m.Libvirt) {
			continue
		}
		if got, err := outcome(t, libvirt, m.Domain, m.Setting); got != m.Outcome {
			t.Errorf("%s: the domain %s, but should be one that %s: %.300v\n%.600s", m.Rule, got, m.Outcome, err, m.Domain)
		}
		if m.Fixed != "" && !confirmed[m.Fixed] {
			confirmed[m.Fixed] = true
			if got, err := outcome(t, libvirt, m.Fixed, ""); got != lintcases.Keeps {
				t.Errorf("%s: once fixed, the domain %s: %v", m.Rule, got, err)
			}
		}
	}
}

func TestLintAccusesLibvirtOfNothingFalse(t *testing.T) {
	t.Parallel()
	aboutNames := []string{"unknown-element", "unknown-attribute", "unknown-value", "newer-than-libvirt", "duplicate-element", "discarded-setting"}
	eachJudge(t, func(t *testing.T, dumps []judged) {
		for _, j := range dumps {
			o := lint.Options{Libvirt: j.Version}
			inDump, err := o.Check(Parse(t, j.Dump))
			Must(t, err)
			for _, f := range inDump {
				if slices.Contains(aboutNames, f.Rule) || stopsDefine(f) {
					t.Errorf("the dump of %s: %v", j.Name, f)
				}
			}
			inInput, err := o.Check(Parse(t, j.Input))
			Must(t, err)
			for _, f := range inInput {
				if f.Rule == "unknown-value" || stopsDefine(f) {
					t.Errorf("libvirt defines %s: %v", j.Name, f)
				}
			}
		}
		t.Logf("FIGURE libvirt %s: lint was tried on %d dumps", dumps[0].Version, len(dumps))
	})
}

func TestQEMUAgreesWhichDevicesTakeASlot(t *testing.T) {
	t.Parallel()
	help, err := libvirttest.Start(t).Command("qemu-system-x86_64", "-device", "help").Output()
	Must(t, err)
	known := 0
	for _, line := range regexp.MustCompile(`(?m)^name "([^"]+)"(?:, bus ([^,\n]+))?`).FindAllStringSubmatch(string(help), -1) {
		if onPCI := line[2] == "PCI"; qemu.OnPCI(line[1]) && !onPCI || qemu.OffPCI(line[1]) && onPCI {
			t.Errorf("%s is on the bus %q", line[1], line[2])
		}
		known += btoi(qemu.OnPCI(line[1]))
	}
	if known < 80 {
		t.Errorf("only %d devices are known to be on PCI", known)
	}
}
