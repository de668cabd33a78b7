package fuzz

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/fuzzing/frozen"
	kit "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
)

func sample() [][]byte {
	entropies, r := frozen.Seeds(), rand.New(rand.NewPCG(7, 7))
	for range 400 {
		entropies = append(entropies, kit.Entropy(r, 600))
	}
	return entropies
}

// Users keep corpora of entropy. If this fails, theirs no longer mean what they did.
func TestDomainIsFrozen(t *testing.T) {
	sum := sha256.New()
	for _, entropy := range sample() {
		sum.Write(Domain(entropy))
	}
	kit.Same(t, fmt.Sprintf("%x", sum.Sum(nil)[:8]), "aadf7c12dad6fc6c")
}

func TestDomainsAreVariedAndFreeOfMistakes(t *testing.T) {
	var all strings.Builder
	for _, entropy := range sample() {
		xml := Domain(entropy)
		all.Write(xml)
		for _, f := range lint.Check(kit.Parse(t, xml)) {
			if f.Severity != lint.Hint && f.Rule != "no-effect" { // it sets one -global several times
				t.Fatalf("%v\n%s", f, xml)
			}
		}
	}
	for _, part := range []string{
		"<qemu:arg", "<q0:env", "<add ", "<qemu:commandline xmlns:qemu=", "qemu:property", "qemu:deprecation", "opt/org.flatcar-linux/config,string=", "--fw_cfg",
		"type='fwcfg'", "<serial>ignition", "kubevirt.io", "libosinfo", "pcie-switch-downstream-port", "hotplug=\"off\"", "<encryption", "\r\n", "<!--", "\uFEFF", "CDATA", "aarch64",
	} {
		if !strings.Contains(all.String(), part) {
			t.Errorf("no domain has %q", part)
		}
	}
}

func TestLessEntropyGivesASmallerDomain(t *testing.T) {
	elements := func(entropy []byte) int { return strings.Count(string(Domain(entropy)), "<") }
	for _, entropy := range sample() {
		if len(entropy) > 60 && elements(entropy[:len(entropy)/4]) > elements(entropy) {
			t.Errorf("a quarter of %q gives a larger domain", entropy)
		}
	}
	if smallest := Domain(nil); len(smallest) > 250 {
		t.Errorf("the smallest domain is\n%s", smallest)
	}
}
