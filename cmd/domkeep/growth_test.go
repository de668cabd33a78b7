package main

import (
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/domkeep/domkeep/internal/test/shapes"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// jobs has each command on A, a large domain; B, its variant; and EMPTY, a small one.
var jobs = []string{
	"check A B", "check A EMPTY --strict", "check A B --abi", "diff A B --json", "restore A B --strict", "restore A EMPTY --strict",
	"drift A B", "drift EMPTY A --prune", "apply A B --prune", "apply A EMPTY", "apply EMPTY A --previous A", "apply A B --ignore //*[@type]",
	"minimize A", "lint A", "lint A --fix", "get //* A --json", "edit A --remove /domain/*/* --diff", "edit A --ensure /domain/*/*/@z=1",
	"ignition set A --file /a", "fwcfg list A", "fwcfg remove opt/e1 A", "qemu list A", "qemu add A --env A=1 -- -S",
	"ports list A", "ports reserve 2 A", "ports pin A",
}

// prepare returns a function that runs a job on domains of a shape and size. A refusal is a result too.
func prepare(tb testing.TB, shape shapes.Shape, size int) func(job string) {
	dir := tb.TempDir()
	files := map[string][]byte{"A": shape.Domain(size, false), "B": shape.Domain(size, true), "EMPTY": []byte(Domain())}
	for name, data := range files {
		write(tb, dir, name, string(data))
	}
	return func(job string) {
		args := strings.Fields(job)
		for i, arg := range args {
			if files[arg] != nil {
				args[i] = filepath.Join(dir, arg)
			}
		}
		run(args, nil, io.Discard, io.Discard)
	}
}

func TestMemoryOfEveryCommandIsNearLinear(t *testing.T) {
	const assignment = 16 << 20 // the most that pairing a list without keys takes, at its limit of 256
	for _, shape := range shapes.All {
		small, large := prepare(t, shape, 4*shapes.Ordinary), prepare(t, shape, 40*shapes.Ordinary)
		for _, job := range jobs {
			if tenth, whole := shapes.Allocated(func() { small(job) }), shapes.Allocated(func() { large(job) }); whole > 20*tenth+assignment {
				t.Errorf("%s, %s: %d bytes for a tenth, %d for the whole", shape.Name, job, tenth, whole)
			}
		}
	}
}

// BenchmarkGrowth gives the time of each job at 10 and 100 times an ordinary size, as a ratio to that for a tenth: 10 is linear.
func BenchmarkGrowth(b *testing.B) {
	for _, shape := range shapes.All {
		sizes := [...]func(string){prepare(b, shape, shapes.Ordinary), prepare(b, shape, 10*shapes.Ordinary), prepare(b, shape, 100*shapes.Ordinary)}
		for _, job := range jobs {
			b.Run(shape.Name+"/"+job, func(b *testing.B) {
				least := [...]time.Duration{time.Hour, time.Hour, time.Hour}
				for range b.N {
					for i, sized := range sizes {
						start := time.Now()
						sized(job)
						least[i] = min(least[i], time.Since(start))
					}
				}
				b.ReportMetric(float64(least[1])/float64(least[0]), "x10")
				b.ReportMetric(float64(least[2])/float64(least[1]), "x100")
			})
		}
	}
}
