package fuzz

import (
	"bytes"
	"encoding/xml"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/launcher"
	kit "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
	"github.com/domkeep/domkeep/qemuns"
)

type rewrite = func([]byte) ([]byte, error)

func editing(edit func(*domainxml.Document) error) rewrite {
	return func(data []byte) ([]byte, error) {
		d, err := domainxml.Parse(data)
		if err == nil {
			err = edit(d)
		}
		return d.Bytes(), err
	}
}

func editingArgs(edit func([]string) []string) rewrite {
	return editing(func(d *domainxml.Document) error { return qemuns.SetArgs(d, edit(qemuns.Args(d))) })
}

func replacing(pattern, with string) rewrite {
	re := regexp.MustCompile(pattern)
	return func(data []byte) ([]byte, error) { return re.ReplaceAll(data, []byte(with)), nil }
}

func stockLauncher(data []byte) ([]byte, error) { return launcher.Rewrite(data, xml.Unmarshal) }

// firstFailure runs the seeds as plain go test does.
func firstFailure(r rewrite, o Options, inputs ...[]byte) string {
	h, err := newHarness(r, &o)
	if err != nil {
		return err.Error()
	}
	for _, input := range append(inputs, h.seeds...) {
		if domain, found, _ := h.try(input); found != nil {
			return h.report(domain, found)
		}
	}
	return ""
}

func TestTheSeedsCatchEveryLossyRewrite(t *testing.T) {
	for name, c := range map[string]struct {
		rewrite rewrite
		want    string
	}{
		"the stock launcher":     {stockLauncher, "Ignition config opt/com.coreos/config removed"},
		"the one-line patch":     {func(data []byte) ([]byte, error) { return launcher.Rewrite(data, domainxml.Unmarshal) }, "removed"},
		"drop the last argument": {editingArgs(func(args []string) []string { return args[:max(0, len(args)-1)] }), "loss of kind fw_cfg"},
		"sort the arguments":     {editingArgs(func(args []string) []string { return slices.Sorted(slices.Values(args)) }), "loss of kind"},
		"drop repeated arguments": {editingArgs(func(args []string) []string {
			seen := map[string]bool{}
			return slices.DeleteFunc(args, func(arg string) bool { defer func() { seen[arg] = true }(); return seen[arg] })
		}), "loss of kind"},
		"drop env":             {editing(func(d *domainxml.Document) error { return qemuns.SetEnv(d, nil) }), "qemu:env NODE_VAR0 removed"},
		"drop an override":     {editing(func(d *domainxml.Document) error { return qemuns.SetOverrides(d, nil) }), "qemu:property queue-size removed"},
		"drop capabilities":    {editing(func(d *domainxml.Document) error { return qemuns.SetCapabilities(d, qemuns.CapabilityChanges{}) }), "vnc removed"},
		"drop the deprecation": {editing(func(d *domainxml.Document) error { return qemuns.SetDeprecation(d, "") }), "qemu:deprecation removed"},
		"rebind the prefix":    {replacing(`qemu/1\.0`, "qemu/2.0"), "lost the declaration"},
		"drop the declaration": {replacing(` xmlns:qemu='[^']*'`, ""), "lost the declaration"},
		"undouble commas":      {replacing(",,", ","), "loss of kind fw_cfg"},
		"drop sysinfo":         {replacing(`(?s)<sysinfo.*?</sysinfo>`, ""), "loss of kind fw_cfg"},
		"wipe metadata":        {replacing(`(?s)<metadata>.*</metadata>`, ""), "loss of kind namespace"},
		"strip addresses":      {replacing(`<address type=.pci[^>]*/>`, ""), "loss of kind address"},
		"keep only one block":  {replacing(`(?s)(</qemu:commandline>)\s*<qemu:commandline>.*</qemu:commandline>`, "$1"), "loss of kind fw_cfg"},
		"know only one prefix": {replacing(`(?s)<q0:commandline>.*</q0:commandline>`, ""), "loss of kind"},
		"unescape ampersands":  {replacing("&amp;", "&"), "output is malformed"},
		"return nothing":       {func([]byte) ([]byte, error) { return nil, nil }, "the input is empty"},
		"panic":                {editingArgs(func(args []string) []string { return args[:len(args):len(args)][1:] }), "panicked"},
		"reject everything":    {func([]byte) ([]byte, error) { return nil, errors.New("no") }, "rejected every seed"},
		"scribble on the input": {func(data []byte) ([]byte, error) {
			copy(data, bytes.Replace(data, []byte("coreos"), []byte("COREOS"), 1))
			return data, nil
		}, "loss of kind fw_cfg"},
		"lose on the second pass only": {editing(func(d *domainxml.Document) error {
			if d.Root().Attr("seen") != "" {
				return qemuns.SetArgs(d, nil)
			}
			return d.Root().SetAttr("seen", "yes")
		}), "when run on its own output"},
	} {
		if report := firstFailure(c.rewrite, Options{}); !strings.Contains(report, c.want) {
			t.Errorf("%s: got %q, want %q", name, report, c.want)
		}
	}
}

func TestOptions(t *testing.T) {
	appendFlag := editingArgs(func(args []string) []string { return append(args, "-S") })
	kit.Same(t, firstFailure(appendFlag, Options{}), "")
	kit.Contains(t, firstFailure(appendFlag, Options{Idempotent: true}), "not idempotent", "QEMU option added: -S")

	dropEnv := editing(func(d *domainxml.Document) error { return qemuns.SetEnv(d, nil) })
	kit.Same(t, firstFailure(dropEnv, Options{Allow: func(c diff.Change) bool { return strings.Contains(c.Path, "qemu:env") }}), "")

	kit.Contains(t, firstFailure(replacing("-rare", ""), Options{Seeds: [][]byte{[]byte(kit.Domain(kit.Args("-rare")))}}), "-rare")
	kit.Contains(t, firstFailure(dropEnv, Options{Seeds: [][]byte{[]byte("<")}}), "Options.Seeds[0]")
}

func TestAFailureShowsAMinimalDomain(t *testing.T) {
	drop := editing(func(d *domainxml.Document) error { return qemuns.SetDeprecation(d, "") })
	kit.Contains(t, firstFailure(drop, Options{}, []byte("\x00\x00\x00\x05\x00 and then a good deal more entropy, for many devices")), `</os>
  <qemu:deprecation behavior='omit'/>
</domain>`)
}

func FuzzStockLauncher(f *testing.F) {
	if os.Getenv("DOMKEEP_RUN_LOSSY") == "" {
		f.Skip("this fails on purpose; TestPlainGoTestCatchesTheStockLauncher runs it")
	}
	Rewrite(f, stockLauncher, nil)
}

func TestPlainGoTestCatchesTheStockLauncher(t *testing.T) {
	cmd := exec.Command(os.Args[0], "-test.run=^FuzzStockLauncher$")
	cmd.Env = append(os.Environ(), "DOMKEEP_RUN_LOSSY=1")
	out, err := cmd.CombinedOutput()
	kit.Fails(t, err, "exit status 1")
	kit.Contains(t, string(out), "Ignition config opt/com.coreos/config removed", "the smallest domain")
	if failures := strings.Count(string(out), "--- FAIL"); failures > 8 {
		t.Errorf("%d failures are reported; one of each kind is enough", failures)
	}
}

func FuzzOurOwnRewrites(f *testing.F) {
	Rewrite(f, editing(func(d *domainxml.Document) error {
		if _, found, _ := fwcfg.Ignition(d); !found && !strings.Contains(d.String(), "s390x") {
			if err := fwcfg.SetIgnition(d, fwcfg.Entry{File: "/srv/node.ign"}); err != nil {
				return err
			}
		}
		if _, err := pcie.Reserve(d, 4); err != nil && !errors.Is(err, pcie.ErrNotPCIe) {
			return err
		}
		return errors.Join(
			domainxml.Update(d, func(s *launcher.Spec) error { s.Name = "renamed"; return nil }),
			domainxml.Update(d, func(s *libvirtxml.Domain) error { s.Title = "titled"; return nil }))
	}), &Options{Idempotent: true})
}
