package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/qemuns"
)

// qemuItems is what to add to or remove from the qemu namespace.
type qemuItems struct {
	options                 []qemu.Option
	env, add, del, override []string
	deprecation             string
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
		if len(args) == 1 && !slices.ContainsFunc([]string{"env", "capability", "no-capability", "override", "deprecation"}, cmd.Flags().Changed) {
			return usageError(cmd, "say what to "+name)
		}
		for rest := args[1:]; len(rest) > 0; {
			if slices.Contains([]string{"-w", "--write", "--diff", "--json"}, rest[0]) {
				return usageError(cmd, rest[0]+" is domkeep's own flag; put it before --")
			}
			width := qemu.Width(rest)
			o := qemu.Option{Nodes: make([]*syntax.Node, width), Flag: rest[0]}
			if width == 2 {
				o.Value = rest[1]
			}
			items.options, rest = append(items.options, o), rest[width:]
		}
		return do(args[0])
	})
	return a.edits(cmd)
}

func setOptions(d *domainxml.Document, options []qemu.Option) error {
	var args []string
	for _, o := range options {
		args = append(args, []string{o.Flag, o.Value}[:len(o.Nodes)]...)
	}
	return qemuns.SetArgs(d, args)
}

// upsert puts item in the place of the last that same picks, which is the one in effect; or else appends it.
func upsert[T any](list []T, item T, same func(T) bool) []T {
	for i, other := range slices.Backward(list) {
		if same(other) {
			return append(slices.DeleteFunc(slices.Clone(list[:i]), same), append([]T{item}, list[i+1:]...)...)
		}
	}
	return append(list, item)
}

func addOption(d *domainxml.Document, o qemu.Option) error {
	if f, ok := qemu.EntryOf(o); ok {
		if f.Fault != nil {
			return f.Fault
		}
		return fwcfg.Set(d, fwcfg.Entry{Name: f.Name, File: f.File, Data: f.Data, GenID: f.GenID, Source: fwcfg.CommandLine})
	}
	if _, _, joined := o.Joined(); joined || o.Dangling() || !strings.HasPrefix(o.Flag, "-") {
		return errors.New("QEMU would refuse these arguments; give each option, then its value, as separate words")
	}
	present := qemu.Options(tree.Root(d))
	if _, err := qemu.End(present); err != nil {
		return err
	}
	return setOptions(d, qemu.With(present, o))
}

func (q *qemuItems) addTo(d *domainxml.Document) error {
	for _, o := range q.options {
		if err := addOption(d, o); err != nil {
			return err
		}
	}
	var err error
	for _, text := range q.env {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("--env needs NAME=VALUE")
		}
		err = errors.Join(err, qemuns.SetEnv(d, upsert(qemuns.Env(d), qemuns.EnvVar{Name: name, Value: value}, func(v qemuns.EnvVar) bool {
			return v.Name == name
		})))
	}
	if len(q.add)+len(q.del) > 0 {
		c := qemuns.Capabilities(d)
		c.Add, c.Del = union(without(c.Add, q.del), q.add), union(without(c.Del, q.add), q.del)
		err = errors.Join(err, qemuns.SetCapabilities(d, c))
	}
	for _, text := range q.override {
		setting, value, _ := strings.Cut(text, "=")
		target, kind, typed := strings.Cut(setting, ":")
		dot := strings.LastIndexByte(target, '.')
		if !typed || dot < 0 {
			return fmt.Errorf("--override needs ALIAS.NAME:TYPE=VALUE, not %.60q", setting)
		}
		o := qemuns.Override{Alias: target[:dot], Name: target[dot+1:], Type: kind, Value: value}
		err = errors.Join(err, qemuns.SetOverrides(d, upsert(qemuns.Overrides(d), o, func(p qemuns.Override) bool {
			return p.Alias == o.Alias && p.Name == o.Name
		})))
	}
	if q.deprecation != "" {
		err = errors.Join(err, qemuns.SetDeprecation(d, q.deprecation))
	}
	return err
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(unwanted, name) })
}

func union(names, more []string) []string {
	for _, name := range more {
		names = upsert(names, name, func(other string) bool { return other == name })
	}
	return names
}

func (q *qemuItems) removeFrom(d *domainxml.Document, deprecation bool) (removed bool, err error) {
	before := d.String()
	for _, o := range q.options {
		err = errors.Join(err, setOptions(d, qemu.Less(qemu.Options(tree.Root(d)), o)))
	}
	if len(q.env) > 0 {
		err = errors.Join(err, qemuns.SetEnv(d, slices.DeleteFunc(qemuns.Env(d), func(v qemuns.EnvVar) bool {
			return slices.Contains(q.env, v.Name)
		})))
	}
	if c := qemuns.Capabilities(d); len(q.add) > 0 {
		err = errors.Join(err, qemuns.SetCapabilities(d,
			qemuns.CapabilityChanges{Add: without(c.Add, q.add), Del: without(c.Del, q.add)}))
	}
	if len(q.override) > 0 {
		err = errors.Join(err, qemuns.SetOverrides(d, slices.DeleteFunc(qemuns.Overrides(d), func(o qemuns.Override) bool {
			return slices.Contains(q.override, o.Alias+"."+o.Name)
		})))
	}
	if deprecation {
		err = errors.Join(err, qemuns.SetDeprecation(d, ""))
	}
	return d.String() != before, err
}
