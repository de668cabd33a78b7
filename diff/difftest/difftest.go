// Package difftest compares domains by meaning in tests: against golden files, and
// through go-cmp. It registers no flag, and works from Ginkgo's GinkgoTB().
//
// A golden file is plain domain XML. To write or update golden files, run the
// tests with DOMKEEP_UPDATE=1. An update that would drop or alter qemu namespace
// content or a fw_cfg entry is refused, unless the value is DOMKEEP_UPDATE=allow-loss.
package difftest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/fuzzing/respell"
	"github.com/domkeep/domkeep/internal/syntax"
)

const (
	updateVariable = "DOMKEEP_UPDATE"
	allowLoss      = "allow-loss"
)

// Golden fails the test unless got means the same as the domain in the file at
// path. The failure lists the changes, losses first. An update leaves a file that
// means the same alone.
func Golden(t testing.TB, path string, got []byte) {
	t.Helper()
	golden(t, path, got, false)
}

// GoldenExact is like [Golden], but demands the same bytes.
func GoldenExact(t testing.TB, path string, got []byte) {
	t.Helper()
	golden(t, path, got, true)
}

func golden(t testing.TB, path string, got []byte, exact bool) {
	t.Helper()
	word := os.Getenv(updateVariable)
	m, err := compare(path, got, exact)
	switch {
	case err != nil:
		t.Errorf("difftest: %s: %v", path, err)
	case m == nil:
		return
	case word == "" || word == "0" || word == "false":
		t.Errorf("difftest: %s %s\nIf the result is right, run the test with %s=1 to write the file.",
			path, m.text, updateVariable)
	case m.lossy && word != allowLoss:
		t.Errorf("difftest: not updated: %s %s\nIf this loss is meant, run the test with %s=%s.",
			path, m.text, updateVariable, allowLoss)
	default:
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, got, 0o666)); err != nil {
			t.Errorf("difftest: %v", err)
			return
		}
		t.Logf("difftest: wrote %s", path)
	}
}

// mismatch is how a golden file departs from the result.
type mismatch struct {
	text  string
	lossy bool
}

func compare(path string, got []byte, exact bool) (*mismatch, error) {
	result, err := domainxml.Parse(got)
	if err != nil {
		return nil, fmt.Errorf("the result is not a domain: %w", err)
	}
	want, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &mismatch{text: "does not exist."}, nil
	} else if err != nil {
		return nil, err
	}
	stored, err := domainxml.Parse(want)
	if err != nil {
		// A broken golden file cannot be checked for losses, so only an empty one may be overwritten.
		return &mismatch{fmt.Sprint("is not a domain: ", err), len(bytes.TrimSpace(want)) > 0}, nil
	}
	if report := diff.Compare(stored, result); len(report) > 0 {
		lossy := slices.ContainsFunc(report, func(c diff.Change) bool {
			return c.Loss == diff.LossQEMU || c.Loss == diff.LossFwCfg
		})
		return &mismatch{"differs. From it to the result:\n" + report.String(), lossy}, nil
	}
	if !exact || bytes.Equal(want, got) {
		return nil, nil
	}
	same := 0
	for same < min(len(want), len(got)) && want[same] == got[same] {
		same++
	}
	return &mismatch{text: fmt.Sprintf("means the same as the result, but its bytes differ from line %d on.",
		1+bytes.Count(want[:same], []byte("\n")))}, nil
}

// Equate returns an option under which go-cmp compares domains by meaning: values
// of *domainxml.Document, and any two strings or byte slices that both hold a domain.
// cmp.Diff shows unequal ones line by line, in one spelling, secrets included.
func Equate() cmp.Option {
	return cmp.Options{
		cmp.FilterValues(func(a, b *domainxml.Document) bool { return a.Root() == nil || b.Root() == nil },
			cmp.Comparer(func(a, b *domainxml.Document) bool { return a.Root() == b.Root() })),
		equate(func(d *domainxml.Document) *domainxml.Document { return d }),
		equate(parse[string]),
		equate(parse[[]byte]),
	}
}

func parse[T string | []byte](text T) *domainxml.Document {
	d, _ := domainxml.Parse([]byte(text)) // A nil document tells the caller that the text is no domain.
	return d
}

// line is not a string, so that the options do not apply to it again.
type line string

func equate[T any](read func(T) *domainxml.Document) cmp.Option {
	differ := func(wanted bool) func(a, b T) bool {
		return func(a, b T) bool {
			x, y := read(a), read(b)
			return x.Root() != nil && y.Root() != nil && (len(diff.Compare(x, y)) > 0) == wanted
		}
	}
	return cmp.Options{
		cmp.FilterValues(differ(false), cmp.Comparer(func(T, T) bool { return true })),
		cmp.FilterValues(differ(true), cmp.Transformer("Domain", func(v T) (lines []line) {
			for _, text := range bytes.Split(respell.Write((*syntax.Node)(read(v).Root()), 0), []byte("\n")) {
				lines = append(lines, line(text))
			}
			return lines
		})),
	}
}
