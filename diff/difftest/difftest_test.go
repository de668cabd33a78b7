package difftest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/domkeep/domkeep/diff/difftest"
	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// recorder is built as Ginkgo's wrapper is: the embedded TB is nil, so any other method would panic.
type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Helper()                           {}
func (r *recorder) Logf(string, ...any)               {}
func (r *recorder) Errorf(format string, args ...any) { r.failure = fmt.Sprintf(format, args...) }

func TestGolden(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "golden.xml")
	original := Domain("<vcpu>1</vcpu>", Args("-S"))
	respelled, changed, lossy := strings.ReplaceAll(original, "'", `"`), strings.Replace(original, ">1<", ">2<", 1), Domain("<vcpu>3</vcpu>")
	for _, step := range []struct {
		update        string
		golden        func(testing.TB, string, []byte)
		got           string
		failure       []string
		fileAfterward string
	}{
		{"", difftest.Golden, original, []string{"does not exist", "DOMKEEP_UPDATE=1"}, ""},
		{"1", difftest.Golden, "<domain>", []string{"the result is not a domain"}, ""},
		{"1", difftest.Golden, original, nil, original},
		{"1", difftest.Golden, respelled, nil, original},
		{"", difftest.GoldenExact, respelled, []string{"bytes differ from line 1"}, original},
		{"0", difftest.Golden, changed, []string{"vcpu changed from 1 to 2"}, original},
		{"", difftest.Golden, lossy, []string{"result:\nLOST (qemu) QEMU option removed: -S"}, original},
		{"1", difftest.Golden, lossy, []string{"not updated", "DOMKEEP_UPDATE=allow-loss"}, original},
		{"1", difftest.GoldenExact, respelled, nil, respelled},
		{"1", difftest.Golden, changed, nil, changed},
		{"allow-loss", difftest.Golden, lossy, nil, lossy},
	} {
		t.Setenv("DOMKEEP_UPDATE", step.update)
		r := new(recorder)
		step.golden(r, path, []byte(step.got))
		Same(t, r.failure == "", step.failure == nil)
		Contains(t, r.failure, step.failure...)
		content, _ := os.ReadFile(path)
		Same(t, string(content), step.fileAfterward)
	}
}

func TestEquate(t *testing.T) {
	a, b, c := Case(t, "go-prefix-rewritten/before"), Case(t, "go-prefix-rewritten/after"), Case(t, "go-prefixed-tag/before")
	for _, pair := range [][2]any{{a, b}, {a.Bytes(), b.Bytes()}, {[]*domainxml.Document{nil, a}, []*domainxml.Document{nil, b}}, {"text", "text"}} {
		Same(t, cmp.Diff(pair[0], pair[1], difftest.Equate()), "")
	}
	for _, pair := range [][2]any{{a, c}, {a.String(), c.String()}, {a, (*domainxml.Document)(nil)}, {"text", "other"}} {
		Same(t, cmp.Diff(pair[0], pair[1], difftest.Equate()) != "", true)
	}
}

func TestEquatePointsAtTheChange(t *testing.T) {
	a := string(Read(t, "node.xml"))
	text := cmp.Diff(Parse(t, a), Parse(t, strings.Replace(strings.ReplaceAll(a, "'", `"`), ">2<", ">3<", 1)), difftest.Equate())
	Contains(t, text, "<vcpu placement='static'>", "3")
	Same(t, strings.Count(text, "\n") < 20, true)
}
