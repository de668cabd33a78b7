// Command domkeep edits libvirt domain XML without losing anything, and says what
// other tools' rewrites lost. Run domkeep --help for its commands.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
)

// Exit statuses, as those of diff(1).
const (
	exitClean    = 0
	exitFindings = 1
	exitTrouble  = 2
)

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

// app is one run of the command.
type app struct {
	live           bool // Running VMs are changed, or compared, too.
	stdin          io.Reader
	stdout, stderr *stream
	stdinUsed      bool
	regularOnly    bool // reading a pipe or a device is refused, since that may never end
	status         int

	json, showSecrets bool         // of commands that report
	write, preview    bool         // of commands that edit
	planned           *diff.Report // if set, the preview shows this and not a comparison
	libvirt           libvirtVersion
	host              connection
}

func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: newStream(stdout), stderr: newStream(stderr)}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra would take a nil slice to mean os.Args.
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	if err := cmp.Or(root.Execute(), a.stdout.err); err != nil {
		a.trouble(err)
		if a.json && !a.stdout.used && a.host.hasFailed(err) {
			printJSON(a.stdout, []struct {
				Error string `json:"error"`
			}{{withoutPackage(err)}})
		}
	}
	if a.host.conn != nil {
		_ = a.host.conn.Close() // All that was written has been read back.
	}
	return a.status
}

// trouble reports an error and goes on.
func (a *app) trouble(err error) {
	a.stderr.text("domkeep: " + withoutPackage(err))
	a.status = exitTrouble
}

var packageName = regexp.MustCompile(`(^|: )(?:domainxml|qemuns|fwcfg|pcie|diff|reconcile|lint|xpath|host): `)

// withoutPackage drops the name of the Go package from an error, which means nothing here.
func withoutPackage(err error) string { return packageName.ReplaceAllString(err.Error(), "$1") }

func (a *app) found() { a.status = max(a.status, exitFindings) }

func (a *app) rootCommand() *cobra.Command {
	root := group("domkeep", "Edit libvirt domain XML without losing anything", slices.Concat(
		job("Edit a domain", a.ignitionCommand(), a.fwcfgCommand(), a.qemuCommand(), a.portsCommand(), a.getCommand(),
			a.editCommand()),
		job("Find mistakes and losses", a.lintCommand(), a.diffCommand(), a.checkCommand(), a.restoreCommand(),
			a.fuzzCommand()),
		job("Keep definitions in files", a.minimizeCommand(), a.driftCommand(), a.applyCommand(), a.mergeCommand()),
		job("Keep a host and a folder alike", a.syncCommand(), a.pullCommand()),
	)...)
	root.Long = `domkeep edits libvirt's XML without losing anything, says what other tools'
rewrites lost, and keeps a host's VMs, networks and pools in files.

A FILE of - is standard input, and vm:NAME is a VM's definition on the host of -c.
So are net:NAME and pool:NAME for a network and a storage pool.
Commands that edit print the domain; with -w they replace the file, or define the VM.
The exit status is 0 if all is clean, 1 for findings, 2 for trouble.`
	root.Example = `  virsh dumpxml --inactive --security-info node-1 | domkeep ignition set - --file /srv/node.ign |
    domkeep ports reserve 4 - > node.xml
  domkeep check before.xml after.xml
  domkeep ports reserve 4 vm:node-1 -w -c "$URI" --host-timeout 1m`
	a.connects(root)
	root.Version = version()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if text := err.Error(); cmd.Name() == "reserve" && strings.HasPrefix(text, "unknown shorthand flag") &&
			strings.ContainsAny(text, "0123456789") {
			return errors.New("the number of ports is negative; ask for 0 or more ports")
		}
		return usageError(cmd, err.Error())
	})
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func usageError(cmd *cobra.Command, cause string) error {
	return fmt.Errorf("%s\nusage: %s\nsee %s --help", cause, cmd.UseLine(), cmd.CommandPath())
}

// group returns a command that only holds others. Run by itself it is trouble, so
// that a mistake in a script cannot pass for a clean result.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name + " COMMAND", Short: short, Args: cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2, DisableFlagsInUseLine: true}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var names []string
		for _, c := range commands {
			names = append(names, c.Name())
		}
		if len(args) == 0 {
			return usageError(cmd, "give a command: "+strings.Join(names, ", "))
		}
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			names = near
		}
		return usageError(cmd, fmt.Sprintf("unknown command %q; try %s", args[0], strings.Join(names, ", ")))
	}
	for _, c := range commands {
		if c.GroupID != "" && !cmd.ContainsGroup(c.GroupID) {
			cmd.AddGroup(&cobra.Group{ID: c.GroupID, Title: c.GroupID + ":"})
		}
	}
	cmd.AddCommand(commands...)
	for _, c := range commands {
		cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+c.Example, "\n")
	}
	return cmd
}

// job puts commands under one heading of the help.
func job(heading string, commands ...*cobra.Command) []*cobra.Command {
	for _, c := range commands {
		c.GroupID = heading
	}
	return commands
}

// command returns a command whose operands are the upper-case words that follow
// its name in use. The first line of help is its summary.
func command(use, help, example string, do func(args []string) error) *cobra.Command {
	short, _, _ := strings.Cut(help, "\n")
	required, _, _ := strings.Cut(use, " [")
	operands := strings.Fields(required)[1:]
	open := strings.Contains(use, "...")
	return &cobra.Command{
		Use: use, Short: strings.TrimSuffix(short, "."), Long: help, Example: example,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < len(operands) || len(args) > len(operands) && !open {
				return usageError(cmd, fmt.Sprintf("expected %s, but got %d arguments", strings.Join(operands, " "), len(args)))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error { return do(args) },
	}
}

// alsoTaking lets cmd take any operands that pass a test, beside those of its usage line.
func alsoTaking(cmd *cobra.Command, accept func(args []string) bool) *cobra.Command {
	usual := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if accept(args) {
			return nil
		}
		return usual(cmd, args)
	}
	return cmd
}

// reports gives cmd the flags of a command that reports.
func (a *app) reports(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "report as JSON")
	cmd.Flags().BoolVar(&a.showSecrets, "show-secrets", false,
		"show passwords and inline payloads instead of [masked]")
	return cmd
}

// libvirtVersion is a flag that takes only what domkeep knows.
type libvirtVersion string

func (v *libvirtVersion) String() string { return string(*v) }
func (v *libvirtVersion) Type() string   { return "string" }

func (v *libvirtVersion) Set(text string) error {
	*v = libvirtVersion(text)
	return domainxml.CheckLibvirtVersion(text)
}

// versioned gives cmd the flag that names the host's libvirt. without says what holds if it is not given.
func (a *app) versioned(cmd *cobra.Command, without string) *cobra.Command {
	known := domainxml.LibvirtVersions()
	cmd.Flags().Var(&a.libvirt, "libvirt", fmt.Sprintf("the host's libvirt `VERSION`, from %s to %s (default: that of -c, or else %s)", known[0], known[len(known)-1], without))
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("libvirt", cobra.FixedCompletions(known, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// edits gives cmd the flags of a command that edits. Its preview is a report.
func (a *app) edits(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&a.write, "write", "w", false,
		"replace the file atomically, or define the VM, instead of printing the domain")
	cmd.Flags().BoolVar(&a.live, "live", false, "with -w on vm:NAME, also make the running VM follow its definition")
	cmd.Flags().BoolVar(&a.preview, "diff", false,
		"report the changes instead of printing the domain; with -w, those that were written")
	return a.reports(cmd)
}
