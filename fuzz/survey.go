package fuzz

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/fuzzing/trial"
)

// Outcome is what a rewrite does to a setting.
type Outcome string

// The values of Outcome.
const (
	Dropped  Outcome = "dropped"
	Altered  Outcome = "altered"
	Rejected Outcome = "rejected" // the rewrite returned an error for every domain that had it
)

// Finding is a setting that does not always come through a rewrite as it was.
type Finding struct {
	// Path is an XPath such as /domain/devices/disk/iotune, which stands for all inside it.
	// One that ends in [2] says that of several such elements only one survives.
	Path    string
	Outcome Outcome
	// Sometimes says that it did come through in other domains, such as on another type of device.
	Sometimes bool
}

// Findings is the result of a [Survey], sorted by path.
type Findings []Finding

// String returns a line for each.
func (all Findings) String() string {
	var text strings.Builder
	for _, c := range all {
		fmt.Fprintf(&text, "%-8s %s%s\n", c.Outcome, c.Path, map[bool]string{true: " (sometimes)"}[c.Sometimes])
	}
	return text.String()
}

// Survey tries a rewrite on every element and attribute that libvirt's schema has, and lists those that it
// drops or alters. What it adds or only respells does not count. It takes some hundreds of calls of the rewrite.
//
// The error says that the rewrite panicked, gave something that is not a domain, or rejected every domain.
func Survey(rewrite func([]byte) ([]byte, error)) (Findings, error) {
	if rewrite == nil {
		return nil, errNoRewrite
	}
	outcomes, survived, err := trial.Trial{Rewrite: rewrite}.Survey()
	if err != nil {
		return nil, fmt.Errorf("fuzz: %w", err)
	}
	var all Findings
	for _, path := range slices.Sorted(maps.Keys(outcomes)) {
		all = append(all, Finding{path, Outcome(outcomes[path]), survived[path]})
	}
	return all, nil
}

var errNoRewrite = errors.New("fuzz: the rewrite is nil")
