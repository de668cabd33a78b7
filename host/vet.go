package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/lint"
)

// ErrBadDomain says that a desired domain has a lint error, or a name that is plainly misspelt or misplaced.
var ErrBadDomain = errors.New("the domain has mistakes")

// These are the rules of lint for what libvirt drops without a word. The first kind is content for QEMU.
var (
	ignoredBlocks = []string{"unbound-prefix", "wrong-namespace", "missing-prefix",
		"misplaced-block", "other-driver-namespace", "unknown-qemu-element"}
	droppedParts = []string{
		"unknown-element", "unknown-attribute", "unknown-qemu-attribute", "newer-than-libvirt", "duplicate-element", "discarded-setting",
		"duplicate-deprecation", "metadata-without-namespace", "metadata-duplicate-namespace", "duplicate-metadata",
	}
	// These errors may come only from what a desired domain leaves to the VM, such as its machine type or its I/O threads.
	contextual = []string{"refused-setting", "missing-setting", "device-slot-taken", "device-bus-missing",
		"fwcfg-no-device"}
)

func (c *Conn) lint(d *domainxml.Document) []lint.Finding {
	// The version is one that lint knows, so Check cannot fail.
	findings, _ := lint.Options{Libvirt: c.LibvirtVersion()}.Check(d)
	return findings
}

func isDiscard(f lint.Finding) bool {
	return slices.Contains(ignoredBlocks, f.Rule) || slices.Contains(droppedParts, f.Rule)
}

func only(findings []lint.Finding, test func(lint.Finding) bool) []lint.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f lint.Finding) bool { return !test(f) })
}

// beyond returns the findings that the known ones do not have as well.
func beyond(findings, known []lint.Finding) []lint.Finding {
	count := map[[2]string]int{}
	for _, f := range known {
		count[[2]string{f.Rule, f.Message}]++
	}
	return only(findings, func(f lint.Finding) bool {
		key := [2]string{f.Rule, f.Message}
		count[key]--
		return count[key] < 0
	})
}

// needSound refuses a desired domain by its findings. live is the VM's definition or nil, and
// result what the plan makes of it.
func (c *Conn) needSound(findings []lint.Finding, live, result *domainxml.Document) error {
	mistakes := only(findings, func(f lint.Finding) bool { return f.Severity == lint.Error || f.Meant != "" })
	if len(mistakes) > 0 && live != nil {
		// A name that libvirt has dumped is no mistake, though it be newer than domkeep.
		mistakes = beyond(mistakes, only(c.lint(live),
			func(f lint.Finding) bool { return strings.HasPrefix(f.Rule, "unknown-") }))
		inResult := c.lint(result)
		mistakes = only(mistakes, func(f lint.Finding) bool {
			return !slices.Contains(contextual, f.Rule) ||
				slices.ContainsFunc(inResult, func(g lint.Finding) bool { return g.Rule == f.Rule })
		})
	}
	if len(only(mistakes, isDiscard)) > 0 {
		return refusal(fmt.Errorf("%w, and %w", ErrBadDomain, ErrNotKept), mistakes)
	}
	return refusal(ErrBadDomain, mistakes)
}

// refusal returns an error that lists findings, or nil if there are none.
func refusal(cause error, findings []lint.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	var lines strings.Builder
	for _, f := range findings[:min(len(findings), 20)] {
		lines.WriteString("\n" + f.String())
	}
	return fmt.Errorf("%w, so nothing was defined:%s", cause, lines.String())
}
