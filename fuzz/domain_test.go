package fuzz

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	kit "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
)

func sample() [][]byte {
	entropies, r := entropySeeds(), rand.New(rand.NewPCG(7, 7))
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

func TestLibvirtsSchemaAcceptsTheDomains(t *testing.T) {
	const schema = "/usr/share/libvirt/schemas/domain.rng"
	if _, err := exec.LookPath("xmllint"); err != nil {
		kit.Missing(t, "xmllint")
	} else if _, err := os.Stat(schema); err != nil {
		kit.Missing(t, "libvirt's schema")
	}
	args, dir := []string{"--noout", "--quiet", "--relaxng", schema}, t.TempDir()
	for i, entropy := range sample() {
		args = append(args, filepath.Join(dir, fmt.Sprint(i)))
		kit.Must(t, os.WriteFile(args[len(args)-1], Domain(entropy), 0o600))
	}
	if out, err := exec.Command("xmllint", args...).CombinedOutput(); err != nil {
		t.Errorf("%v: %.2000s", err, out)
	}
}
