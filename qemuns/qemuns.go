// Package qemuns reads and sets the content of libvirt's qemu namespace:
// arguments, environment, capabilities, device overrides and deprecation behaviour.
//
// It reads as libvirt does: under any prefix, across several blocks, and only
// from blocks that stand directly under <domain>. A Set function replaces the whole
// list, and an Add or Remove function changes only what it names. Each is idempotent, leaves equal
// entries' bytes alone, declares the namespace when needed, drops a block that it empties (unless a
// comment is left in it), and changes nothing if it fails. It refuses a new value with tabs or line ends,
// which libvirt would turn into spaces, unless that value is JSON.
package qemuns

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// URI is the qemu namespace.
const URI = "http://libvirt.org/schemas/domain/qemu/1.0"

// edit applies change to the root as a whole or not at all.
func edit(d *domainxml.Document, change func(root *syntax.Node) error) error {
	root := tree.Root(d)
	err := domain.Need(root)
	if err == nil {
		err = syntax.Atomically(root, func() error { return change(root) })
	}
	if err != nil {
		return fmt.Errorf("qemuns: %w", err)
	}
	return nil
}

// Args returns the arguments that libvirt appends to QEMU's command line.
func Args(d *domainxml.Document) []string {
	return props(qemu.Elements(tree.Root(d), "commandline", "arg"), "value")
}

// SetArgs sets the arguments. An option and its value are two arguments.
func SetArgs(d *domainxml.Document, args []string) error {
	return edit(d, func(root *syntax.Node) error { return setArgs(root, args) })
}

func setArgs(root *syntax.Node, args []string) error {
	for i, arg := range args {
		if err := qemu.CheckArg(arg); err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return blockList(root, "commandline", "arg", "value").set(singles(args))
}

// EnvVar is a variable in QEMU's environment.
type EnvVar struct{ Name, Value string }

// Env returns the variables that libvirt adds to QEMU's environment.
func Env(d *domainxml.Document) []EnvVar {
	var env []EnvVar
	for _, n := range qemu.Elements(tree.Root(d), "commandline", "env") {
		env = append(env, EnvVar{n.Get("name"), n.Get("value")})
	}
	return env
}

// SetEnv sets the variables.
func SetEnv(d *domainxml.Document, env []EnvVar) error {
	return edit(d, func(root *syntax.Node) error {
		entries := make([]values, len(env))
		for i, v := range env {
			if !qemu.ValidEnvName(v.Name) {
				return fmt.Errorf("variable %d: libvirt refuses its name; use a letter or _ followed by letters, digits and _", i+1)
			}
			entries[i] = values{v.Name, v.Value}
		}
		return blockList(root, "commandline", "env", "name", "value").set(entries)
	})
}

// CapabilityChanges are the QEMU capabilities that libvirt is told to assume or ignore.
type CapabilityChanges struct{ Add, Del []string }

// Capabilities returns the content of <qemu:capabilities>.
func Capabilities(d *domainxml.Document) CapabilityChanges {
	return CapabilityChanges{
		Add: props(qemu.Elements(tree.Root(d), "capabilities", "add"), "capability"),
		Del: props(qemu.Elements(tree.Root(d), "capabilities", "del"), "capability"),
	}
}

// SetCapabilities sets the content of <qemu:capabilities>. Which names exist
// depends on libvirt's version, so they are not checked.
func SetCapabilities(d *domainxml.Document, c CapabilityChanges) error {
	return edit(d, func(root *syntax.Node) error {
		if slices.Contains(c.Add, "") || slices.Contains(c.Del, "") {
			return errors.New("a capability has no name; name it or leave it out")
		}
		lists := []list{blockList(root, "capabilities", "add", "capability"),
			blockList(root, "capabilities", "del", "capability")}
		entries := [][]values{singles(c.Add), singles(c.Del)}
		if len(c.Add) == 0 {
			// The list that is emptied goes last, so that the block is not dropped and made again.
			slices.Reverse(lists)
			slices.Reverse(entries)
		}
		return errors.Join(lists[0].set(entries[0]), lists[1].set(entries[1]))
	})
}

// Deprecation returns what QEMU does when libvirt uses a deprecated feature, or "" if that is not set.
func Deprecation(d *domainxml.Document) string {
	return tree.Root(d).Find(libvirt.QEMU("deprecation")).Get("behavior")
}

// SetDeprecation sets the behaviour to "none", "omit", "reject" or "crash", or removes it if behavior is "".
func SetDeprecation(d *domainxml.Document, behavior string) error {
	return edit(d, func(root *syntax.Node) error {
		name := libvirt.QEMU("deprecation")
		l := list{name: name, attrs: []string{"behavior"}, current: slices.Collect(root.Named(name))}
		l.parent = func() (*syntax.Node, error) { return root, nil }
		switch {
		case behavior == "":
			return l.set(nil)
		case !slices.Contains(qemu.Behaviors(), behavior):
			return fmt.Errorf("unknown deprecation behaviour %.60q; use one of %s", behavior,
				strings.Join(qemu.Behaviors(), ", "))
		}
		return l.set([]values{{behavior}})
	})
}

func props(nodes []*syntax.Node, attr string) []string {
	var found []string
	for _, n := range nodes {
		found = append(found, n.Get(attr))
	}
	return found
}
