package domain

import (
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

var diskBuses = [...]struct{ prefix, bus string }{{"vd", "virtio"}, {"sd", "scsi"},
	{"hd", "ide"}, {"fd", "fdc"}, {"xvd", "xen"}, {"ubd", "uml"}}

// DiskBus returns the bus of a <disk>, which libvirt takes from the target's name if it is not given.
func DiskBus(disk *syntax.Node) string {
	if bus := disk.Child("target").Get("bus"); bus != "" {
		return bus
	}
	return busByName(disk)
}

func busByName(disk *syntax.Node) string {
	if disk.Get("device") == "floppy" {
		return "fdc"
	}
	name := disk.Child("target").Get("dev")
	if strings.HasPrefix(name, "nvme") {
		return "nvme"
	}
	for _, d := range diskBuses {
		if strings.HasPrefix(name, d.prefix) {
			return d.bus
		}
	}
	return "ide"
}

// DiskIndex returns 0 for vda, 26 for vdaa and so on, or -1 (virDiskNameToIndex).
func DiskIndex(name string) int {
	for _, d := range diskBuses {
		letters, ok := strings.CutPrefix(name, d.prefix)
		letters = strings.TrimRight(letters, "0123456789")
		if !ok || len(letters) > 6 {
			continue
		}
		index := 0
		for _, c := range letters {
			if c < 'a' || c > 'z' {
				return -1
			}
			index = index*26 + int(c-'a') + 1
		}
		return index - 1
	}
	return -1
}

// DiskName is the inverse of DiskIndex.
func DiskName(prefix string, index int) string {
	letters := ""
	for ; index >= 0; index = index/26 - 1 {
		letters = string(rune('a'+index%26)) + letters
	}
	return prefix + letters
}

// Shareable reports whether a disk's source may well be another disk's too.
func Shareable(disk *syntax.Node) bool {
	return disk.Child("readonly") != nil || disk.Child("shareable") != nil
}
