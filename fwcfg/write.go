package fwcfg

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/patch"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// replace leaves e as the only one of the entries that pass a test.
func replace(d *domainxml.Document, e Entry, isRival func(qemu.Found) bool) error {
	root := tree.Root(d)
	if err := domain.Need(root); err != nil {
		return fmt.Errorf("fwcfg: %w", err)
	}
	if err := write(root, e.content(), qemu.Source(e.Source), isRival); err != nil {
		return fmt.Errorf("fwcfg: entry %.60q: %w", e.Name, err)
	}
	return nil
}

// write does all that can fail before its first change.
func write(root *syntax.Node, e qemu.Entry, source qemu.Source, isRival func(qemu.Found) bool) error {
	options := qemu.Options(root)
	entries := qemu.Entries(root, options)
	rivals := slices.DeleteFunc(slices.Clone(entries), func(f qemu.Found) bool { return !isRival(f) })
	if source == qemu.Auto {
		source = placeFor(root, e, rivals)
	}
	if err := check(e, source); err != nil {
		return err
	}
	if capacity := qemu.EntryCapacity(root, options); len(rivals) == 0 && capacity > 0 && len(entries) >= capacity {
		return fmt.Errorf("QEMU aborts at start with more than %d entries on this machine; remove one, or pack several into one file", capacity)
	}
	if source == qemu.Disk {
		e.Name = ""
	}
	kept := slices.IndexFunc(rivals, func(f qemu.Found) bool {
		return f.Source == source && f.Entry == e && f.Fault == nil && (source != qemu.Disk || isRaw(f.Node()))
	})
	if kept < 0 {
		var reused []*syntax.Node
		if kept = slices.IndexFunc(rivals, func(f qemu.Found) bool { return f.Source == source && reusable(f) }); kept >= 0 {
			reused = rivals[kept].Nodes
		}
		if err := put(root, e, source, reused); err != nil {
			return err
		}
	}
	for i, rival := range rivals {
		if i != kept {
			rival.Remove()
		}
	}
	return nil
}

// placeFor chooses the source for an entry that replaces others; see Auto.
func placeFor(root *syntax.Node, e qemu.Entry, replaced []qemu.Found) qemu.Source {
	if len(replaced) == 0 || replaced[0].Source == qemu.Disk {
		// libvirt refuses to redefine a snapshot whose domain has gained a <sysinfo>.
		if e.File != "" && e.FitsSysinfo(root) && !root.Embedded() {
			return qemu.Sysinfo
		}
		return qemu.CommandLine
	}
	old := replaced[0]
	// If sysinfo already names a file that AppArmor would refuse, the host has no AppArmor.
	withoutAppArmor := qemu.AppArmorRefuses(old.File) && e.CheckSysinfo() == nil && !qemu.UnderKubeVirt(root, e.File)
	if old.Source == qemu.Sysinfo && (e.FitsSysinfo(root) || withoutAppArmor) {
		return qemu.Sysinfo
	}
	return qemu.CommandLine
}

// put gives an entry's content to the elements that are reused, or writes new ones if there are none.
func put(root *syntax.Node, e qemu.Entry, source qemu.Source, reused []*syntax.Node) error {
	switch source {
	case qemu.Disk:
		return writeDisk(root, e, reused)
	case qemu.Sysinfo:
		return writeSysinfo(root, e, reused)
	default:
		return writeOption(root, e, reused)
	}
}

func check(e qemu.Entry, source qemu.Source) error {
	if source > qemu.CommandLine {
		return errors.New("unknown source; use CommandLine or Sysinfo")
	}
	if err := cmp.Or(e.Check(), e.CheckIgnitionVersion()); err != nil {
		return err
	}
	if source == qemu.Sysinfo {
		// In sysinfo the data is the element's text, so the limits of an attribute do not apply to it.
		return cmp.Or(e.CheckSysinfo(), qemu.CheckArg(e.Option()), qemu.CheckBreaks(e.Name+e.File))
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

func writeOption(root *syntax.Node, e qemu.Entry, reused []*syntax.Node) error {
	var plan patch.Plan
	if reused != nil {
		if reused[0].Get("value") != "--fw_cfg" {
			plan.Set(reused[0], "value", "-fw_cfg")
		}
		plan.Set(reused[1], "value", e.Option())
		return plan.Apply(root)
	}
	last, err := qemu.End(qemu.Options(root))
	flag, flagErr := xmledit.Template(libvirt.Arg, "value", "-fw_cfg")
	value, valueErr := xmledit.Template(libvirt.Arg, "value", e.Option())
	if err := cmp.Or(err, flagErr, valueErr); err != nil {
		return err
	}
	plan.InsertArgs(root, last, flag, value)
	return plan.Apply(root)
}

func writeSysinfo(root *syntax.Node, e qemu.Entry, reused []*syntax.Node) error {
	if reused == nil {
		n, err := newSysinfoEntry(root)
		if err != nil {
			return err
		}
		reused = []*syntax.Node{n}
	}
	return e.WriteTo(qemu.Sysinfo, reused[0])
}

func newSysinfoEntry(root *syntax.Node) (*syntax.Node, error) {
	for block := range root.Children() {
		if qemu.IsSysinfo(block) {
			return xmledit.Add(block, syntax.Plain("entry"))
		}
	}
	block, err := xmledit.Add(root, syntax.Plain("sysinfo"), "type", "fwcfg")
	if err != nil {
		return nil, err
	}
	return xmledit.Add(block, syntax.Plain("entry"))
}

// isRaw reports whether the guest reads a disk's file as it is.
func isRaw(disk *syntax.Node) bool {
	format := disk.Child("driver").Get("type")
	return (format == "" || format == "raw") && disk.Child("backingStore").First() == nil
}

// reuseDisk gives a disk another file, and drops what told how to read the old one.
func reuseDisk(disk *syntax.Node, file string) error {
	source := disk.Child("source")
	for _, n := range slices.Concat(slices.Collect(disk.Children()), slices.Collect(source.Children()),
		slices.Collect(disk.Child("driver").Children())) {
		if slices.ContainsFunc([]string{"backingStore", "mirror", "encryption", "slices", "dataStore",
			"metadata_cache"}, n.Is) {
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
			if name := disk.Child("target").Get("dev"); domain.DiskBus(disk) == "virtio" || len(name) > 2 && name[:2] == "vd" {
				index = max(index, domain.DiskIndex(name)+1)
			}
		}
	}
	disk, err := syntax.ParseElement(`<disk type='file' device='disk'><driver name='qemu' type='raw'/><source/>`+
		`<target dev='`+domain.DiskName("vd",
		index)+`' bus='virtio'/><readonly/><serial>`+qemu.DiskSerial+`</serial></disk>`, nil)
	if err != nil {
		return err
	}
	if err := disk.Child("source").Set("file", e.File); err != nil {
		return err
	}
	devices, err := xmledit.Ensure(root, syntax.Plain("devices"))
	if err == nil {
		_, err = xmledit.Append(devices, disk)
	}
	return err
}
