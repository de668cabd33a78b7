package fwcfg

import (
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/syntax"
)

// replace leaves e as the only one of the entries that rival picks.
func replace(d *domainxml.Document, e Entry, rival func(qemu.Found) bool) error {
	root := (*syntax.Node)(d.Root())
	if err := schema.NeedDomain(root); err != nil {
		return fmt.Errorf("fwcfg: %w", err)
	}
	if err := write(root, e.content(), qemu.Source(e.Source), rival); err != nil {
		return fmt.Errorf("fwcfg: entry %.60q: %w", e.Name, err)
	}
	return nil
}

// write does all that can fail before its first change.
func write(root *syntax.Node, e qemu.Entry, source qemu.Source, rival func(qemu.Found) bool) error {
	if err := check(e, source); err != nil {
		return err
	}
	options := qemu.Options(root)
	all := qemu.Entries(root, options)
	total := len(all)
	rivals := slices.DeleteFunc(all, func(f qemu.Found) bool { return !rival(f) })
	if capacity := qemu.EntryCapacity(root, options); len(rivals) == 0 && capacity > 0 && total >= capacity {
		return fmt.Errorf("QEMU aborts at start with more than %d entries on this machine; remove one, or pack several into one file", capacity)
	}

	if source == qemu.Disk {
		e.Name = ""
	}
	kept := slices.IndexFunc(rivals, func(f qemu.Found) bool { return f.Source == source && f.Entry == e && f.Fault == nil && (source != qemu.Disk || isRaw(f.Node())) })
	var err error
	if kept < 0 {
		kept = slices.IndexFunc(rivals, func(f qemu.Found) bool { return f.Source == source && reusable(f) })
		var reused []*syntax.Node
		if kept >= 0 {
			reused = rivals[kept].Nodes
		}
		switch source {
		case qemu.Sysinfo:
			err = writeSysinfo(root, e, reused)
		case qemu.Disk:
			err = writeDisk(root, e, reused)
		default:
			err = writeOption(root, e, reused, options)
		}
	}
	if err != nil {
		return err
	}
	for i, f := range rivals {
		if i != kept {
			f.Remove()
		}
	}
	return nil
}

func check(e qemu.Entry, source qemu.Source) error {
	if source > qemu.Disk {
		return errors.New("unknown source; use CommandLine or Sysinfo")
	}
	if err := e.Check(); err != nil {
		return err
	}
	if source == qemu.Sysinfo {
		if err := e.CheckSysinfo(); err != nil {
			return err
		}
	}
	return qemu.CheckArg(e.Option())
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

func writeOption(root *syntax.Node, e qemu.Entry, reused []*syntax.Node, options []qemu.Option) error {
	args := [...]string{"-fw_cfg", e.Option()}
	if reused != nil {
		if reused[0].Get("value") == "--fw_cfg" {
			args[0] = "--fw_cfg"
		}
		return errors.Join(qemu.SetProp(reused[0], "value", args[0]), qemu.SetProp(reused[1], "value", args[1]))
	}
	after, err := qemu.End(options)
	if err != nil {
		return err
	}
	return qemu.InsertArgs(root, after, args[:]...)
}

func writeSysinfo(root *syntax.Node, e qemu.Entry, reused []*syntax.Node) error {
	if reused == nil {
		n, err := newSysinfoEntry(root)
		if err != nil {
			return err
		}
		reused = []*syntax.Node{n}
	}
	n, file := reused[0], syntax.Plain("file")
	set, unset := []syntax.Attr{{Name: syntax.Plain("name"), Value: e.Name}}, []syntax.Name{file}
	if e.File != "" {
		set, unset = append(set, syntax.Attr{Name: file, Value: e.File}), nil
	}
	return errors.Join(n.EditAttrs(set, unset), n.SetText(e.Data))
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
