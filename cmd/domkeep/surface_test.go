package main

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

func jsonFields(t reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Scripts depend on all that api/commands.txt lists: add to it, but take nothing away.
func TestTheCommandLineIsAsRecorded(t *testing.T) {
	var surface strings.Builder
	var list func(*cobra.Command)
	list = func(cmd *cobra.Command) {
		_, operands, _ := strings.Cut(cmd.Use, " ")
		surface.WriteString(cmd.CommandPath() + " " + operands)
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			surface.WriteString(strings.TrimSuffix(fmt.Sprintf(" --%s:%s:%s", f.Name, f.Value.Type(), f.Shorthand), ":"))
		})
		surface.WriteString("\n")
		for _, child := range cmd.Commands() {
			list(child)
		}
	}
	list(new(app).rootCommand())
	for _, item := range []any{changeItem{}, findingItem{}, entryItem{}, matchItem{}, qemuListing{}, envItem{}, capabilityList{}, overrideItem{}, pcie.Port{}, pcie.Device{},
		portsListing{}, fuzzResult{}, syncItem{}} {
		fmt.Fprintln(&surface, "JSON", reflect.TypeOf(item).Name(), jsonFields(reflect.TypeOf(item)))
	}
	record := Path("api/commands.txt")
	if os.Getenv("DOMKEEP_UPDATE") != "" && onlyGained(readFile(t, record), surface.String()) {
		Must(t, os.WriteFile(record, []byte(surface.String()), 0o644))
	}
	Same(t, surface.String(), readFile(t, record))
}

// onlyGained reports whether each old line has a new one with all of its words.
func onlyGained(old, now string) bool {
	words := func(line string) []string {
		return strings.Fields(strings.NewReplacer("[", " ", "]", " ", "...", "").Replace(line))
	}
	return !slices.ContainsFunc(strings.Split(old, "\n"), func(line string) bool {
		return !slices.ContainsFunc(strings.Split(now, "\n"), func(other string) bool {
			return !slices.ContainsFunc(words(line), func(word string) bool { return !slices.Contains(words(other), word) })
		})
	})
}
