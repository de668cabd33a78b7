package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
)

// prefixes holds what an operand begins with that stands for a definition on the host.
var prefixes = map[host.Kind]string{host.KindDomain: "vm:", host.KindNetwork: "net:", host.KindPool: "pool:"}

var nouns = map[host.Kind]string{host.KindDomain: "VM", host.KindNetwork: "network", host.KindPool: "pool"}

// object is one definition on a host.
type object struct {
	kind host.Kind
	name string
}

// objectNamed reads vm:NAME, net:NAME or pool:NAME. It takes any other text for the name of a VM.
func objectNamed(operand string) (_ object, prefixed bool) {
	for kind, prefix := range prefixes {
		if name, found := strings.CutPrefix(operand, prefix); found {
			return object{kind, name}, true
		}
	}
	return object{host.KindDomain, operand}, false
}

// String returns a VM's name, and for the other kinds their operand.
func (o object) String() string {
	if o.kind == host.KindDomain || o.name == "" {
		return o.name
	}
	return prefixes[o.kind] + o.name
}

var errInterrupted = errors.New("interrupted")

// connection is opened on first use, so that a command on files alone opens none.
type connection struct {
	uri     string
	options host.Options
	once    sync.Once
	conn    *host.Conn
	err     error
}

func (c *connection) open() (*host.Conn, error) {
	c.once.Do(func() {
		// A signal must also end an ssh that is waiting for a password.
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		if c.conn, c.err = host.Connect(ctx, c.uri, &c.options); c.err != nil && ctx.Err() != nil {
			c.err = errInterrupted
		}
	})
	return c.conn, c.err
}

// hasFailed reports whether an error is that of the URI or of the connection.
func (c *connection) hasFailed(err error) bool {
	return c.err != nil || errors.Is(err, host.ErrConnection)
}

// connects gives root and all below it the flag -c, and lets vm:NAME stand for a file.
func (a *app) connects(root *cobra.Command) {
	root.PersistentFlags().StringVarP(&a.host.uri, "connect", "c", "",
		"libvirt's `URI`, for vm:NAME and sync (default: as virsh)")
	root.PersistentFlags().DurationVar(&a.host.options.Timeout, "host-timeout", 0,
		"how long libvirt may go without answering (default 30s)")
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("connect") && a.host.uri == "" {
			return usageError(cmd, "the URI of -c is empty") // An unset variable in a script must not select the local host.
		}
		if cmd.Flags().Lookup("libvirt") == nil || a.libvirt != "" ||
			a.host.uri == "" && !slices.ContainsFunc(args, a.isOnHost) {
			return nil
		}
		conn, err := a.host.open()
		if err == nil {
			a.libvirt = libvirtVersion(conn.LibvirtVersion())
		}
		return err
	}
	for commands := root.Commands(); len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		if !commands[0].HasSubCommands() {
			commands[0].ValidArgsFunction = a.completeVMs
		}
	}
}

// isOnHost reports whether an operand names a definition on the host. Without -c, a file of that very name comes first.
func (a *app) isOnHost(operand string) bool {
	if _, prefixed := objectNamed(operand); !prefixed || a.host.uri != "" {
		return prefixed
	}
	_, err := os.Lstat(operand)
	return err != nil
}

func (a *app) completeVMs(_ *cobra.Command, _ []string, typed string) (operands []string, _ cobra.ShellCompDirective) {
	for kind, prefix := range prefixes {
		if !strings.HasPrefix(typed, prefix) && (a.host.uri == "" || typed == "" || !strings.HasPrefix(prefix, typed)) {
			continue
		}
		conn, err := a.host.open()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		names, _ := conn.NamesOf(context.Background(), kind) // Shell completion has no way to show an error.
		for _, name := range names {
			if strings.HasPrefix(prefix+name, typed) {
				operands = append(operands, prefix+name)
			}
		}
	}
	return operands, cobra.ShellCompDirectiveDefault
}

func (a *app) loadVM(operand string) (*domainxml.Document, error) {
	conn, err := a.host.open()
	if err != nil {
		return nil, err
	}
	named, _ := objectNamed(operand)
	return conn.Definition(context.Background(), named.kind, named.name)
}

// loadRedactedVM is loadVM for a read-only connection.
func (a *app) loadRedactedVM(operand string) (*domainxml.Document, error) {
	a.warnReadOnly()
	named, _ := objectNamed(operand)
	d, err := a.host.conn.RedactedDomain(context.Background(), named.name)
	return d, about(operand, err)
}

func (a *app) warnReadOnly() {
	a.stderr.line(yellow, "warning: the connection is read-only, so drift could not compare passwords and cookies")
}

// editVM defines what change makes of a VM.
func (a *app) editVM(operand string, change func(*domainxml.Document) error) error {
	conn, err := a.host.open()
	if err != nil {
		return err
	}
	defer holdSignals()() // A signal must wait until the write has been read back.
	// No command loses anything but what it is told to remove.
	o := host.UpdateOptions{Policy: diff.Policy{Allow: func(diff.Change) bool { return true }}, ShowSecrets: a.showSecrets,
		Live: a.live}
	edited := false
	named, _ := objectNamed(operand)
	result, err := conn.UpdateDefinition(context.Background(), named.kind, named.name, func(d *domainxml.Document) error {
		before := d.Clone()
		err := change(d)
		edited = len(diff.Compare(before, d)) > 0
		return err
	}, o)
	if err != nil {
		return err
	}
	if a.preview {
		a.printPreview(result.Changes)
	}
	if edited && result.Action == host.Unchanged {
		a.stderr.line(yellow, fmt.Sprintf("note: %s is as it was, since libvirt puts back what the edit took out",
			named))
	}
	printFindings(a.stderr, named.String()+": ", result.Warnings)
	if a.live && result.Running {
		printChanges(a.stderr, named.String()+": changed live: ", result.Live)
		printChanges(a.stderr, named.String()+": not changed live: ", result.Pending)
	} else if len(result.Pending) > 0 {
		a.stderr.line(yellow, fmt.Sprintf("note: %s is %s, so the change waits for a restart", named,
			state(result.Running)))
	}
	return nil
}
