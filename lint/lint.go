// Package lint finds what libvirt would silently drop from a domain, a network or a storage pool, or refuse,
// and what QEMU would refuse at start. It looks at the XML alone, and opens no file that
// the domain names. docs/lint.md lists the rules.
package lint

import (
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/libvirt/kinds"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Severity says how sure the harm is.
type Severity string

const (
	// Error means that libvirt refuses or ignores the content, or the domain does not start.
	Error Severity = "error"
	// Warning means that the domain starts, but likely not as its author meant.
	Warning Severity = "warning"
	// Hint means that the domain works and could be more robust, or that it has a
	// name which only a newer libvirt can know.
	Hint Severity = "hint"
)

// Finding is one mistake. Rule names are stable; the wording is not. It holds no secret.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Line     int      `json:"line"`
	Path     string   `json:"path"`    // XPath of the element
	Message  string   `json:"message"` // the cause
	Remedy   string   `json:"remedy"`
	Fixable  bool     `json:"fixable"` // by Fix
	// Meant is set for a name that is plainly a mistake: it is the name that was meant, or the same
	// name if its place is wrong.
	Meant string `json:"meant,omitempty"`
}

// String returns the finding as one line that is safe to show in a terminal.
func (f Finding) String() string {
	return syntax.Printable(fmt.Sprintf("line %d: %s: %s; %s [%s]", f.Line, f.Severity, f.Message, f.Remedy, f.Rule))
}

// Check returns the findings in a domain, a network or a pool, or in each domain inside a document, by line.
// After 16 MiB of text, one more finding counts the rest.
func Check(d *domainxml.Document) []Finding { return check(d, 0) }

// Options say which libvirt gets the domain.
type Options struct {
	// Libvirt is a version from "9.0" to "12.8". What it does not have yet is then a
	// finding. Without it, every name that one of these versions knows will do.
	Libvirt string
}

// Check is the function [Check] for that libvirt. It fails only on a version that domkeep does not know.
func (o Options) Check(d *domainxml.Document) ([]Finding, error) {
	version, err := libvirt.ParseVersion(o.Libvirt)
	if err != nil {
		return nil, fmt.Errorf("lint: %w", err)
	}
	return check(d, version), nil
}

func check(d *domainxml.Document, v libvirt.Version) []Finding {
	var places locate.Locator
	var findings []Finding
	for _, root := range kinds.In(tree.Root(d)) {
		problems := inspect(root, v)
		withhold(root, problems)
		size := 0
		for i, p := range problems {
			if size > report.Room {
				findings = append(findings, countRest(root, problems[i:]).finding(&places))
				break
			}
			f := p.finding(&places)
			findings, size = append(findings, f), size+len(f.Path)+len(f.Message)+len(f.Remedy)
		}
	}
	return byLine(findings)
}

// countRest counts the problems that do not fit in a report. It is as severe as the worst of them.
func countRest(root *syntax.Node, problems []problem) problem {
	worst := slices.MinFunc(problems, func(a, b problem) int {
		order := []Severity{Error, Warning, Hint}
		return slices.Index(order, a.severity) - slices.Index(order, b.severity)
	})
	return problem{rule: worst.rule, node: root, severity: worst.severity,
		message: fmt.Sprintf("%d more findings do not fit in the report",
			len(problems)), remedy: "mend the others, and run lint again"}
}

func byLine(findings []Finding) []Finding {
	slices.SortStableFunc(findings, func(a, b Finding) int { return a.Line - b.Line })
	return findings
}

// problem is a finding while it still has its element.
type problem struct {
	rule            string
	node            *syntax.Node
	message, remedy string
	fix             func() error // nil unless there is a single reading
	attr            string       // of node, if the finding is about one
	meant           string
	severity        Severity
}

func (p problem) finding(places *locate.Locator) Finding {
	return Finding{
		Rule: p.rule, Severity: p.severity, Fixable: p.fix != nil, Meant: p.meant,
		Line: places.Line(p.node) + p.node.LinesBefore(p.attr), Path: places.Path(p.node),
		Message: syntax.Printable(p.message), Remedy: syntax.Printable(p.remedy),
	}
}

type inspector struct {
	root     *syntax.Node
	version  libvirt.Version
	libvirt  *libvirt.Reader
	problems []problem
	taken    map[[2]string]bool // values that must be unique, with their element's name
	aliases  map[string]bool    // see hasAlias
}

func inspect(root *syntax.Node, v libvirt.Version) []problem {
	in := inspector{root: root, version: v, libvirt: libvirt.ReaderOf(root, v), taken: map[[2]string]bool{}}
	if size := domain.DumpSize(root); size > domain.RPCLimit {
		in.report("too-large", in.root,
			fmt.Sprintf("the domain or its dump has about %d KiB, and libvirt's RPC carries 4 MiB", size>>10),
			"move inline payloads into files", nil)
	}
	for _, fault := range policy.Faults(root) {
		in.reportAttr("invalid-policy", fault.Node, fault.Attr, fault.Cause, fault.Remedy)
	}
	in.document()
	if in.isDomain() {
		in.addresses()
		in.commandLine()
	} else {
		in.dhcpHosts()
		in.dnsmasqOptions()
	}
	return in.problems
}

func (in *inspector) isDomain() bool { return libvirt.KindOf(in.root) == domain.Kind }

func (in *inspector) report(rule string, n *syntax.Node, message, remedy string, fix func() error) {
	in.problems = append(in.problems,
		problem{rule: rule, severity: rules[rule], node: n, message: message, remedy: remedy, fix: fix})
}

func (in *inspector) reportAttr(rule string, n *syntax.Node, attr, message, remedy string) {
	in.problems = append(in.problems,
		problem{rule: rule, severity: rules[rule], node: n, attr: attr, message: message, remedy: remedy})
}

// reportSlip reports a name of n, or of its attribute, for which another was plainly meant.
func (in *inspector) reportSlip(rule string, n *syntax.Node, attr, meant, message, remedy string) {
	in.reportAttr(rule, n, attr, message, remedy)
	in.problems[len(in.problems)-1].meant = meant
}

// reportSoftly reports, one severity lower, what may be right on another version.
func (in *inspector) reportSoftly(rule string, n *syntax.Node, attr, message, remedy string) {
	softer := map[Severity]Severity{Error: Warning, Warning: Hint}[rules[rule]]
	in.problems = append(in.problems,
		problem{rule: rule, severity: softer, node: n, attr: attr, message: message, remedy: remedy})
}

// rules gives each rule's severity.
var rules = map[string]Severity{
	"unbound-prefix":               Error,
	"wrong-namespace":              Error,
	"missing-prefix":               Error,
	"misplaced-block":              Error,
	"other-driver-namespace":       Error,
	"unknown-qemu-element":         Error,
	"invalid-qemu-value":           Error,
	"unknown-qemu-attribute":       Warning,
	"unknown-element":              Warning,
	"mangled-declaration":          Warning,
	"duplicate-deprecation":        Warning,
	"override-unknown-alias":       Warning,
	"metadata-without-namespace":   Warning,
	"metadata-duplicate-namespace": Warning,
	"duplicate-metadata":           Warning,
	"block-in-metadata":            Warning,
	"several-blocks":               Hint,
	"too-large":                    Error,
	"invalid-policy":               Error,
	"conflict-marker":              Error,
	"shared-resource":              Error,

	"unknown-attribute":  Warning,
	"unknown-value":      Error,
	"newer-than-libvirt": Warning,
	"duplicate-element":  Warning,
	"discarded-setting":  Warning,
	"refused-setting":    Error,
	"missing-setting":    Error,
	"invalid-value":      Error,
	"dhcp-address":       Warning,

	"device-slot-taken":   Error,
	"device-bus-missing":  Error,
	"option-removed":      Error,
	"option-duplicate":    Error,
	"backend-in-use":      Error,
	"no-effect":           Warning,
	"option-with-value":   Error,
	"missing-value":       Error,
	"empty-argument":      Error,
	"argument-too-long":   Error,
	"set-device-obsolete": Error,
	"stray-argument":      Warning,
	"line-end-in-value":   Hint,

	"fwcfg-invalid":       Error,
	"fwcfg-duplicate":     Error,
	"fwcfg-too-many":      Error,
	"fwcfg-no-device":     Error,
	"fwcfg-sysinfo":       Error,
	"fwcfg-file-ignored":  Warning,
	"fwcfg-relative-path": Warning,
	"fwcfg-needs-acpi":    Warning,
	"fwcfg-reserved-name": Hint,
	"fwcfg-unlabelled":    Hint,
	"ignition-name":       Warning,
	"ignition-conflict":   Warning,
	"ignition-no-version": Warning,
	"ignition-not-json":   Warning,
}
