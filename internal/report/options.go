package report

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/secret"
)

// maskArg masks a QEMU argument that follows previous. Its keys stay, and the values that are known to be harmless:
//
//	-drive id=a,file=https://me:pw@host/a.img,x=y   becomes   -drive id=a,file=https://[masked]@host/a.img,x=[masked]
func maskArg(previous, arg string) string {
	o := qemu.Option{Flag: previous, Value: arg}
	if previous == "" || qemu.Width([]string{previous, arg}) == 1 {
		return maskFlag(arg)
	}
	if _, err := qemu.ParseEntry(arg); err != nil && strings.Contains(o.Name(), "-fw") {
		return secret.Mask // In a malformed entry, any part may be the payload.
	}
	switch {
	case o.Name() == "-append":
		return secret.KernelArgs(arg)
	case o.IsJSON():
		return maskJSON(arg)
	}
	return maskItems(o)
}

var flagShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(--?[A-Za-z][\w-]{0,40})(?:$|([ =]+)([^\x00]*))`)
})

// maskFlag masks an argument that is no option's value, though it may have one of its own.
func maskFlag(arg string) string {
	parts := flagShape().FindStringSubmatch(arg)
	switch {
	case parts == nil, parts[1] != strings.ToLower(parts[1]) && len(parts[1]) > len("--X"):
		// A flag such as -pSecret has its value joined to it. QEMU has no such flag.
		return secret.FreeForm("", arg, false)
	case parts[3] == "":
		return arg
	}
	return parts[1] + parts[2] + maskArg(parts[1], parts[3])
}

func maskItems(o qemu.Option) string {
	var shown []string
	rest := o.Value
	for item := range qemu.Items(o.Value, "first") {
		key, value, assigned := strings.Cut(item.Raw, "=")
		switch isKeyed := assigned && secret.IsKey(key, value); {
		case isKeyed && item.Key != "first" && qemu.SecretKey(key):
			// A comma in the secret may not have been doubled.
			return strings.Join(append(shown, key+"="+secret.Mask), ",")
		case isKeyed && o.Name() == "-smbios" && key != "type" && key != "file":
			shown = append(shown, key+"="+secret.FreeForm(key, value, qemu.HarmlessSMBIOS(key)))
		case isKeyed:
			shown = append(shown, key+"="+maskItem(key, value))
		case strings.Contains(item.Raw, "://") && shown == nil:
			return secret.FreeForm("", o.Value, true)
		case assigned && shown == nil: // The first item is no key with a value, so the rest is no list of items either.
			return secret.Mask
		default:
			shown = append(shown, secret.FreeForm("", item.Raw, o.HarmlessWord(item.Raw, shown == nil)))
		}
		rest = strings.TrimPrefix(rest[len(item.Raw):], ",")
		shownURL := strings.Contains(item.Raw, "://") && shown[len(shown)-1] == item.Raw
		if shownURL && strings.Contains(rest, "@") {
			return secret.Mask // The item may be the rest of a password that has a comma in it.
		}
	}
	return strings.Join(shown, ",") +
		map[bool]string{true: ","}[strings.HasSuffix(o.Value, ",") && !strings.HasSuffix(o.Value, ",,")]
}

func maskItem(key, value string) string {
	if qemu.SecretKey(key) {
		return secret.FreeForm("secret", value, false)
	}
	if unescaped := strings.ReplaceAll(value, ",,", " "); qemu.HarmlessKey(key) &&
		secret.FreeForm(key, unescaped, true) == unescaped {
		return value
	}
	return secret.FreeForm(key, value, qemu.HarmlessKey(key))
}

var jsonToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?|-?\d[\d.eE+-]*`)
})

func maskJSON(text string) string {
	if !json.Valid([]byte(text)) {
		return secret.Mask
	}
	var key string
	return jsonToken().ReplaceAllStringFunc(text, func(token string) string {
		if name, isKey := strings.CutSuffix(token, ":"); isKey {
			key = strings.Trim(name, "\" \t\n")
			return token
		}
		value := strings.Trim(token, `"`)
		return strings.Replace(token, value, maskItem(key, value), 1)
	})
}
