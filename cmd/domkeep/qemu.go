package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/qemuns"
)

// qemuItems is what to add to or remove from the qemu namespace.
type qemuItems struct {
	args, env, add, del, override []string
	deprecation                   string
}

func (a *app) qemuCommand() *cobra.Command {
	var items qemuItems
	add := a.qemuEdit("add", `Add content to the qemu namespace.

QEMU's own arguments follow --. Afterwards what you added is in effect. An earlier
option, variable or override loses what sets the same thing, and keeps the rest:
adding -boot strict=on leaves -boot menu=on as it is.`,
		`  domkeep qemu add node.xml -w -- -device virtio-rng-pci,id=rng1
  domkeep qemu add node.xml --env QEMU_AUDIO_DRV=none --override ua-root.queue-size:unsigned=256
  domkeep qemu add node.xml --capability vnc --no-capability sdl --deprecation omit`,
		&items, func(file string) error { return a.edit(file, items.addTo) })
	add.Flags().StringArrayVar(&items.env, "env", nil, "set a variable: `NAME=VALUE`")
	add.Flags().StringArrayVar(&items.add, "capability", nil, "have libvirt assume the capability `NAME`")
	add.Flags().StringArrayVar(&items.del, "no-capability", nil, "have libvirt ignore the capability `NAME`")
	add.Flags().StringArrayVar(&items.override, "override", nil,
		"override a property: `ALIAS.NAME:TYPE=VALUE`, with string, signed, unsigned, bool or remove")
	add.Flags().StringVar(&items.deprecation, "deprecation", "", "set the `BEHAVIOR`: none, omit, reject or crash")

	var deprecation bool
	remove := a.qemuEdit("remove", `Remove content from the qemu namespace.

QEMU's own arguments follow --. An option goes with its value. Given with only
its id, or last and without a value, it goes whatever else its value says.`,
		`  domkeep qemu remove node.xml -w -- -no-reboot
  domkeep qemu remove node.xml -- -device id=rng1
  domkeep qemu remove node.xml --env QEMU_AUDIO_DRV --override ua-root.queue-size
  domkeep qemu remove node.xml --capability vnc --deprecation`,
		&items, func(file string) error {
			return a.removing(file, "such content", func(d *domainxml.Document) (bool, error) {
				return items.removeFrom(d, deprecation)
			})
		})
	remove.Flags().StringArrayVar(&items.env, "env", nil, "remove the variable `NAME`")
	remove.Flags().StringArrayVar(&items.add, "capability", nil, "remove the capability `NAME`, assumed or ignored")
	remove.Flags().StringArrayVar(&items.override, "override", nil, "remove the override of `ALIAS.NAME`")
	remove.Flags().BoolVar(&deprecation, "deprecation", false, "remove the deprecation behaviour")
	return group("qemu", "List, add or remove content of the qemu namespace", a.qemuListCommand(), add, remove)
}

func (a *app) qemuEdit(name, help, example string, items *qemuItems, do func(file string) error) *cobra.Command {
	var cmd *cobra.Command
	cmd = command(name+" FILE [flags] [-- ARG...]", help, example, func(args []string) error {
		if len(args) == 1 && !slices.ContainsFunc([]string{"env", "capability", "no-capability", "override", "deprecation"},
			cmd.Flags().Changed) {
			return usageError(cmd, "say what to "+name)
		}
		items.args = args[1:]
		for _, option := range qemuns.Split(items.args) {
			if slices.Contains([]string{"-w", "--write", "--diff", "--json"}, option[0]) {
				return usageError(cmd, option[0]+" is domkeep's own flag; put it before --")
			}
		}
		return do(args[0])
	})
	return a.edits(cmd)
}

func (q *qemuItems) addTo(d *domainxml.Document) error {
	err := qemuns.AddArgs(d, q.args...)
	for _, text := range q.env {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("--env needs NAME=VALUE")
		}
		err = errors.Join(err, qemuns.AddEnv(d, qemuns.EnvVar{Name: name, Value: value}))
	}
	if len(q.add)+len(q.del) > 0 {
		err = errors.Join(err, qemuns.AddCapabilities(d, qemuns.CapabilityChanges{Add: q.add, Del: q.del}))
	}
	for _, text := range q.override {
		setting, value, _ := strings.Cut(text, "=")
		target, kind, typed := strings.Cut(setting, ":")
		dot := strings.LastIndexByte(target, '.')
		if !typed || dot < 0 {
			return fmt.Errorf("--override needs ALIAS.NAME:TYPE=VALUE, not %.60q", setting)
		}
		o := qemuns.Override{Alias: target[:dot], Name: target[dot+1:], Type: kind, Value: value}
		err = errors.Join(err, qemuns.AddOverride(d, o))
	}
	if q.deprecation != "" {
		err = errors.Join(err, qemuns.SetDeprecation(d, q.deprecation))
	}
	return err
}

func (q *qemuItems) removeFrom(d *domainxml.Document, deprecation bool) (removed bool, err error) {
	before := d.String()
	err = qemuns.RemoveArgs(d, q.args...)
	for _, name := range q.env {
		err = errors.Join(err, qemuns.RemoveEnv(d, name))
	}
	if len(q.add) > 0 {
		err = errors.Join(err, qemuns.RemoveCapabilities(d, q.add...))
	}
	for _, o := range qemuns.Overrides(d) {
		if slices.Contains(q.override, o.Alias+"."+o.Name) {
			err = errors.Join(err, qemuns.RemoveOverride(d, o.Alias, o.Name))
		}
	}
	if deprecation {
		err = errors.Join(err, qemuns.SetDeprecation(d, ""))
	}
	return d.String() != before, err
}
