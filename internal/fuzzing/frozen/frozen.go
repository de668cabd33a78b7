// Package frozen holds the generator behind fuzz.Domain. Users' fuzz corpora are its input, so the same
// entropy must give the same bytes in every release. It therefore asks no table of libvirt or QEMU.
package frozen

import (
	"fmt"
	"strings"

	"github.com/domkeep/domkeep/internal/fuzzing/respell"
)

// Domain is fuzz.Domain.
func Domain(entropy []byte) []byte {
	const maxSteps = 120 // More steps could exceed the limits of PCI.
	g := generator{entropy: entropy, parts: map[string][]string{}, used: map[string]int{}}
	g.machine = machines[g.below(len(machines))]
	style := respell.Style(g.below(256) | g.below(256)<<8)
	for step := 0; len(g.entropy) > 0 && step < maxSteps; step++ {
		steps[g.below(len(steps))](&g)
	}
	return respell.Text(g.assemble(), style)
}

type machine struct {
	arch, name string
	express    bool
}

var machines = []machine{{"x86_64", "q35", true}, {"aarch64", "virt", true}, {"x86_64", "pc", false},
	{"s390x", "s390-ccw-virtio", false}, {"x86_64", "q35", true}}

type generator struct {
	entropy []byte
	machine machine
	parts   map[string][]string // XML by the place where it goes
	used    map[string]int
}

// below returns a number less than n; 0 once the entropy is spent.
func (g *generator) below(n int) int {
	if len(g.entropy) == 0 {
		return 0
	}
	choice := int(g.entropy[0]) % n
	g.entropy = g.entropy[1:]
	return choice
}

func (g *generator) pick(options ...string) string { return options[g.below(len(options))] }

// next counts the uses of something, from 0.
func (g *generator) next(what string) int {
	g.used[what]++
	return g.used[what] - 1
}

func (g *generator) first(what string) bool { return g.next(what) == 0 }

func (g *generator) add(place, xml string) { g.parts[place] = append(g.parts[place], xml) }

// once adds one of the options, unless what was added before.
func (g *generator) once(what, place string, options ...string) {
	if g.first(what) {
		g.add(place, g.pick(options...))
	}
}

// text returns what users put in values, and escapers get wrong.
func (g *generator) text() string {
	return g.pick("worker", "a,b", "x=1 y=2", `say "hi"`, "it's",
		"a&b<c>", "Zoë", "ノード", " padded ", ",,", "😀", "]]>")
}

var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "'", "&apos;", "\n", "&#10;").Replace

func (g *generator) assemble() string {
	all := func(place string) string { return strings.Join(g.parts[place], "") }
	wrap := func(open, content string) string {
		if content == "" {
			return ""
		}
		name, _, _ := strings.Cut(open, " ")
		return "<" + open + ">" + content + "</" + name + ">"
	}
	if g.first("memory") {
		g.add("memory", "<memory unit='MiB'>512</memory>")
	}
	acpi := ""
	if g.machine.arch == "x86_64" {
		acpi = "<acpi/>"
	}
	head := "<name>node</name>" + all("head") + wrap("metadata", all("metadata")) +
		all("memory") + wrap("sysinfo type='fwcfg'", all("fwcfg")) +
		fmt.Sprintf("<os><type arch='%s' machine='%s'>hvm</type>%s</os>", g.machine.arch, g.machine.name, all("os")) +
		wrap("features", acpi) + all("settings")
	devices := wrap("devices", all("devices"))
	qemu := wrap("qemu:commandline", all("args")+all("env")) + wrap("qemu:capabilities", all("add")+all("del")) +
		wrap("qemu:override", all("override")) + all("deprecation")
	if g.used["early"] > 0 {
		devices, qemu = qemu, devices
	}
	return "<domain type='qemu'>" + head + devices + qemu + "</domain>"
}

// doubleCommas writes text as a value in a QEMU option.
func doubleCommas(text string) string { return strings.ReplaceAll(text, ",", ",,") }

// nextDisk returns the next of vda, vdb, ..., vdz, vdaa for the prefix vd.
func (g *generator) nextDisk(prefix string) string {
	letters := ""
	for index := g.next(prefix); index >= 0; index = index/26 - 1 {
		letters = string(rune('a'+index%26)) + letters
	}
	return prefix + letters
}
