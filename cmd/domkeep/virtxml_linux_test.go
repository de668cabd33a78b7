package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// BenchmarkVirtXML sets one disk's cache mode with each program, and counts the lines of the file that are not in the result.
func BenchmarkVirtXML(b *testing.B) {
	if _, err := exec.LookPath("virt-xml"); err != nil {
		b.Skip("this needs virt-xml")
	}
	program, input := filepath.Join(b.TempDir(), "domkeep"), string(Read(b, "node.xml"))
	Must(b, exec.Command("go", "build", "-o", program, ".").Run())
	var took [2]time.Duration
	for range b.N {
		for i, cmd := range []*exec.Cmd{
			exec.Command(program, "edit", "-", "--ensure", "//disk[target/@dev='vda']/driver/@cache=none"),
			exec.Command("virt-xml", "--connect", "test:///default", "--edit", "target=vda", "--disk", "cache=none"), // a mock inside the process
		} {
			cmd.Stdin = strings.NewReader(input)
			start := time.Now()
			out, err := cmd.Output()
			took[i] += time.Since(start)
			Must(b, err)
			lines := strings.Split(string(out), "\n")
			changed := slices.DeleteFunc(strings.Split(input, "\n"), func(line string) bool { return slices.Contains(lines, line) })
			b.ReportMetric(float64(len(changed)), "lines-"+filepath.Base(cmd.Path))
		}
	}
	b.ReportMetric(took[0].Seconds()*1000/float64(b.N), "ms")
	b.ReportMetric(float64(took[1])/float64(took[0]), "x-faster")
}
