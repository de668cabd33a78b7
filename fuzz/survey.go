package fuzz

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/trial"
)

// Fate is what a rewrite does to a setting.
type Fate string

// The values of Fate.
const (
	Dropped  Fate = "dropped"
	Altered  Fate = "altered"
	Rejected Fate = "rejected" // the rewrite returned an error for every domain that had it
)

// Casualty is a setting that does not always come through a rewrite as it was.
type Casualty struct {
	// Path is an XPath such as /domain/devices/disk/iotune, which stands for all inside it.
	// One that ends in [2] says that of several such elements only one survives.
	Path string
	Fate Fate
	// Sometimes says that it did come through in other domains, such as on another type of device.
	Sometimes bool
}

// Casualties is the result of a [Survey], sorted by path.
type Casualties []Casualty

// String returns a line for each.
func (all Casualties) String() string {
	var text strings.Builder
	for _, c := range all {
		fmt.Fprintf(&text, "%-8s %s%s\n", c.Fate, c.Path, map[bool]string{true: " (sometimes)"}[c.Sometimes])
	}
	return text.String()
}

// Survey tries a rewrite on every element and attribute that libvirt's schema has, and lists those that it
// drops or alters. What it adds or only respells does not count. It takes some hundreds of calls of the rewrite.
//
// The error says that the rewrite panicked, gave something that is not a domain, or rejected every domain.
func Survey(rewrite func([]byte) ([]byte, error)) (Casualties, error) {
	if rewrite == nil {
		return nil, errNoRewrite
	}
	fates, survived, err := trial.Trial{Rewrite: rewrite}.Survey()
	if err != nil {
		return nil, fmt.Errorf("fuzz: %w", err)
	}
	var all Casualties
	for _, path := range slices.Sorted(maps.Keys(fates)) {
		all = append(all, Casualty{path, Fate(fates[path]), survived[path]})
	}
	return all, nil
}

var errNoRewrite = errors.New("fuzz: the rewrite is nil")
