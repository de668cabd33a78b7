package specimen_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/internal/fuzzing/frozen"
	"github.com/domkeep/domkeep/internal/fuzzing/specimen"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// valid counts the domains that xmllint accepts.
func valid(t *testing.T, schema string, domains [][]byte) (count int) {
	if _, err := exec.LookPath("xmllint"); err != nil {
		Missing(t, "xmllint")
	} else if _, err := os.Stat(schema); err != nil {
		Missing(t, "libvirt's schema")
	}
	file := filepath.Join(t.TempDir(), "domain.xml")
	for _, domain := range domains {
		Must(t, os.WriteFile(file, domain, 0o600))
		// libxml2 can take minutes to give up on an invalid domain.
		if exec.Command("sh", "-c", `ulimit -t 1; exec xmllint --noout --relaxng "$0" "$1"`, schema, file).Run() == nil {
			count++
		}
	}
	return count
}

func fromEntropy(generate func([]byte) []byte, count int) (domains [][]byte) {
	r := rand.New(rand.NewPCG(7, 7))
	for range count {
		domains = append(domains, generate(Entropy(r, 600)))
	}
	return domains
}

func TestLibvirtsSchemaAcceptsTheRealisticDomains(t *testing.T) {
	t.Parallel()
	domains := fromEntropy(frozen.Domain, 100)
	for _, entropy := range frozen.Seeds() {
		domains = append(domains, frozen.Domain(entropy))
	}
	Same(t, valid(t, "/usr/share/libvirt/schemas/domain.rng", domains), len(domains))
}

func TestLibvirtsSchemaAcceptsMostOfTheVocabulary(t *testing.T) {
	t.Parallel()
	schema := Shared(t, "libvirt-12.8/schemas/domain.rng")
	for name, domains := range map[string][][]byte{"Sweep": specimen.Sweep(), "SweepSingly": specimen.SweepSingly(1), "Sampled": fromEntropy(specimen.Sampled, 100)} {
		count := valid(t, schema, domains)
		if t.Logf("FIGURE %s: libvirt 12.8's schema accepts %d of %d domains", name, count, len(domains)); count < len(domains)*85/100 {
			t.Error("that is under 85%")
		}
	}
}

// pathsIn adds each path of elements and attributes, as etree reads it, with the number of the first domain that has it.
func pathsIn(t *testing.T, domains [][]byte) map[string]int {
	paths := map[string]int{}
	for i, domain := range slices.Backward(domains) {
		tree := etree.NewDocument()
		Must(t, tree.ReadFromBytes(domain))
		for _, e := range tree.FindElements("//*") {
			paths[e.GetPath()] = i
			for _, a := range e.Attr {
				paths[e.GetPath()+"/@"+a.Key] = i
			}
		}
	}
	return paths
}

// The table is read here by its indentation alone.
func TestASweepHasEveryLineOfTheVocabulary(t *testing.T) {
	table, err := os.ReadFile(Path("internal/libvirt/vocabulary/domain.txt"))
	Must(t, err)
	for _, domains := range [][][]byte{specimen.Sweep(), specimen.SweepSingly(0)} {
		written, steps, lines := pathsIn(t, domains), []string{"/domain"}, 0
		for _, line := range regexp.MustCompile(`(?m)^(\t+)(?:\w+:)?(@?[\w-]+)`).FindAllStringSubmatch(string(table), -1) {
			steps, lines = append(steps[:len(line[1])], line[2]), lines+1
			if _, ok := written[strings.Join(steps, "/")]; !ok {
				t.Errorf("%s is missing", strings.Join(steps, "/"))
			}
		}
		inFirst := 0
		for _, first := range written {
			inFirst += map[bool]int{true: 1}[first == 0]
		}
		t.Logf("FIGURE %d domains have %d paths, and the first %d; the table has %d names", len(domains), len(written), inFirst, lines)
	}
}
