package qemu

import (
	"iter"
	"strings"
)

// Item is one key=value of an option's value.
type Item struct {
	Key, Value string
	Raw        string // as written
}

// Items splits a value as QEMU's get_opt_name_value does: at single commas, with
// ",," for a comma. A first item without a key gets the key implied, if there is
// one; any other stands for key=on, or for key=off if it begins with "no".
func Items(value, implied string) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for rest, implied := value, implied; rest != ""; implied = "" {
			end := strings.IndexAny(rest, "=,")
			if end < 0 {
				end = len(rest)
			}
			item, from := Item{Key: rest[:end]}, rest
			switch {
			case strings.HasPrefix(rest[end:], "="):
				item.Value, rest = cutValue(rest[end+1:])
			case implied != "":
				item.Key = implied
				item.Value, rest = cutValue(rest)
			case strings.HasPrefix(rest, "no"):
				item, rest = Item{Key: rest[len("no"):end], Value: "off"}, rest[end:]
			default:
				item.Value, rest = "on", rest[end:]
			}
			item.Raw = from[:len(from)-len(rest)]
			if !yield(item) {
				return
			}
			rest = strings.TrimPrefix(rest, ",")
		}
	}
}

// cutValue unescapes s up to its first single comma.
func cutValue(s string) (value, rest string) {
	end := 0
	for {
		comma := strings.IndexByte(s[end:], ',')
		if comma < 0 {
			end = len(s)
			break
		}
		end += comma
		if !strings.HasPrefix(s[end:], ",,") {
			break
		}
		end += 2
	}
	return strings.ReplaceAll(s[:end], ",,", ","), s[end:]
}

// Escape writes text as the value of an item.
func Escape(text string) string { return strings.ReplaceAll(text, ",", ",,") }
