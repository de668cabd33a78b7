package qemu

import (
	"cmp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/align"
)

// Blend returns the value that has both of two edits of an option whose keys merge. base may be the zero Option.
// It fails for any other option, and if the edits give one key different values.
func Blend(base, ours, theirs Option) (value string, ok bool) {
	identity, repeat := ours.Repeat()
	if repeat != KeysMerge || theirs.Identity() != identity || base.Nodes != nil && base.Identity() != identity {
		return "", false
	}
	implied := flags[ours.Name()].implied
	var keys [3][]string
	var items [3]map[string]Item
	for i, o := range [...]Option{base, ours, theirs} {
		items[i] = map[string]Item{}
		for item := range Items(o.Value, implied) {
			key := "=" + strings.ReplaceAll(item.Key, "_", "-")
			if _, repeated := items[i][key]; repeated || o.IsJSON() {
				return "", false
			}
			keys[i], items[i][key] = append(keys[i], key), item
		}
	}
	var blended []string
	for _, key := range align.Interleave(keys[1], keys[2], cmp.Compare[string]) {
		was, item, other := items[0][key], items[1][key], items[2][key]
		same := func(a, b Item) bool { return a.Value == b.Value && (a.Raw == "") == (b.Raw == "") }
		switch {
		case same(item, was) && !same(other, was):
			item = other
		case !same(other, was) && !same(other, item):
			return "", false
		}
		if item.Key == implied && len(blended) > 0 {
			item.Raw = implied + "=" + Escape(item.Value) // Only the first item can do without its key.
		}
		blended = slices.DeleteFunc(append(blended, item.Raw), func(raw string) bool { return raw == "" })
	}
	return strings.Join(blended, ","), len(blended) > 0
}
