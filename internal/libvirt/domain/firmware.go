package domain

import (
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// firmwareElements say how the guest boots, and what its firmware is told.
// From 9.2 libvirt chooses the firmware at a define, and recognises a loader that it would have chosen.
var firmwareElements = []libvirt.Element{
	{
		Path:   "domain/os",
		Shared: true,
		Children: `type firmware init initarg initenv initdir inituser initgroup loader nvram varstore kernel
			initrd cmdline shim dtb root acpi boot bootmenu bios smbios`,
		Facts: []fact{
			{At: "@firmware", If: "/os/loader/.", Added: "efi|bios"},
			{At: "@firmware", Unchecked: always},
			{At: "@firmware", If: "$machine=q35|i440fx /features !/features/acpi", Refused: "efi", Why: uefiNeedsACPI},
			{At: "acpi firmware kernel varstore", Unchecked: always},
			{At: "bios/@useserial", If: "/devices !/devices/serial !/devices/console", Refused: "yes",
				Why: because("the domain has no serial port", "add a <serial>")},
			{At: "boot", Added: always},
			{At: "boot", If: "@dev=hd !../boot/@dev=fd|cdrom|network !../kernel !/bootloader", When: isSole,
				Redundant: always},
			{At: "boot", Needs: "@dev"},
			{At: "boot/@dev", Added: "hd"},
			{At: "boot/@dev", If: "!../boot/@dev=fd|cdrom|network !../kernel !/bootloader", When: isSole,
				Redundant: "hd"},
			{At: "bootmenu/@timeout", If: "@enable!=yes", Dropped: always, Why: featureIsOff},
			{At: "firmware firmware/feature loader nvram varstore", If: "/os/@firmware", Added: always},
			{At: "firmware firmware/feature nvram varstore", If: "/os/loader/.", Added: always},
			// Without a loader, the features choose one.
			{At: "firmware", If: "../loader/.", Unseen: always},
			{At: "firmware", If: "feature !../@firmware", Refused: always,
				Why: because("features choose a firmware only under <os firmware=...>", "add firmware='efi' to <os>")},
			{At: "firmware/feature", Needs: "@enabled @name"},
			{At: "firmware/feature/@enabled", If: "@name=enrolled-keys", When: isBesideSecureBootOff, Refused: "yes",
				Why: because("enrolled keys need secure boot", "turn both on, or enrolled-keys off")},
			{At: "firmware/feature/@name firmware/feature/@enabled", Added: always},
			{At: "init initarg initenv initdir inituser initgroup initrd cmdline shim dtb root bootmenu",
				Unseen: always},
			{At: "bios", Unseen: always},
			{At: "loader", Flag: always, Unchecked: always},
			{At: "loader", If: "!. !../@firmware", Refused: always, Why: noFirmwareFile},
			{At: "loader/. loader/@type loader/@format", If: "/os/@firmware !/os/loader/.", Added: always},
			{At: "loader/@format", Added: "raw", Unseen: always},
			{At: "loader/@readonly loader/@secure loader/@stateless", If: "../@firmware", Added: "yes"},
			{At: "loader/@readonly", If: "@type!=pflash", Unseen: "no"},
			{At: "loader/@readonly loader/@type", If: "../@firmware", Before: 9_01, Refused: always,
				Why: because("this libvirt chooses the whole loader",
					"remove <loader>, or the firmware attribute of <os>")},
			{At: "loader/@secure", If: "$machine=i440fx", Refused: "yes", Why: needsQ35},
			{At: "loader/@secure", If: "/features/smm/@state=off", Refused: "yes", Why: needsSMM},
			{At: "loader/@secure", If: "!../@firmware /features !/features/smm", Before: 9_01, Refused: "yes",
				Why: needsSMM},
			{At: "loader/@stateless loader/@secure", Unseen: "no"},
			{At: "loader/@stateless loader/@readonly", If: "@type=rom", Unseen: always},
			{At: "loader/@stateless", If: "../@firmware=bios", Refused: "no", Why: nvramNeedsUEFI},
			{At: "loader/@stateless", If: "!../@firmware @type!=pflash", Refused: "no", Why: nvramNeedsUEFI},
			{At: "loader/@type loader/@readonly loader/.", If: "../@firmware", Before: 9_01, Refused: always,
				Why: because("this libvirt takes either firmware= or a loader of your own", "remove one of the two")},
			{At: "loader/@type", If: "../@firmware", Added: "rom|pflash"},
			{At: "loader/@type", Added: "rom"},
			{At: "loader/@type", If: "$machine=q35|i440fx /features !/features/acpi", Refused: "pflash",
				Why: uefiNeedsACPI},
			{At: "loader/@type", If: "$machine=q35|i440fx /os/type/. /memory !/features", Refused: "pflash",
				Why: uefiNeedsACPI},
			{At: "loader/@type", If: "!../@firmware", Assumed: "rom"},
			{At: "nvram", Flag: always, Unseen: always},
			{At: "nvram", If: "!../loader !../@firmware", Refused: always, Why: noFirmwareFile},
			{At: "nvram", If: "../@firmware=bios .", Refused: always, Why: nvramNeedsUEFI},
			{At: "nvram", If: "../loader/@stateless=yes .", Refused: always, Why: statelessLoader},
			{At: "nvram/.", Added: "*_VARS.fd|*_VARS.qcow2|*_VARS.raw"},
			{At: "nvram/.", If: "@type", Dropped: always,
				Why: because("an <nvram> with a type has its path in <source>", "keep one of the two ways")},
			{At: "nvram/@format", Added: "raw|{../loader/@format}"},
			{At: "nvram/@format nvram/@templateFormat", If: "/os/@firmware", Added: always},
			{At: "nvram/@template", Added: always},
			{At: "nvram/@template", If: "../loader/@stateless=yes", Refused: always, Why: statelessLoader},
			{At: "nvram/@templateFormat", Added: "raw"},
			{At: "nvram/@type", Added: "file"},
			{At: "nvram/source", If: "../@type=network", Needs: "@protocol"},
			{At: "nvram/source", If: "../@type=network @protocol @protocol!=nbd", Needs: "@name"},
			{At: "nvram/source/@file", Added: "*_VARS.fd|*_VARS.qcow2|*_VARS.raw"},
			{At: "type/@arch type/@machine", Added: always},
			{At: "varstore/@*", Unseen: always},
			{At: "varstore/@template varstore/@path", Added: always},
			{At: "type/@machine", Rewrites: resolvesMachine},
		},
	},
	{Path: "os/initarg", Order: libvirt.Ordered, Atomic: true},
	{Path: "os/boot", Order: libvirt.Ordered, Atomic: true},
	{
		Path:   "domain/sysinfo",
		Shared: true,
		Class:  "type",
		Keys:   keys{key("@type")},
		Facts: []fact{
			{Needs: "@type"},
			{At: "baseBoard/entry/@name", If: "!.", Omitted: always},
			{At: "bios/entry/@name", If: "!.", Omitted: always},
			{At: "chassis/entry/@name", If: "!.", Omitted: always},
			{At: "oemStrings entry", Unchecked: always},
			{At: "system/entry/.", If: "@name=uuid", When: isOtherUUID, Refused: always,
				Why: because("the UUID in <sysinfo> must be the domain's", "write the same in both")},
			{At: "system/entry/@name", If: "!.", Omitted: always},
		},
	},
	{Path: "sysinfo/baseBoard", Order: libvirt.Ordered},
	{Path: "sysinfo/entry oemStrings/entry", Facts: []fact{{At: ". @value", Secret: always}}},
	{Path: "firmware/feature os/initenv", Keys: keys{key("@name")}},
	{Path: "oemStrings/entry acpi/table", Order: libvirt.Ordered, Keys: keys{key(".")}},
	{Path: "*/entry", Keys: keys{key("@name")}, Facts: []fact{{At: ".", If: "@name=uuid", Rewrites: isSameUUID}}},
	{Path: "*/acpi", Facts: []fact{{At: "@nodeset", Unchecked: always}}},
}

var (
	uefiNeedsACPI   = because("UEFI needs ACPI on x86", "add <acpi/> to <features>")
	noFirmwareFile  = because("there is no firmware file", "give <loader> a path, or write <os firmware='efi'>")
	needsSMM        = because("secure boot needs SMM", "write <smm state='on'/> in <features>")
	nvramNeedsUEFI  = because("only UEFI firmware has NVRAM", "use firmware='efi', or remove it")
	statelessLoader = because("a stateless loader has no NVRAM", "remove one of the two")
)

func isOtherUUID(dom, entry *syntax.Node) bool {
	own := dom.Child("uuid")
	return own.HasText() && libvirt.UUID.Canonical(own.Text()) != libvirt.UUID.Canonical(entry.Text())
}

func isSameUUID(_ *libvirt.Defaults, declared, dumped libvirt.Setting) bool {
	return libvirt.UUID.Canonical(declared.Value) == libvirt.UUID.Canonical(dumped.Value)
}

func isBesideSecureBootOff(_, feature *syntax.Node) bool {
	return hasChild(feature.Parent(), func(other *syntax.Node) bool {
		return other.Get("name") == "secure-boot" && other.Get("enabled") == "no"
	})
}

// resolvesFirmware reports whether the files in a dump's <os> stand in the place of a declared wish for some firmware.
func resolvesFirmware(d *libvirt.Defaults, declared libvirt.Setting, dumpedOS *syntax.Node) bool {
	if declared.IsValue {
		return declared.Node.Is("os") && declared.Attr == "firmware" && choseFirmware(d, dumpedOS)
	}
	return declared.Node.Is("firmware") && choseFirmware(d, dumpedOS) && dumpedOS.Get("firmware") == ""
}

// choseFirmware reports whether the <os> of a running domain has the files for the
// declared kind of firmware. Before 9.2, libvirt chooses them at each start.
func choseFirmware(d *libvirt.Defaults, dumpedOS *syntax.Node) bool {
	loader, wantsUEFI := dumpedOS.Child("loader"), d.Declared.Child("os").Get("firmware") == "efi"
	return d.Running && loader.HasText() && (loader.Get("type") == "pflash") == wantsUEFI
}

// ChosenFirmware returns the elements of a running domain that libvirt added
// when it chose the firmware which a definition asks for.
func ChosenFirmware(running, definition *syntax.Node) (chosen []*syntax.Node) {
	os := running.Child("os")
	resolved := definition.Child("os").Get("firmware") != "" && os.Get("firmware") == ""
	if !resolved || !choseFirmware(libvirt.DefaultsFor(definition, running, 0), os) {
		return nil
	}
	for _, n := range []*syntax.Node{os.Child("loader"), os.Child("nvram"), running.Child("features").Child("smm")} {
		stated := definition.Child(n.Parent().Tag()).Child(n.Tag())
		if n != nil && (stated == nil || !n.Is("smm") && (!stated.HasText() || stated.Text() == n.Text())) {
			chosen = append(chosen, n)
		}
	}
	return chosen
}

// Excluded returns the live elements that libvirt refuses beside what is desired: the boot order
// can be given in <os> or on the devices, and not in both.
func Excluded(live, desired *syntax.Node) []*syntax.Node {
	entries := func(domain *syntax.Node) (inOS, onDevices []*syntax.Node) {
		boot := syntax.Plain("boot")
		for devices := range domain.Named(libvirt.Devices) {
			for device := range devices.Children() {
				onDevices = slices.AppendSeq(onDevices, device.Named(boot))
			}
		}
		return slices.Collect(domain.Child("os").Named(boot)), onDevices
	}
	wantInOS, wantOnDevices := entries(desired)
	if (wantInOS == nil) == (wantOnDevices == nil) {
		return nil
	}
	inOS, onDevices := entries(live)
	if wantInOS != nil {
		return onDevices
	}
	return inOS
}
