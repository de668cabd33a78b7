package qemuns

import (
	"errors"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Split groups arguments into QEMU's options. Each has its flag, and then its value if it takes one.
func Split(args []string) (options [][]string) {
	for len(args) > 0 {
		width := qemu.Width(args)
		options, args = append(options, args[:width:width]), args[width:]
	}
	return options
}

// AddArgs adds QEMU options, each given as its flag and then its value, so that they are in effect.
// An earlier option loses what sets the same thing, and keeps the rest: adding -boot strict=on
// leaves -boot menu=on as it is. A -fw_cfg takes the place of the entry of its name.
func AddArgs(d *domainxml.Document, args ...string) error {
	return eachOption(d, args, func(o qemu.Option) error {
		if f, isEntry := qemu.EntryOf(o); isEntry {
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
	})
}

// RemoveArgs removes QEMU options with their values. An option that is given with only its id, or last
// and without a value, goes whatever else its value says. It is no error if the domain has no such option.
func RemoveArgs(d *domainxml.Document, args ...string) error {
	return eachOption(d, args, func(o qemu.Option) error { return setOptions(d, qemu.Less(qemu.Options(tree.Root(d)), o)) })
}

func eachOption(d *domainxml.Document, args []string, change func(qemu.Option) error) error {
	return edit(d, func(*syntax.Node) error {
		for _, words := range Split(args) {
			o := qemu.Option{Nodes: make([]*syntax.Node, len(words)), Flag: words[0], Value: strings.Join(words[1:], "")}
			if err := change(o); err != nil {
				return err
			}
		}
		return nil
	})
}

func setOptions(d *domainxml.Document, options []qemu.Option) error {
	var args []string
	for _, o := range options {
		args = append(args, []string{o.Flag, o.Value}[:len(o.Nodes)]...)
	}
	return setArgs(tree.Root(d), args)
}

// AddEnv sets one variable, and leaves the others as they are.
func AddEnv(d *domainxml.Document, v EnvVar) error {
	return SetEnv(d, upsert(Env(d), v, func(other EnvVar) bool { return other.Name == v.Name }))
}

// RemoveEnv removes the variable of that name, if there is one.
func RemoveEnv(d *domainxml.Document, name string) error {
	return SetEnv(d, slices.DeleteFunc(Env(d), func(v EnvVar) bool { return v.Name == name }))
}

// AddOverride sets one property of a device, and leaves the others as they are.
func AddOverride(d *domainxml.Document, o Override) error {
	same := func(other Override) bool { return other.Alias == o.Alias && other.Name == o.Name }
	return SetOverrides(d, upsert(Overrides(d), o, same))
}

// RemoveOverride removes the override of one property of a device, if there is one.
func RemoveOverride(d *domainxml.Document, alias, name string) error {
	return SetOverrides(d, slices.DeleteFunc(Overrides(d),
		func(o Override) bool { return o.Alias == alias && o.Name == name }))
}

// AddCapabilities has libvirt assume or ignore more capabilities. Each leaves the opposite list.
func AddCapabilities(d *domainxml.Document, more CapabilityChanges) error {
	c := Capabilities(d)
	return SetCapabilities(d, CapabilityChanges{
		Add: union(without(c.Add, more.Del), more.Add),
		Del: union(without(c.Del, more.Add), more.Del),
	})
}

// RemoveCapabilities leaves some capabilities to libvirt again, whether they were assumed or ignored.
func RemoveCapabilities(d *domainxml.Document, names ...string) error {
	c := Capabilities(d)
	return SetCapabilities(d, CapabilityChanges{Add: without(c.Add, names), Del: without(c.Del, names)})
}

// upsert puts item in the place of the last one that same picks, since that one is in effect.
// Otherwise it appends item.
func upsert[T any](list []T, item T, same func(T) bool) []T {
	for i, other := range slices.Backward(list) {
		if same(other) {
			return slices.Concat(slices.DeleteFunc(slices.Clone(list[:i]), same), []T{item}, list[i+1:])
		}
	}
	return append(list, item)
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
