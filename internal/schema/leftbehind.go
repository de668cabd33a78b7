package schema

import (
	"fmt"

	"github.com/domkeep/domkeep/internal/syntax"
)

// LeftBehind words each value that an edit of a domain left as it was, though it keeps the
// guest from what the edit gave it.
func LeftBehind(before, after *syntax.Node) (warnings []string) {
	size := func(root *syntax.Node, name string) uint64 {
		if root.Child(name) == nil {
			return 0
		}
		bytes, _ := RuleOf(root.Child(name)).Size.Bytes(root.Child(name)) // lint reports one that cannot be read
		return bytes
	}
	was, is, current := size(before, "memory"), size(after, "memory"), size(after, "currentMemory")
	if was != is && was > 0 && current > 0 && current != is && current == size(before, "currentMemory") && (is > was || current > is) {
		number, unit := InLargestUnit(current)
		warnings = append(warnings, fmt.Sprintf("<memory> changed, but <currentMemory>, which is what the guest gets at boot, is still %d %s; set or remove it too", number, unit))
	}
	if old, now := before.Child("vcpu"), after.Child("vcpu"); syntax.Trim(old.Text()) != syntax.Trim(now.Text()) {
		if online := now.Get("current"); online != "" && online == old.Get("current") && online != syntax.Trim(now.Text()) {
			warnings = append(warnings, fmt.Sprintf("<vcpu> changed, but its attribute current, which is how many the guest gets at boot, is still %.20s; set or remove it too", online))
		}
	}
	return warnings
}

// Undefinable words the plainest reasons for which libvirt would refuse a whole domain. lint has
// none of them, since it also reads domains that declare only a part.
func Undefinable(domain *syntax.Node) (reasons []string) {
	if !domain.Child("name").HasText() {
		reasons = append(reasons, "libvirt refuses a domain without a <name>; give it one")
	}
	for _, name := range []string{"vcpu", "memory", "currentMemory"} {
		number, ok := Decimal.Number(domain.Child(name).Text())
		if domain.Child(name).HasText() && (!ok || number == 0 && name == "vcpu") {
			reasons = append(reasons, "libvirt refuses this <"+name+">; write a whole number above 0, and any unit in the attribute unit")
		}
	}
	for disk := range domain.Child("devices").Named(syntax.Plain("disk")) {
		if disk.Child("target").Get("dev") == "" {
			return append(reasons, "libvirt refuses a disk without <target dev=...>; give it one")
		}
	}
	return reasons
}
