package fwcfg

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// replace leaves e as the only one of the entries that have the keys; see inventory.
func replace(d *domainxml.Document, e Entry, keys ...string) error {
	root := (*syntax.Node)(d.Root())
	if err := schema.NeedDomain(root); err != nil {
		return fmt.Errorf("fwcfg: %w", err)
	}
	if err := inventoryOf(root).write(e.content(), qemu.Source(e.Source), keys); err != nil {
		return fmt.Errorf("fwcfg: entry %.60q: %w", e.Name, err)
	}
	return nil
}

// write does all that can fail before its first change.
func (v *inventory) write(e qemu.Entry, source qemu.Source, keys []string) error {
	rivals := v.with(keys)
	if source == qemu.Auto {
		source = v.placeFor(e, rivals)
	}
	if err := check(e, source); err != nil {
		return err
	}
	if len(rivals) == 0 && v.capacity > 0 && len(v.entries) >= v.capacity {
		return fmt.Errorf("QEMU aborts at start with more than %d entries on this machine; remove one, or pack several into one file", v.capacity)
	}
	if source == qemu.Disk {
		e.Name = ""
	}
	first := func(test func(qemu.Found) bool) int {
		return slices.IndexFunc(rivals, func(i int) bool { return v.entries[i].Source == source && test(v.entries[i]) })
	}
	kept := first(func(f qemu.Found) bool {
		return f.Entry == e && f.Fault == nil && (source != qemu.Disk || isRaw(f.Node()))
	})
	if kept < 0 {
		var reused *qemu.Found
		kept = first(reusable)
		if kept >= 0 {
			reused = &v.entries[rivals[kept]]
		}
		if err := v.put(e, source, reused); err != nil {
			return err
		}
	}
	for k, i := range rivals {
		if k != kept {
			v.entries[i].Remove()
		}
	}
	return nil
}

// placeFor chooses the source for an entry that replaces those at the indexes; see Auto.
func (v *inventory) placeFor(e qemu.Entry, replaced []int) qemu.Source {
	if len(replaced) == 0 || v.entries[replaced[0]].Source == qemu.Disk {
		// libvirt refuses to redefine a snapshot whose domain has gained a <sysinfo>.
		if e.File != "" && e.FitsSysinfo(v.root) && !v.root.Embedded() {
			return qemu.Sysinfo
		}
		return qemu.CommandLine
	}
	old := v.entries[replaced[0]]
	// If sysinfo has such a file already, the host has no AppArmor to mind another.
	withoutAppArmor := qemu.AppArmorRefuses(old.File) && e.CheckSysinfo() == nil && !qemu.UnderKubeVirt(v.root, e.File)
	if old.Source == qemu.Sysinfo && (e.FitsSysinfo(v.root) || withoutAppArmor) {
		return qemu.Sysinfo
	}
	return qemu.CommandLine
}

// put writes a new entry, or else gives the content to one that is reused.
func (v *inventory) put(e qemu.Entry, source qemu.Source, reused *qemu.Found) (err error) {
	var nodes []*syntax.Node
	if reused != nil {
		nodes = reused.Nodes
	}
	switch source {
	case qemu.Disk:
		return writeDisk(v.root, e, nodes)
	case qemu.Sysinfo:
		nodes, err = writeSysinfo(v.root, e, nodes)
	default:
		nodes, err = writeOption(v.root, e, nodes, v.options)
	}
	switch written := (qemu.Found{Entry: e, Source: source, Nodes: nodes}); {
	case err != nil || reused != nil && (reused.Name != e.Name || reused.Fault != nil):
		return err // the inventory has gone with the edit
	case reused != nil:
		*reused = written
	case source == qemu.CommandLine:
		v.options = append(v.options, qemu.OptionAt(nodes))
		fallthrough
	default:
		v.add(written)
	}
	v.keep()
	return nil
}

func check(e qemu.Entry, source qemu.Source) error {
	if source > qemu.CommandLine {
		return errors.New("unknown source; use CommandLine or Sysinfo")
	}
	if err := cmp.Or(e.Check(), e.CheckIgnitionVersion()); err != nil {
		return err
	}
	if source == qemu.Sysinfo {
		return cmp.Or(e.CheckSysinfo(), qemu.CheckArg(e.Option()), qemu.CheckBreaks(e.Name+e.File)) // its text is no attribute
	}
	return cmp.Or(qemu.CheckArg(e.Option()), qemu.CheckBreaks(e.Option()))
}

// reusable reports whether an entry's elements can take new content.
func reusable(f qemu.Found) bool {
	switch f.Source {
	case qemu.Sysinfo:
		return f.Node().First() == nil
	case qemu.Disk:
		return f.Node().Child("source").Get("file") != ""
	}
	return len(f.Nodes) == 2
}

func writeOption(root *syntax.Node, e qemu.Entry, reused []*syntax.Node, options []qemu.Option) ([]*syntax.Node, error) {
	args := [...]string{"-fw_cfg", e.Option()}
	if reused != nil {
		if reused[0].Get("value") == "--fw_cfg" {
			args[0] = "--fw_cfg"
		}
		return reused, errors.Join(qemu.SetProp(reused[0], "value", args[0]), qemu.SetProp(reused[1], "value", args[1]))
	}
	after, err := qemu.End(options)
	if err == nil {
		after, err = qemu.InsertArgs(root, after, args[:]...)
	}
	return []*syntax.Node{after.Prev(), after}, err
}

func writeSysinfo(root *syntax.Node, e qemu.Entry, reused []*syntax.Node) ([]*syntax.Node, error) {
	if reused == nil {
		n, err := newSysinfoEntry(root)
		if err != nil {
			return nil, err
		}
		reused = []*syntax.Node{n}
	}
	n, file := reused[0], syntax.Plain("file")
	set, unset := []syntax.Attr{{Name: syntax.Plain("name"), Value: e.Name}}, []syntax.Name{file}
	if e.File != "" {
		set, unset = append(set, syntax.Attr{Name: file, Value: e.File}), nil
	}
	return reused, errors.Join(n.EditAttrs(set, unset), n.SetText(e.Data))
}

func newSysinfoEntry(root *syntax.Node) (*syntax.Node, error) {
	for block := range root.Children() {
		if qemu.IsSysinfo(block) {
			return schema.Add(block, syntax.Plain("entry"))
		}
	}
	block, err := schema.Add(root, syntax.Plain("sysinfo"), "type", "fwcfg")
	if err != nil {
		return nil, err
	}
	return schema.Add(block, syntax.Plain("entry"))
}

// isRaw reports whether the guest reads a disk's file as it is.
func isRaw(disk *syntax.Node) bool {
	format := disk.Child("driver").Get("type")
	return (format == "" || format == "raw") && disk.Child("backingStore").First() == nil
}

// reuseDisk gives a disk another file, and drops what told how to read the old one.
func reuseDisk(disk *syntax.Node, file string) error {
	source := disk.Child("source")
	for _, n := range slices.Concat(slices.Collect(disk.Children()), slices.Collect(source.Children()), slices.Collect(disk.Child("driver").Children())) {
		if slices.ContainsFunc([]string{"backingStore", "mirror", "encryption", "slices", "dataStore", "metadata_cache"}, n.Is) {
			n.Remove()
		}
	}
	if driver := disk.Child("driver"); driver.Get("type") != "" {
		if err := driver.Set("type", "raw"); err != nil {
			return err
		}
	}
	return source.Set("file", file)
}

func writeDisk(root *syntax.Node, e qemu.Entry, reused []*syntax.Node) error {
	if reused != nil {
		return reuseDisk(reused[0], e.File)
	}
	// libvirt orders disks by name, so only the last name leaves the others where they are.
	index := 0
	for devices := range root.Named(syntax.Plain("devices")) {
		for disk := range devices.Named(syntax.Plain("disk")) {
			if name := disk.Child("target").Get("dev"); schema.DiskBus(disk) == "virtio" || len(name) > 2 && name[:2] == "vd" {
				index = max(index, schema.DiskIndex(name)+1)
			}
		}
	}
	disk, err := syntax.ParseElement(`<disk type='file' device='disk'><driver name='qemu' type='raw'/><source/>`+
		`<target dev='`+schema.DiskName("vd", index)+`' bus='virtio'/><readonly/><serial>`+qemu.DiskSerial+`</serial></disk>`, nil)
	if err != nil {
		return err
	}
	if err := disk.Child("source").Set("file", e.File); err != nil {
		return err
	}
	devices, err := schema.Ensure(root, syntax.Plain("devices"))
	if err == nil {
		_, err = schema.Append(devices, disk)
	}
	return err
}
