// Package secret says which parts of a document may be secret, and masks them.
//
// A value is one of two kinds. What libvirt's schema describes is shown, but for the few places that it has
// for secrets, and for what a URL can carry. What people fill in as they like (QEMU's arguments and
// variables, metadata, a kernel's command line, dnsmasq's options) is masked, unless its shape or its name shows it to be harmless.
package secret

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/network"
	"github.com/domkeep/domkeep/internal/syntax"
)

// pattern compiles on first use, so that importing the library costs nothing.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

const secretWords = `passw|passphrase|secret|token|credential|cookie|(?:private|api|access)[-_]?key|user[-_]?data|ignition`

var (
	secretName = pattern(`(?i)` + secretWords + `|(?:^|[_.-])(?:key|pass|pwd?|pin|otp|code|auth)$|^(?:string|data)$`)
	// In running text nobody knows where a secret stops, so it runs to the end.
	secretInText = pattern(`(?i)(?:` + secretWords + `|\b(?:key|pwd))[\w.-]*"?\s*[=:]|-----BEGIN `)
	anyURL       = pattern(`://\S+`)
	// tooSmallToHide matches a switch, a small number, a size, a version, a date and a PCI or MAC address.
	tooSmallToHide = pattern(`(?i)^\s*(?:on|off|true|false|yes|no|none|auto|default|-?\d{1,5}(?:[.-]\d{1,4}){0,3}[kmgt]?i?b?|0x[0-9a-f]{1,4}(?:\.(?:0x)?\d)?|` +
		`[0-9a-f]{1,4}(?::[0-9a-f]{2}){1,5}(?:\.\d)?)?\s*$`)
	// plainValue matches a name, a number, a path and an address.
	plainValue = pattern(`^[\pL\pN_ ./+*:~\[\]-]{0,255}$`)
)

// harmlessNames lists, for each kind of free-form value, the names under which a plain one is shown.
var harmlessNames = map[string]string{
	"env":      "DISPLAY|WAYLAND_DISPLAY|XDG_*|HOME|PATH|TMPDIR|TZ|LANG|LC_*|LD_*|QEMU_AUDIO_*|QEMU_PA_*|QEMU_ALSA_*|PULSE_SERVER|PIPEWIRE_*|SDL_*|GDK_*|MESA_*|SPICE_DEBUG*|G_DEBUG|G_MESSAGES_DEBUG",
	"metadata": "version|rev|revision|role|team|tier|flavor|arch",
	"dnsmasq": "address|server|local|domain|cname|host-record|mx-host|srv-host|ptr-record|interface|listen-address|" +
		"dhcp-boot|dhcp-match|dhcp-range|dhcp-host|dhcp-ignore|pxe-*|tftp-root|log-*|*-file|*-dir|addn-hosts",
	"kernel": "console|earlycon|root|rootfstype|rootflags|init|rdinit|ip|loglevel|panic|net.ifnames|*iommu|*.platform.id|*.firstboot|*.first_boot|*.oem.id|*.config.url|inst.ks|inst.repo|systemd.*",
}

// harmlessMetadata lists the places in well-known applications' metadata.
var harmlessMetadata = map[string]string{
	"http://libosinfo.org/xmlns/libvirt/domain/1.0": "id",
	"http://kubevirt.io":                            "uid|deletionGracePeriodSeconds|*Timestamp|migrationUID",
	"http://openstack.org/xmlns/libvirt/nova/1.1":   "name|uuid|type|address|creationTime|package|user|project",
}

// Mask stands for a secret in a report. It is the same for all, since a hash or a length would help to guess one.
const Mask = "[masked]"

// IsName reports whether a name says that its value is a secret.
func IsName(name string) bool { return secretName().MatchString(name) }

// FreeForm returns a value that people fill in as they like, masked unless it is too small to hide anything.
// Under a name that is known to be harmless a plain one is shown too, and of a URL its host and path.
func FreeForm(name, value string, known bool) string {
	switch _, _, place, _ := splitURL(value); {
	case value == "" || !known && !IsName(name) && tooSmallToHide().MatchString(value):
		return value
	case known && plainValue().MatchString(place) && !secretInText().MatchString(place) &&
		(place == value || !strings.ContainsAny(value, " \t\n")):
		return MaskURLs(value)
	}
	return Mask
}

// Redact returns the value of an attribute of n (or its text, if attr is "") with a mask in place
// of whatever may be secret. Of a QEMU argument it can tell nothing; package report does.
func Redact(n *syntax.Node, attr, value string) string {
	_, local := syntax.SplitTag(n.Tag())
	isValue := attr == "" || attr == "value"
	switch rule := libvirt.RuleOf(n); {
	case value == "":
		return ""
	case inSecretPlace(n, local, attr):
		return Mask
	case attr == "name" && local == "env" && strings.Contains(value, "="):
		name, rest, _ := strings.Cut(value, "=")
		return name + "=" + FreeForm(name, rest, false)
	case attr == "name" && local == "host" && strings.Contains(value, "@"):
		return strings.TrimPrefix(MaskURLs("://"+value), "://")
	case isValue && (local == "env" || local == "initenv"):
		return FreeForm(n.Get("name"), value, libvirt.MatchesAny(harmlessNames["env"], n.Get("name")))
	case isValue && slices.Contains([]string{"arg", "initarg", "property"}, local), local == "arg",
		local == "env" && attr != "name":
		return FreeForm(n.Get("name"), value, false)
	case isValue && local == "option" && libvirt.KindOf(n) == network.Kind:
		return dnsmasqOption(value)
	case isValue && (local == "cmdline" || local == "bootloader_args") && !rule.Opaque:
		return KernelArgs(value)
	case rule.Opaque || rule.Term == nil && n.Name().Space != "" && !libvirt.MeantForQEMU(n.Name()):
		return redactMetadata(n, local, attr, value)
	}
	if head, query, ok := strings.Cut(value, "?"); ok && local == "source" && attr == "name" && query != "" {
		return maskText(head) + "?" + Mask
	}
	return maskText(value)
}

func inSecretPlace(n *syntax.Node, local, attr string) bool {
	// Other documents, such as the <sysinfo> of a host, hold parts of a domain.
	if s := libvirt.ValueOf(n, attr); domain.Kind.IsSecret(s) {
		return true
	}
	if attr != "" && attr != "value" {
		// An unknown attribute of a display may be a misspelt passwd. dk:expires is none.
		misspelt := local == "graphics" && attr != "expires" &&
			libvirt.RuleOf(n).Term != nil && libvirt.RuleOf(n).Content().Attr(attr) == nil
		return misspelt || attr == "query" || attr != "passwdValidTo" && attr != "key" && IsName(attr)
	}
	for x := n; x.Parent() != nil; x = x.Parent() {
		if _, name := syntax.SplitTag(x.Tag()); !x.Parent().Is("lease") && IsName(name) {
			return true
		}
	}
	return IsName(n.Get("name")) || IsName(n.Get("key"))
}

func redactMetadata(n *syntax.Node, local, attr, value string) string {
	if attr != "" {
		local = attr
	}
	own, wellKnown := harmlessMetadata[n.Name().Space]
	return FreeForm(local, value, wellKnown && libvirt.MatchesAny(own, local) ||
		len(value) <= 24 && libvirt.MatchesAny(harmlessNames["metadata"], local))
}

// KernelArgs masks a kernel's command line word by word.
func KernelArgs(line string) string {
	words := strings.Split(line, " ")
	for i, word := range words {
		name, value, assigned := strings.Cut(word, "=")
		switch {
		case strings.ContainsAny(word, `"'`):
			// A quoted value begins, and may hold spaces, so the rest of the line is masked.
			return strings.Join(append(words[:i], Mask), " ")
		case assigned && IsKey(name, value):
			words[i] = name + "=" + FreeForm(name, value, libvirt.MatchesAny(harmlessNames["kernel"], name))
		case !libvirt.MatchesAny("ro|rw|quiet|splash|single|debug|rhgb|nomodeset|noapic|nosmt|--|---", word):
			words[i] = FreeForm("", word, false)
		}
	}
	return strings.Join(words, " ")
}

// dnsmasqOption masks a line of dnsmasq's configuration field by field. Any option may show addresses and tags.
func dnsmasqOption(line string) string {
	name, value, assigned := strings.Cut(line, "=")
	if !IsWord(name) {
		return Mask
	} else if !assigned {
		return line
	}
	fields := strings.Split(value, ",")
	for i, field := range fields {
		_, notAddress := netip.ParseAddr(strings.Trim(field, "[]"))
		fields[i] = FreeForm(name, field, notAddress == nil || libvirt.MatchesAny(harmlessNames["dnsmasq"], name) ||
			libvirt.MatchesAny("option:*|option6:*|tag:*|set:*", field))
		if fields[i] == Mask { // A secret may hold a comma.
			return name + "=" + strings.Join(fields[:i+1], ",")
		}
	}
	return name + "=" + strings.Join(fields, ",")
}

var word = pattern(`^[A-Za-z][\w.-]{0,63}$`)

// IsWord reports whether text has the shape of a key.
func IsWord(text string) bool { return word().MatchString(text) }

// IsKey reports whether key=value is that, and not base64 with its padding.
func IsKey(key, value string) bool {
	return IsWord(key) && (strings.Trim(value, "=") != "" || len(key) < 12 && key == strings.ToLower(key))
}

func maskText(value string) string {
	if !strings.ContainsAny(value, ":=") && !strings.Contains(value, "-----") {
		return value
	}
	value = MaskURLs(value)
	if match := secretInText().FindStringIndex(value); match != nil && match[1] < len(value) {
		return value[:match[1]] + Mask
	}
	return value
}

// MaskURLs masks the user and the query of each URL in text.
func MaskURLs(text string) string {
	return anyURL().ReplaceAllStringFunc(text, func(url string) string {
		scheme, user, place, query := splitURL(url)
		if user != "" {
			place = Mask + "@" + place
		}
		if len(query) > 1 {
			query = query[:1] + Mask
		}
		return scheme + place + query
	})
}

// splitURL takes all for the user if it is unclear whether an @ is in the query, or a ? in the password.
func splitURL(url string) (scheme, user, place, query string) {
	scheme, place, found := strings.Cut(url, "://")
	if !found {
		return "", "", url, ""
	}
	at, mark := strings.LastIndexByte(place, '@'), strings.IndexAny(place+"?", "?#")
	if at > mark {
		return scheme + "://", place, "", ""
	}
	return scheme + "://", place[:max(0, at)], place[at+1 : mark], place[mark:]
}
