package lint_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
)

// typos returns the ways in which people mistype a name.
func typos(name string) []string {
	middle := len(name) / 2
	return slices.DeleteFunc([]string{
		name[:middle-1] + name[middle:middle+1] + name[middle-1:middle] + name[middle+1:],
		name[:middle] + name[middle+1:],
		name[:middle] + name[middle-1:],
		name[:middle] + strings.ToUpper(name[middle:middle+1]) + name[middle+1:],
		name + "s",
		strings.NewReplacer("_", "-", "-", "_").Replace(name),
	}, func(typo string) bool { return typo == name })
}

var (
	elementName = regexp.MustCompile(`<([\w-]+)[ />]`)
	metadata    = regexp.MustCompile(`(?s)<metadata>.*</metadata>|<\?xml.*?\?>| xmlns(:\w+)?=.[^'"]*.|<commandline.*</commandline>| sync="localtime"`)
)

func TestEveryTypoInANameIsFoundWithWhatWasMeant(t *testing.T) {
	tried, named, seen := 0, 0, map[string]bool{}
	try := func(file File, xml string, at int, name, typo, want string) {
		line := 1 + strings.Count(xml[:at], "\n")
		for _, f := range lint.Check(Parse(t, xml)) {
			if f.Line == line && f.Severity != lint.Hint && strings.Contains(f.Message, typo) {
				tried, named = tried+1, named+strings.Count(strings.SplitAfter(f.Remedy, "?")[0], want)
				return
			}
		}
		t.Errorf("%s: %s for %s on line %d is not found", file.Name, typo, name, line)
	}
	for _, file := range People(t) {
		xml := metadata.ReplaceAllString(string(file.Data), "")
		if len(lint.Check(Parse(t, xml))) > 0 {
			continue // lint does not look into what libvirt drops whole
		}
		for _, m := range elementName.FindAllStringSubmatchIndex(xml, -1)[1:] {
			name, tagEnd := xml[m[2]:m[3]], m[0]+strings.IndexByte(xml[m[0]:], '>')
			for _, typo := range typos(name) {
				rest := xml[m[3]:]
				if xml[tagEnd-1] != '/' {
					rest = strings.Replace(rest, "</"+name+">", "</"+typo+">", 1)
				}
				inner, _, _ := strings.Cut(xml[m[3]:], "</"+name+">")
				nested := xml[tagEnd-1] != '/' && regexp.MustCompile("<"+name+"[ >][^/]*>").MatchString(inner)
				if otherName := typo == "vcpus" || typo == "iothreads"; !seen[typo] && !nested && !otherName {
					seen[typo] = true
					try(file, xml[:m[2]]+typo+rest, m[2], name, typo, "mean <"+name+">?")
				}
			}
			for _, a := range regexp.MustCompile(` ([\w-]+)=['"]`).FindAllStringSubmatchIndex(xml[m[0]:tagEnd], -1) {
				from, to := m[0]+a[2], m[0]+a[3]
				for _, typo := range typos(xml[from:to]) {
					if !seen[name+"@"+typo] {
						seen[name+"@"+typo] = true
						try(file, xml[:from]+typo+xml[to:], from, xml[from:to], typo, "mean "+xml[from:to]+"?")
					}
				}
			}
		}
	}
	t.Logf("FIGURE lint found %d typos, and named what was meant for %d", tried, named)
	if tried < 1000 || named < tried*98/100 {
		t.Error("too few")
	}
}

func TestRemediesForUnknownNames(t *testing.T) {
	for content, want := range map[string]string{
		"<boot dev='hd'/>":                                     "warning: libvirt drops <boot>, which it does not know inside <domain>; did you mean <bootloader>? If not, move it into /domain/os",
		"<quantum/>":                                           "hint: <quantum> resembles nothing that libvirt reads inside <domain>; if it is from a libvirt newer",
		"<clock\n  offset='utc'\n  sync='a'/>":                 "line 3: hint: the attribute sync resembles nothing",
		Devices("<disk readonly='yes'/>"):                      "write it as the element <readonly>",
		Devices("<disk cache='none'/>"):                        "move it to /domain/devices/disk/driver",
		Devices("<disk><driver><io>a</io></driver></disk>"):    "write it as the attribute io of <driver>",
		Devices("<disk><driver cache='fast'/></disk>"):         `warning: cache="fast" of <driver> resembles no value that libvirt knows; use default, none, `,
		Devices("<graphics type='vnc' autoport='true'/>"):      "error: libvirt does not know autoport=\"true\" of <graphics>, and refuses or ignores it; use yes or no",
		"<qemu:commandline><qemu:args/></qemu:commandline>":    "did you mean <qemu:arg>?",
		"<metadata><a xmlns='urn:a' b='c'><d/></a></metadata>": "[]",
	} {
		Contains(t, fmt.Sprint(lint.Check(Parse(t, Domain(content)))), want)
	}
	_, err := lint.Options{Libvirt: "7.0"}.Check(Parse(t, Domain()))
	Fails(t, err, "9.0, 11.3, 12.8")
}
