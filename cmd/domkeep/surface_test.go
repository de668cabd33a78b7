package main

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	. "github.com/domkeep/domkeep/internal/testkit"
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
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			surface.WriteString(strings.TrimSuffix(fmt.Sprintf(" --%s:%s:%s", f.Name, f.Value.Type(), f.Shorthand), ":"))
		})
		surface.WriteString("\n")
		for _, child := range cmd.Commands() {
			list(child)
		}
	}
	list(new(app).rootCommand())
	for _, item := range []any{changeItem{}, findingItem{}, entryItem{}, matchItem{}, qemuListing{}, envItem{}, capabilityList{}, overrideItem{}, pcie.Port{}, pcie.Device{}} {
		fmt.Fprintln(&surface, "JSON", reflect.TypeOf(item).Name(), jsonFields(reflect.TypeOf(item)))
	}
	Same(t, surface.String(), readFile(t, Path("api/commands.txt")))
}
