package qemu

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
)

// Repeat says what QEMU does when it gets a second option for the same thing.
type Repeat uint8

// The values of Repeat.
const (
	unknown Repeat = iota
	bare           // takes no value, so a repeat changes nothing

	LastWins    // -cpu a -cpu b is -cpu b
	KeysMerge   // -boot menu=on -boot strict=on is -boot menu=on,strict=on; of one key the last wins
	Accumulates // each adds a thing
	Fatal       // QEMU does not start
)

// flag is what QEMU knows of an option.
type flag struct {
	repeat  Repeat
	implied string // the key of a first item that has none
	// instance lists the keys that say which thing the option is about. Where it has
	// some and the option gives none, the option is about a thing of its own.
	instance []string
}

// flags holds the options of QEMU 7.2 to 10.
var flags = func() map[string]flag {
	table := map[string]flag{}
	for names, row := range map[string]flag{
		`S s h help version preconfig async-teardown audio-help daemonize enable-kvm enable-sync-profile full-screen jitdump mem-prealloc
		no-acpi no-fd-bootchk no-hpet no-reboot no-shutdown no-user-config nodefaults nographic only-migratable perfmap portrait
		semihosting singlestep snapshot usb win2k-hack xen-attach xen-domid-restrict`: {repeat: bare},

		`D append bios chroot compat cpu d dfilter display dtb echr incoming initrd k kernel loadvm mem-path overcommit pidfile rotate runas
		seed shim uuid vga watchdog-action xen-domid global set`: {repeat: LastWins},

		"machine M": {KeysMerge, "type", nil},
		"boot":      {KeysMerge, "order", nil},
		"m":         {KeysMerge, "size", nil},
		"smp":       {KeysMerge, "cpus", nil},
		"name":      {KeysMerge, "guest", nil},
		"icount":    {KeysMerge, "shift", nil},
		"action msg rtc semihosting-config spice": {repeat: KeysMerge},
		"smbios": {KeysMerge, "", []string{"type"}},

		`L accel acpitable add-fd audio debugcon gdb iscsi monitor mtdblock net numa option-rom parallel pflash plugin
		prom-env qmp qmp-pretty readconfig run-with sandbox sd serial trace usbdevice virtfs`: {repeat: Accumulates},

		"cdrom dump-vmstate fda fdb hda hdb hdc hdd":                           {repeat: Fatal},
		"audiodev chardev device drive fsdev mon netdev nic object tpmdev vnc": {Fatal, "driver", []string{"id"}},
		"blockdev": {Fatal, "driver", []string{"node-name"}},
		"fw_cfg":   {Fatal, "name", []string{"name"}},
	} {
		for _, name := range strings.Fields(names) {
			table["-"+name] = row
		}
	}
	return table
}()

// shorthands gives the options that stand for a key of another, with the value if that is not theirs.
var shorthands = map[string]string{
	"-no-hpet": "-machine hpet=off", "-no-acpi": "-machine acpi=off", "-usb": "-machine usb=on", "-enable-kvm": "-machine accel=kvm",
	"-kernel": "-machine kernel", "-initrd": "-machine initrd", "-append": "-machine append", "-dtb": "-machine dtb", "-bios": "-machine firmware",
	"-no-reboot": "-action reboot=shutdown", "-no-shutdown": "-action shutdown=pause", "-watchdog-action": "-action watchdog",
}

// Identity is equal for options that are about the same thing, and "" for one that is about a thing of its own.
func (o Option) Identity() string {
	identity, _ := o.Repeat()
	return identity
}

// Repeat returns the option's Identity, and what a second option with that identity does.
func (o Option) Repeat() (identity string, _ Repeat) {
	name := o.Name()
	if name == "-M" {
		name = "-machine"
	}
	row := flags[name]
	switch {
	case len(o.Nodes) == 1 || row.repeat == unknown || row.repeat == Accumulates:
		return "", Accumulates
	case name == "-global" || name == "-set":
		property, _ := o.assignment()
		return name + " " + property, LastWins
	case row.instance == nil:
		return name, row.repeat
	}
	which := o.Property(row.instance[0], row.implied)
	if name == "-smbios" {
		if number, ok := libvirt.CNumber.Number(which); ok {
			which = strconv.FormatUint(number, 10)
		}
	}
	// The SMBIOS tables 11 and 41 are lists, so a repeat adds to them.
	if which == "" || name == "-smbios" && (which == "11" || which == "41") {
		return "", Accumulates
	}
	return name + " " + which, row.repeat
}

// assignment splits the value of -global or -set, in either of its forms.
func (o Option) assignment() (property, value string) {
	if name := o.Property("property", ""); name != "" && o.Property("driver", "") != "" {
		return o.Property("driver", "") + "." + name, o.Property("value", "")
	}
	property, value, _ = strings.Cut(o.Value, "=")
	return property, value
}

// Settings returns what a later option can take back, by keys that are equal for the same
// setting: each item of an option whose keys merge, and the whole of one where the last wins.
func (o Option) Settings() (settings []Item) {
	identity, repeat := o.Repeat()
	switch name := o.Name(); {
	case shorthands[name] != "":
		key, value, fixed := strings.Cut(shorthands[name], "=")
		if !fixed {
			value = o.Value
		}
		return []Item{{key, value, o.Value}}
	case (name == "-global" || name == "-set") && repeat == LastWins:
		_, value := o.assignment()
		return []Item{{identity, value, o.Value}}
	case repeat == LastWins:
		return []Item{{identity, o.Value, o.Value}}
	case repeat == KeysMerge:
		for item := range Items(o.Value, flags[name].implied) {
			if !slices.Contains(flags[name].instance, item.Key) {
				settings = append(settings, Item{identity + " " + strings.ReplaceAll(item.Key, "_", "-"), item.Value, item.Raw})
			}
		}
	}
	return settings
}

// InEffect returns the value that the options leave for each key of their Settings.
func InEffect(options []Option) map[string]string {
	values := map[string]string{}
	for _, o := range options {
		for _, s := range o.Settings() {
			values[s.Key] = s.Value
		}
	}
	return values
}

// Without returns the option's value without the settings that drop picks, and false if it had some and none is left.
func (o Option) Without(drop func(Item) bool) (value string, remains bool) {
	settings := o.Settings()
	kept := slices.DeleteFunc(slices.Clone(settings), drop)
	switch {
	case len(kept) == len(settings):
		return o.Value, true
	case len(kept) == 0:
		return "", false
	}
	var items []string
	for _, key := range flags[o.Name()].instance {
		items = append(items, key+"="+Escape(o.Property(key, "")))
	}
	for _, s := range kept {
		items = append(items, s.Raw)
	}
	return strings.Join(items, ","), true
}

// With returns a list of options in which o is in effect, and all else that was and that o does
// not set. It changes as little as it can, and nothing if o is in effect already.
func With(options []Option, o Option) []Option {
	// QEMU 7.2 resets the keys that a repeated -overcommit leaves out, so all keys go into one option.
	if o.Name() == "-overcommit" {
		o.Value = withKeysOf(InEffect(options)[o.Name()], o.Value)
	}
	identity, repeat := o.Repeat()
	own, effect := InEffect([]Option{o}), InEffect(options)
	holds := len(own) > 0
	for key, value := range own {
		current, set := effect[key]
		holds = holds && set && current == value
	}
	if holds || identity == "" && len(own) == 0 &&
		slices.ContainsFunc(options, func(p Option) bool { return p.Text() == o.Text() }) {
		return options
	}
	var result []Option
	placed := false
	for _, p := range options {
		var remains bool
		p.Value, remains = p.Without(func(s Item) bool { _, ours := own[s.Key]; return ours })
		if remains && (repeat != Fatal || p.Identity() != identity) {
			result = append(result, p)
		} else if !placed {
			result, placed = append(result, o), true
		}
	}
	if placed {
		return result
	}
	return append(result, o)
}

// withKeysOf returns the items of value, with those of other in the place of their namesakes or else at the end.
func withKeysOf(value, other string) string {
	var keys, items []string
	for _, list := range [...]string{value, other} {
		for item := range Items(list, "") {
			if i := slices.Index(keys, item.Key); i >= 0 {
				items[i] = item.Raw
			} else if item.Raw != "" {
				keys, items = append(keys, item.Key), append(items, item.Raw)
			}
		}
	}
	return strings.Join(items, ",")
}

// Less returns a list of options without those that o covers, and without the keys that o gives as they are.
func Less(options []Option, o Option) (rest []Option) {
	own := InEffect([]Option{o})
	for _, p := range options {
		value, remains := p.Without(func(s Item) bool { set, ours := own[s.Key]; return ours && set == s.Value })
		if remains && !o.covers(p) {
			p.Value = value
			rest = append(rest, p)
		}
	}
	return rest
}

// covers reports whether o, given as what to remove, stands for p: p is the same, or o is only
// its flag, or its flag and what identifies it, as in -device id=rng1.
func (o Option) covers(p Option) bool {
	if o.Text() == p.Text() || o.Text() == p.Name() {
		return true
	}
	identity := o.Identity()
	_, which, _ := strings.Cut(identity, " ")
	named := o.Value == which || slices.ContainsFunc(flags[o.Name()].instance,
		func(key string) bool { return o.Value == key+"="+Escape(which) })
	return which != "" && named && p.Identity() == identity
}

// referenceKeys are the keys by which an option names something that another option, or libvirt, defines.
var referenceKeys = []string{"bus", "drive", "netdev", "chardev", "memdev",
	"audiodev", "iothread", "fsdev", "tpmdev", "rng", "display"}

// References returns the ids that the option needs in order to work.
func (o Option) References() (ids []string) {
	if o.Name() != "-device" && o.Name() != "-object" && o.Name() != "-mon" {
		return nil
	}
	for _, key := range referenceKeys {
		id := o.Property(key, "driver")
		if key == "bus" && !strings.HasPrefix(id, "pci.") {
			id = strings.TrimSuffix(id, ".0") // The first bus of a controller is named after it, with .0 behind.
		}
		if id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// SameEffect reports whether two options make the same settings.
func SameEffect(a, b Option) bool { return maps.Equal(InEffect([]Option{a}), InEffect([]Option{b})) }
