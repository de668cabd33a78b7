package domain

import (
	"cmp"
	"path"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Image is where a disk, the NVRAM or a TPM keeps the guest's data.
type Image struct {
	// Place is equal for the spellings of one file, volume or network disk. It is "" if none is given.
	Place string
	// Format says how the bytes there are read.
	Format string
}

// ImageOf returns the image of a <disk>, a <backingStore>, a <tpm> or the element that NVRAMOf returns.
func ImageOf(n *syntax.Node) Image {
	source := n.Child("source")
	switch n.Tag() {
	case "tpm":
		return Image{Place: n.Child("backend").Get("type")}
	case "nvram", "varstore":
		return Image{cmp.Or(placeOf(source), cleaned(syntax.Trim(n.Text())), cleaned(n.Get("path"))),
			cmp.Or(n.Get("format"), "raw")}
	}
	format := cmp.Or(n.Child("driver").Get("type"), n.Child("format").Get("type"), "raw")
	if cmp.Or(source.Child("encryption"), n.Child("encryption")) != nil {
		format += " encrypted"
	}
	if slice := source.Child("slices").Child("slice"); slice != nil {
		format += " from " + slice.Get("offset")
	}
	return Image{placeOf(source), format}
}

func cleaned(file string) string {
	if file == "" {
		return ""
	}
	return path.Clean(file)
}

// PlaceAttrs are the attributes of a disk's <source> that say which image it is.
var PlaceAttrs = []string{"file", "dev", "dir", "path", "pool", "volume", "protocol", "name"}

func placeOf(source *syntax.Node) string {
	protocol := source.Get("protocol")
	switch {
	case source.Get("volume") != "":
		return "volume " + source.Get("pool") + "/" + source.Get("volume")
	case source.Get("namespace") != "":
		return "nvme " + source.Get("namespace") + pciAddressOf(source)
	case protocol == "":
		return cleaned(cmp.Or(source.Get("file"), source.Get("dev"), source.Get("dir"), source.Get("path")))
	}
	place := protocol + " " + libvirt.ValueAt(source, "name",
		source.Get("name")).Canonical() + " " + source.Child("snapshot").Get("name")
	// Any host of a cluster leads to the same image.
	if host := source.Child("host"); !libvirt.MatchesAny("rbd|gluster", protocol) {
		place += " " + host.Get("name") + host.Get("socket")
		if protocol == "nbd" {
			place += ":" + cmp.Or(host.Get("port"), "10809")
		}
	}
	return place
}

// VolumeAt returns the pool and the volume that an Image's Place stands for, if it is a volume.
func VolumeAt(place string) (pool, volume string, isVolume bool) {
	name, isVolume := strings.CutPrefix(place, "volume ")
	pool, volume, _ = strings.Cut(name, "/") // A pool's name has no slash.
	return pool, volume, isVolume
}

// pciAddressOf returns the host's PCI address in an NVMe disk's <source>.
func pciAddressOf(source *syntax.Node) (place string) {
	address := source.Child("address")
	for _, field := range addressFields["pci"] {
		place += " " + libvirt.CNumber.Canonical(cmp.Or(address.Get(field), "0"))
	}
	return place
}

// BackingPlaces returns the places of the images that a disk's <backingStore> lists below its own.
func BackingPlaces(disk *syntax.Node) (places []string) {
	for below := disk.Child("backingStore"); below.Child("source") != nil; below = below.Child("backingStore") {
		places = append(places, ImageOf(below).Place)
	}
	return places
}

// ImageParts returns the parts of a disk that describe its image, and mean nothing with another.
func ImageParts(disk *syntax.Node) []libvirt.Setting {
	parts := []libvirt.Setting{libvirt.ValueOf(disk, "type")}
	for child := range disk.Children() {
		if child.Is("driver") {
			parts = append(parts, libvirt.ValueOf(child, "type"))
		} else if libvirt.MatchesAny("source|backingStore|auth|encryption|mirror", child.Tag()) {
			parts = append(parts, libvirt.ElementAt(child))
		}
	}
	return parts
}

// HoldsData reports whether a device is a disk other than a CD-ROM drive.
func HoldsData(device *syntax.Node) bool { return device.Is("disk") && device.Get("device") != "cdrom" }

// Writable reports whether a device is a disk whose image the guest writes to.
func Writable(device *syntax.Node) bool {
	return HoldsData(device) && cmp.Or(device.Child("readonly"), device.Child("transient")) == nil
}

// NVRAMOf returns the element that names the file of a domain's firmware variables, or nil.
func NVRAMOf(domain *syntax.Node) *syntax.Node {
	return cmp.Or(domain.Child("os").Child("nvram"), domain.Child("os").Child("varstore"))
}

// UsesNVRAM reports whether a domain has a firmware that keeps variables.
func UsesNVRAM(domain *syntax.Node) bool {
	os := domain.Child("os")
	loader := os.Child("loader")
	return loader.Get("stateless") != "yes" &&
		(os.Get("firmware") == "efi" || loader.Get("type") == "pflash" || loader != nil && os.Child("varstore") != nil)
}

// FirmwareParts returns the parts of a domain without which its NVRAM is not used.
func FirmwareParts(domain *syntax.Node) (parts []libvirt.Setting) {
	os, features := domain.Child("os"), domain.Child("features")
	if os != nil {
		parts = append(parts, libvirt.ValueOf(os, "firmware"))
	}
	for _, n := range []*syntax.Node{os.Child("firmware"), os.Child("loader"), NVRAMOf(domain), features.Child("smm"),
		features.Child("acpi")} {
		if n != nil {
			parts = append(parts, libvirt.ElementAt(n))
		}
	}
	return parts
}

// Overlays adds to bases, for each overlay that an external snapshot made, the place of the image below it.
// The definition of a stopped VM does not show that; only the <domainsnapshot> does.
func Overlays(snapshot *syntax.Node, bases map[string]string) {
	before := map[string]string{}
	for disk := range Devices(snapshot.Child("domain")) {
		before[disk.Child("target").Get("dev")] = ImageOf(disk).Place
	}
	for disk := range snapshot.Child("disks").Children() {
		if overlay, base := ImageOf(disk).Place, before[disk.Get("name")]; disk.Get("snapshot") == "external" &&
			overlay != "" && base != "" {
			bases[overlay] = base
		}
	}
}
