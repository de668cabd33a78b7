package lint

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/qemu"
)

// entries checks the fw_cfg entries, one by one and together.
func (in *inspector) entries(all []qemu.Found, capacity int) {
	var valid []qemu.Found
	first := map[string]qemu.Found{}
	for _, f := range all {
		earlier, repeated := first[f.Name]
		switch {
		case f.Source == qemu.Disk:
			// A disk has none of the limits of fw_cfg.
		case qemu.NoFwCfg(in.root):
			in.report("fwcfg-no-device", f.Node(), "this machine has no fw_cfg device, so QEMU fails at start",
				"for Ignition use a virtio disk with the serial ignition, as domkeep ignition set does", nil)
		case f.Fault != nil:
			in.malformed(f)
		case repeated:
			var fix func() error
			if surplus := f; f.Entry == earlier.Entry {
				if earlier.Mangled() != nil && f.Mangled() == nil { // The later entry is the copy that works.
					surplus, first[f.Name] = earlier, f
				}
				fix = func() error {
					surplus.Remove()
					return nil
				}
			}
			in.report("fwcfg-duplicate", f.Node(),
				"QEMU refuses a duplicate fw_cfg name, and "+f.Name+" is given again here", "keep one", fix)
		default:
			first[f.Name], valid = f, append(valid, f)
		}
	}
	coreOS, hasCoreOS := first[qemu.CoreOSName]
	flatcar, hasFlatcar := first[qemu.FlatcarName]
	if hasCoreOS && hasFlatcar && (coreOS.File != flatcar.File || coreOS.Data != flatcar.Data) {
		in.report("ignition-conflict", flatcar.Node(),
			"there are two Ignition configs, and which of them Flatcar reads is left to chance", "keep one", nil)
	}
	for _, f := range valid {
		in.entry(f)
		if !hasCoreOS && !hasFlatcar && nearIgnition(f) {
			in.report("ignition-name", f.Node(), "Ignition does not read "+f.Name+", though the name comes near",
				"use "+qemu.CoreOSName+" or "+qemu.FlatcarName, nil)
		}
	}
	if capacity > 0 && len(valid) > capacity {
		in.report("fwcfg-too-many", valid[capacity].Node(), fmt.Sprintf("QEMU aborts at start with more than %d fw_cfg entries on this machine", capacity), "pack several into one file", nil)
	}
	if i := slices.IndexFunc(valid, qemu.Found.ForGuest); i >= 0 && qemu.LacksACPI(in.root) {
		in.report("fwcfg-needs-acpi", valid[i].Node(),
			"without ACPI a Linux guest cannot see "+valid[i].Name, "add <acpi/> to <features>", nil)
	}
}

func (in *inspector) malformed(f qemu.Found) {
	option := qemu.Option{Nodes: f.Nodes, Flag: f.Nodes[0].Get("value")}
	if _, _, joined := option.Joined(); f.Source == qemu.CommandLine && (joined || option.Dangling()) {
		return // inspector.option reports this fault.
	}
	var fix func() error
	if f.Source == qemu.CommandLine && len(f.Nodes) == 2 {
		if mended, ok := mendOption(f.Node().Get("value")); ok {
			fix = func() error {
				if err := qemu.SetProp(f.Nodes[0], "value", "-fw_cfg"); err != nil {
					return err
				}
				return qemu.SetProp(f.Node(), "value", mended)
			}
		}
	}
	message, remedy := split(f.Fault)
	in.report("fwcfg-invalid", f.Node(), "this fw_cfg entry stops the domain: "+message, remedy, fix)
}

// mendOption undoes the two mistakes that have one reading: JSON whose commas are
// not doubled, and a space before a key.
func mendOption(option string) (string, bool) {
	candidates := []string{option}
	if head, data, inline := strings.Cut(option, ",string="); inline && json.Valid([]byte(data)) &&
		!strings.Contains(data, ",,") {
		candidates = append(candidates, head+",string="+qemu.Escape(data))
	} else if strings.Count(option, ",") == 1 {
		head, tail, _ := strings.Cut(option, ",")
		candidates = append(candidates, head+","+strings.TrimLeft(tail, " "))
	}
	for _, candidate := range candidates {
		if _, err := qemu.ParseEntry(candidate); err == nil {
			return candidate, true
		}
	}
	return "", false
}

func (in *inspector) entry(f qemu.Found) {
	n := f.Node()
	switch fault := f.Mangled(); {
	case fault != nil:
		message, remedy := split(fault)
		in.report("fwcfg-sysinfo", n, message, remedy, nil)
	case f.Source == qemu.Sysinfo && f.Data != "" && n.Get("file") != "":
		in.report("fwcfg-file-ignored", n,
			"the entry has text as well as a file, and the guest gets only the text", "keep one", nil)
	case f.File != "" && f.File[0] != '/':
		in.report("fwcfg-relative-path", n, "file= is not an absolute path, so QEMU will hardly find it",
			"give the file's full path on the hypervisor's host", nil)
	case f.Source == qemu.CommandLine && f.File != "" && f.FitsSysinfo(in.root):
		in.report("fwcfg-unlabelled", n,
			"libvirt does not know of this file, so AppArmor, SELinux or its mode may keep QEMU from reading it",
			"use <sysinfo type='fwcfg'>, whose file libvirt labels", nil)
	}
	if !strings.HasPrefix(f.Name, "opt/") && f.Source == qemu.CommandLine && f.GenID == "" {
		in.report("fwcfg-reserved-name", n, "names outside opt/ are QEMU's own, and it warns of them",
			"use a name such as opt/com.example/config", nil)
	}
	if f.IsIgnition() && f.Data != "" && !json.Valid([]byte(f.Data)) {
		in.report("ignition-not-json", n, "the inline Ignition config is not JSON, so the guest's first boot fails",
			"give the JSON that Butane writes, with each comma doubled", nil)
	} else if f.IsIgnition() && f.Data != "" {
		if fault := qemu.CheckIgnition(f.Data); fault != nil {
			message, remedy := split(fault)
			in.report("ignition-no-version", n, message, remedy, nil)
		}
	}
}

// nearIgnition reports whether an entry looks meant for Ignition.
func nearIgnition(f qemu.Found) bool {
	name := strings.ToLower(f.Name)
	mentions := func(word string) bool { return strings.Contains(name, word) }
	return slices.ContainsFunc([]string{"coreos", "flatcar", "ignition"}, mentions) ||
		vocabulary.EditDistance(name, qemu.CoreOSName) <= 2 || vocabulary.EditDistance(name, qemu.FlatcarName) <= 2
}
