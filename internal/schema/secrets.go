package schema

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/domkeep/domkeep/internal/syntax"
)

const secretWords = `passw|passphrase|secret|token|credential|(?:private|api|access)[-_]?key|user[-_]?data|ignition`

// The patterns are compiled on first use, so that importing the library costs nothing.
var (
	secretName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + secretWords + `|(?:^|_)(?:key|pass|pw)$`) })
	// A secret runs to the end of the value: in a malformed option nobody knows where it stops.
	secretInText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:` + secretWords + `)[\w.-]*"?(?:=|\s*:\s*["{])|://[^/@:\s]*:(?:[^/@\s]*@)`)
	})
	secretInArg = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:^|[,{\s])\s*"?(?:string|data|cookie)"?\s*[=:]`)
	})
)

// Digest stands for a secret in a report.
func Digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return fmt.Sprintf("[%d bytes, sha256:%x]", len(secret), sum[:4])
}

// Redact returns the value of an attribute of n (or its text, if attr is "")
// with a digest in place of any password or inline payload.
func Redact(n *syntax.Node, attr, value string) string {
	_, local := syntax.SplitTag(n.Tag())
	switch {
	case value == "":
		return ""
	case whollySecret(n, local, attr):
		return Digest(value)
	case local == "arg" || local == "initarg":
		return RedactArg(value)
	}
	return redactFrom(value, secretStart(value))
}

func whollySecret(n *syntax.Node, local, attr string) bool {
	switch attr {
	case "passwdValidTo", "name":
		return false
	case "", "value":
		parent := n.Parent()
		return local == "cookie" || local == "session" || local == "dhCert" ||
			local == "entry" && (parent.Tag() == "sysinfo" || parent.Tag() == "oemStrings") ||
			underSecretName(n) || secretName().MatchString(n.Get("name")) || secretName().MatchString(n.Get("key"))
	case "key":
		return false
	}
	return secretName().MatchString(attr)
}

func underSecretName(n *syntax.Node) bool {
	for ; n.Parent() != nil; n = n.Parent() {
		if _, local := syntax.SplitTag(n.Tag()); local != "key" && secretName().MatchString(local) {
			return true
		}
	}
	return false
}

// RedactArg is Redact for an argument of QEMU.
func RedactArg(arg string) string {
	start := secretStart(arg)
	if match := secretInArg().FindStringIndex(arg); match != nil {
		start = min(start, match[1])
	}
	if at := strings.Index(arg, "value="); at >= 0 && strings.Contains(arg, "type=11") { // SMBIOS OEM strings
		start = min(start, at+len("value="))
	}
	return redactFrom(arg, start)
}

func secretStart(value string) int {
	match := secretInText().FindStringIndex(value)
	switch {
	case match == nil:
		return len(value)
	case value[match[0]] == ':':
		return match[0] + len("://")
	}
	return match[1]
}

func redactFrom(value string, start int) string {
	if start >= len(value) {
		return value
	}
	return value[:start] + Digest(value[start:])
}

// HiddenInDumps reports whether libvirt dumps an attribute of n only with --security-info.
func HiddenInDumps(n *syntax.Node, attr string) bool { return n.Is("graphics") && attr == "passwd" }
