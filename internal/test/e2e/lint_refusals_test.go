//go:build linux

package e2e

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
)

func stopsDefine(f lint.Finding) bool {
	return f.Severity == lint.Error && slices.Contains([]string{"refused-setting", "missing-setting", "invalid-value"}, f.Rule)
}

func lintErrors(t *testing.T, libvirt *libvirttest.Driver, xml []byte) []lint.Finding {
	t.Helper()
	findings, err := lint.Options{Libvirt: libvirt.Version}.Check(Parse(t, xml))
	Must(t, err)
	return slices.DeleteFunc(findings, func(f lint.Finding) bool { return f.Severity != lint.Error })
}

var (
	forQEMU = regexp.MustCompile(`<domain[^>]*type=.qemu`)
	// These refusals come from what this host has, which no reader of the XML can know.
	ofThisHost = regexp.MustCompile(`(?i)not support|n't support|QEMU binary|this QEMU|emulator|not available|Unable to find|qemu.conf|only supported for KVM`)
)

func TestLintFindsWhatStopsADefineInTheCorpus(t *testing.T) {
	t.Parallel()
	corpus, libvirt := Corpus(t), libvirttest.Start(t)
	refused, found := 0, 0
	for _, file := range corpus {
		xml := emulated(file.Data)
		if _, err := libvirt.Dump(t, xml); err != nil && forQEMU.Match(xml) && !ofThisHost.MatchString(err.Error()) {
			refused++
			findings, _ := lint.Options{Libvirt: libvirt.Version}.Check(Parse(t, xml))
			if slices.ContainsFunc(findings, func(f lint.Finding) bool { return f.Severity == lint.Error || f.Rule == "newer-than-libvirt" }) {
				found++
			} else {
				t.Logf("lint misses %s: %s", file.Name, strings.ReplaceAll(err.Error(), "\n", " "))
			}
		}
	}
	t.Logf("FIGURE libvirt %s refuses %d corpus domains for their XML, and lint has an error, or a name that is too new, for %d", libvirt.Version, refused, found)
	if found < refused/3 {
		t.Errorf("lint has an error for only %d of %d refused domains", found, refused)
	}
}

// damages yields a domain with one element or value left out, or one value garbled. The name is equal for damages of one kind.
func damages(t *testing.T, xml []byte) iter.Seq2[string, func() []byte] {
	original := tree(t, xml)
	return func(yield func(string, func() []byte) bool) {
		for i, e := range original.FindElements("//*") {
			name := e.GetPath()
			// libvirt 9.0 corrupts its heap on some damaged NUMA distances.
			if strings.Contains(name, "metadata/") || strings.Contains(name, "mirror") || strings.Contains(name, "distances/") || e.NamespaceURI() != "" {
				continue
			}
			for above := e; above.Parent() != nil; above = above.Parent() {
				for _, selector := range []string{"type", "mode", "model", "protocol"} {
					name += above.SelectAttrValue(selector, "")
				}
			}
			try := func(what string, damage func(*etree.Element)) {
				yield(name+" "+what, func() []byte {
					damaged := original.Copy()
					damage(damaged.FindElements("//*")[i])
					out, err := damaged.WriteToBytes()
					Must(t, err)
					return out
				})
			}
			if i > 0 {
				try("removed", func(e *etree.Element) { e.Parent().RemoveChild(e) })
			}
			if strings.TrimSpace(e.Text()) != "" {
				try("emptied", func(e *etree.Element) { e.SetText("") })
				try("garbled", func(e *etree.Element) { e.SetText("1x y") })
			}
			for _, a := range e.Attr {
				if a.Space == "" && a.Key != "unit" {
					try("without "+a.Key, func(e *etree.Element) { e.RemoveAttr(a.Key) })
					try("with a garbled "+a.Key, func(e *etree.Element) { e.CreateAttr(a.Key, "1x y") })
				}
			}
		}
	}
}

func TestLintKnowsWhatLibvirtNeedsAndCanRead(t *testing.T) {
	t.Parallel()
	dumps, libvirt := installedDumps(t), libvirttest.Start(t)
	seen, refused, found := map[string]bool{}, 0, 0
	for _, j := range dumps {
		if !forQEMU.Match(j.Input) || len(lintErrors(t, libvirt, j.Input)) > 0 {
			continue
		}
		for name, damage := range damages(t, j.Input) {
			if seen[name] {
				continue
			}
			seen[name] = true
			xml := damage()
			findings, err := lint.Options{Libvirt: libvirt.Version}.Check(Parse(t, xml))
			Must(t, err)
			if _, err := libvirt.Dump(t, xml); err != nil {
				refused++
				found += btoi(slices.ContainsFunc(findings, func(f lint.Finding) bool { return f.Severity == lint.Error || f.Rule == "unknown-value" }))
			} else if i := slices.IndexFunc(findings, stopsDefine); i >= 0 {
				t.Errorf("libvirt defines %s with %s: %v", j.Name, name, findings[i])
			}
		}
	}
	t.Logf("FIGURE libvirt %s refuses %d of %d damaged domains, and lint names the fault in %d", libvirt.Version, refused, len(seen), found)
	if found < refused*8/10 {
		t.Errorf("lint names the fault in only %d of %d refused domains", found, refused)
	}
}
