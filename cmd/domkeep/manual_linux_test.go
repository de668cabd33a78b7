package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// programs stand in for those that the examples call. A watch ends on the signal that its user would send.
const programs = `set -o pipefail
domkeep() {
	if [[ $* == *--watch* ]]; then BE_DOMKEEP=1 timeout --preserve-status 5 "$SELF" "$@"; else BE_DOMKEEP=1 "$SELF" "$@"; fi
}
butane() { echo '` + Config + `'; }
`

var needsHost = regexp.MustCompile(`\$URI|virsh|vm:`)

// shell runs a script in dir. Its libvirt is a private one that has node-1, or none if the script needs none.
func shell(t *testing.T, dir, script string) (string, error) {
	t.Helper()
	uri := "qemu+unix:///session?socket=" + filepath.Join(dir, "none")
	if needsHost.MatchString(script) {
		libvirt := libvirttest.StartDaemon(t)
		libvirt.Define(t, readFile(t, node))
		uri = libvirt.URI
	}
	if _, err := exec.LookPath("bash"); err != nil {
		Missing(t, "bash")
	}
	self, err := os.Executable()
	Must(t, err)
	cmd := exec.Command("bash", "-c", programs+script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SELF="+self, "URI="+uri, "LIBVIRT_DEFAULT_URI="+uri)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func allCommands() []*cobra.Command {
	commands := []*cobra.Command{new(app).rootCommand()}
	for i := 0; i < len(commands); i++ {
		commands = append(commands, commands[i].Commands()...)
	}
	return commands
}

func TestHelpHasAnExampleOfEveryCommandAndFlag(t *testing.T) {
	var all string
	for _, cmd := range allCommands() {
		all += cmd.Example + "\n"
	}
	for _, cmd := range allCommands() {
		Contains(t, cmd.Example, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			examples := cmd.Example
			if slices.Contains([]string{"json", "show-secrets", "write", "diff", "libvirt", "live"}, f.Name) { // They mean the same everywhere.
				examples = all
			}
			if !strings.Contains(examples, " --"+f.Name) && (f.Shorthand == "" || !strings.Contains(examples, " -"+f.Shorthand)) {
				t.Errorf("%s has no example of --%s", cmd.CommandPath(), f.Name)
			}
		})
	}
}

func TestHelpExamplesRun(t *testing.T) {
	for _, cmd := range allCommands() {
		if cmd.HasSubCommands() && cmd.HasParent() { // a group shows its commands' examples
			continue
		}
		t.Run(cmd.CommandPath(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, name := range []string{"node.xml", "live.xml", "applied.xml", "vms/node.xml", "dumps/node.xml", "base.xml", "ours.xml", "theirs.xml"} {
				write(t, dir, name, readFile(t, node))
			}
			for name, from := range map[string]string{
				"before.xml": original, "after.xml": damaged, "monday/a.xml": original, "tuesday/a.xml": damaged, "node.ign": Path("testdata/node.ign"),
			} {
				write(t, dir, name, readFile(t, from))
			}
			out, err := shell(t, dir, "trap '[ $? = 1 ] || exit 2' ERR\n"+cmd.Example+"\nexit 0")
			if err != nil || regexp.MustCompile(`(?m)^(domkeep|error|warning):`).MatchString(out) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

// The console blocks of a page run in order, in one shell, at the root of a clone. In their output ... stands for any text.
func TestTheManualsCommandsPrintWhatItShows(t *testing.T) {
	pages, err := filepath.Glob(Path("docs/*.md"))
	Must(t, err)
	for _, page := range append(pages, Path("README.md")) {
		var commands, shown []string
		for _, block := range regexp.MustCompile("(?s)```console(\n.*?)\n```").FindAllStringSubmatch(strings.ReplaceAll(readFile(t, page), "\r", ""), -1) {
			for _, step := range strings.Split(block[1], "\n$ ")[1:] {
				command, output, _ := strings.Cut(step, "\n")
				commands, shown = append(commands, command), append(shown, output)
			}
		}
		if commands == nil {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			Must(t, os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS(Path("testdata"))))
			out, _ := shell(t, dir, strings.Join(commands, "\n(status=$?; printf '\\0'; exit $status)\n"))
			printed := strings.Split(out, "\x00")
			if len(printed) != len(commands) {
				t.Fatal(out)
			}
			for i, output := range printed {
				pattern := strings.ReplaceAll(regexp.QuoteMeta(shown[i]), `\.\.\.`, "(?s:.*)")
				if !regexp.MustCompile(fmt.Sprintf(`^%s\n*$`, pattern)).MatchString(output) {
					t.Errorf("$ %s\n%s", commands[i], output)
				}
			}
		})
	}
}
