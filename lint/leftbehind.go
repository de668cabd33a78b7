package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// LeftBehind words each value that an edit of a domain left as it was, though it keeps the
// guest from what the edit gave it, or libvirt from defining the domain.
func LeftBehind(original, edited *domainxml.Document) (warnings []string) {
	before, after := tree.Root(original), tree.Root(edited)
	size := func(root *syntax.Node, name string) uint64 { return libvirt.BytesOf(root.Child(name)) }
	was, is, current := size(before, "memory"), size(after, "memory"), size(after, "currentMemory")
	if was != is && was > 0 && current > 0 && current != is && current == size(before, "currentMemory") &&
		(is > was || current > is) {
		number, unit := libvirt.InLargestUnit(current)
		warnings = append(warnings, fmt.Sprintf("<memory> changed, but <currentMemory>, which is what the guest gets at boot, is still %d %s; set or remove it too", number, unit))
	}
	if old, now := before.Child("vcpu"), after.Child("vcpu"); syntax.Trim(old.Text()) != syntax.Trim(now.Text()) {
		if online := now.Get("current"); online != "" && online == old.Get("current") && online != syntax.Trim(now.Text()) {
			warnings = append(warnings, fmt.Sprintf("<vcpu> changed, but its attribute current, which is how many the guest gets at boot, is still %.20s; set or remove it too", online))
		}
	}
	if old, now := before.Child("os"), after.Child("os"); now.Get("firmware") != "" &&
		firmwareWish(old) != firmwareWish(now) {
		if loader := now.Child("loader"); loader.HasText() && loader.Text() == old.Child("loader").Text() {
			warnings = append(warnings, "the firmware changed, but <loader> and the template of <nvram> still name the old files, "+
				"and libvirt refuses files that do not fit; remove them too, and it chooses again")
		}
	}
	oldArch, _ := domain.Platform(before)
	if arch, _ := domain.Platform(after); oldArch != "" && arch != oldArch {
		if emulator := after.Child("devices").Child("emulator"); strings.HasSuffix(emulator.Text(), "-"+oldArch) &&
			arch != "i686" {
			warnings = append(warnings, "the architecture changed, but <emulator> is still that of the old one, and libvirt refuses it; remove it too")
		}
	}
	return warnings
}

// firmwareWish is equal for two <os> elements that ask libvirt to choose the same firmware.
func firmwareWish(os *syntax.Node) string {
	wishes := []string{os.Get("firmware")}
	for feature := range os.Child("firmware").Children() {
		wishes = append(wishes, feature.Get("name")+"="+feature.Get("enabled"))
	}
	slices.Sort(wishes)
	return strings.Join(wishes, " ")
}
