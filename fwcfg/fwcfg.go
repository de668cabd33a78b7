// Package fwcfg reads and sets the data that QEMU's fw_cfg device hands to a
// guest, and above all the Ignition config of Flatcar and CoreOS.
//
// An entry stands on the command line, as -fw_cfg in <qemu:commandline>, or in
// <sysinfo type='fwcfg'>. Setters are idempotent, leave an equal entry's bytes
// alone, and change nothing if they fail. They refuse what QEMU would refuse at
// start and what libvirt would corrupt. Paths belong to the hypervisor's host:
// nothing here opens them. Errors never quote inline data.
package fwcfg

import (
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/tree"
)

// Source is where a domain holds an entry.
type Source uint8

const (
	// Auto leaves the place to a setter. An entry stays where it is, and a new file goes into Sysinfo. The
	// command line takes new inline data, and what cannot work in Sysinfo: an entry under KubeVirt or in a
	// snapshot, a name or content that libvirt would corrupt, or a file under a path such as /etc or
	// /usr/share, for which a host with AppArmor refuses the start.
	Auto Source = iota
	// Sysinfo is an entry in <sysinfo type='fwcfg'>. libvirt gives QEMU access to
	// its file, but cannot pass JSON inline. Do not use it under KubeVirt, which
	// merges it into the SMBIOS block.
	Sysinfo
	// Disk is a virtio disk with the serial "ignition". Only Ignition has this
	// source, on s390x and ppc64le, which lack fw_cfg.
	Disk
	// CommandLine is a -fw_cfg option in <qemu:commandline>. libvirt does not
	// know of its file, so AppArmor or SELinux may keep QEMU from reading that.
	CommandLine
)

// String returns "auto", "sysinfo", "disk" or "commandline".
func (s Source) String() string { return qemu.Source(s).String() }

// Entry is one item of fw_cfg. It has exactly one of File, Data and GenID.
type Entry struct {
	Name string // such as opt/com.example/config; at most 55 bytes
	File string // a path on the hypervisor's host
	// Data is inline content. On the command line it may have tabs and line ends only
	// if it is JSON, since libvirt turns them into spaces when it reads its own dump.
	Data   string
	Source Source
	GenID  string // the id of a QEMU object that generates the content
}

func (e Entry) content() qemu.Entry {
	return qemu.Entry{Name: e.Name, File: e.File, Data: e.Data, GenID: e.GenID}
}

func entry(e qemu.Entry, source qemu.Source) Entry {
	return Entry{Name: e.Name, File: e.File, Data: e.Data, GenID: e.GenID, Source: Source(source)}
}

// Option returns the value of the entry's -fw_cfg option, with its commas escaped.
func (e Entry) Option() string { return e.content().Option() }

// ParseOption reads the value of a -fw_cfg option as QEMU does, and fails where QEMU would.
func ParseOption(option string) (Entry, error) {
	e, err := qemu.ParseEntry(option)
	if err != nil {
		return Entry{}, fmt.Errorf("fwcfg: %w", err)
	}
	return entry(e, qemu.CommandLine), nil
}

// scan returns the entries that pass the test.
func scan(d *domainxml.Document, wanted func(qemu.Found) bool) []qemu.Found {
	root := tree.Root(d)
	var found []qemu.Found
	for _, f := range qemu.Entries(root, qemu.Options(root)) {
		if wanted(f) {
			found = append(found, f)
		}
	}
	return found
}

func named(name string) func(qemu.Found) bool {
	return func(f qemu.Found) bool { return f.Source != qemu.Disk && f.Name == name }
}

func errorAt(f qemu.Found, err error) error {
	return fmt.Errorf("fwcfg: %s: %w", locate.Path(f.Node()), err)
}

// List returns the domain's entries: those in sysinfo, then those on the command
// line. If one is malformed, List returns the others and an error that names the first.
func List(d *domainxml.Document) ([]Entry, error) {
	var entries []Entry
	var err error
	for _, f := range scan(d, func(f qemu.Found) bool { return f.Source != qemu.Disk }) {
		if f.Fault == nil {
			entries = append(entries, entry(f.Entry, f.Source))
		} else if err == nil {
			err = errorAt(f, f.Fault)
		}
	}
	return entries, err
}

// Lookup returns the entry called name and whether there is one. It fails if
// that entry is malformed, or is given twice with different content.
func Lookup(d *domainxml.Document, name string) (Entry, bool, error) {
	return sole(scan(d, named(name)))
}

func sole(found []qemu.Found) (Entry, bool, error) {
	if len(found) == 0 {
		return Entry{}, false, nil
	}
	for _, f := range found {
		if f.Fault != nil {
			return Entry{}, false, errorAt(f, f.Fault)
		}
		f.Name = found[0].Name
		if f.Entry != found[0].Entry {
			return Entry{}, false, errorAt(f,
				errors.New("this is given a second time, with other content; set it again to leave one"))
		}
	}
	return entry(found[0].Entry, found[0].Source), true, nil
}

// Set makes e the one entry of its name, held in e.Source.
func Set(d *domainxml.Document, e Entry) error {
	if e.Source == Disk || qemu.NoFwCfg(tree.Root(d)) {
		return errors.New("fwcfg: s390x and ppc64 have no fw_cfg device, and only Ignition can be a disk; use SetIgnition, or attach the data as a disk yourself")
	}
	return replace(d, e, named(e.Name))
}

// Remove removes every entry called name, and any block that this leaves empty.
// It reports whether there was one.
func Remove(d *domainxml.Document, name string) (bool, error) { return remove(d, named(name)) }

func remove(d *domainxml.Document, doomed func(qemu.Found) bool) (bool, error) {
	if err := domain.Need(tree.Root(d)); err != nil {
		return false, fmt.Errorf("fwcfg: %w", err)
	}
	found := scan(d, doomed)
	for _, f := range found {
		f.Remove()
	}
	return len(found) > 0, nil
}
