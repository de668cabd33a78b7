//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/libvirttest"
	"github.com/domkeep/domkeep/internal/mistakes"
)

func outcome(t *testing.T, libvirt *libvirttest.Driver, domain string) (mistakes.Outcome, error) {
	t.Helper()
	dump, err := libvirt.Dump(t, []byte(domain))
	if err != nil {
		return mistakes.Refused, err
	}
	if strings.Contains(domain, mistakes.Marker) && !strings.Contains(string(dump), mistakes.Marker) {
		return mistakes.Drops, nil
	}
	name, err := libvirt.Create(t, []byte(domain), "--paused")
	if err != nil {
		return mistakes.Fails, err
	}
	libvirt.Destroy(name)
	return mistakes.Keeps, nil
}

func TestLibvirtConfirmsTheLintRules(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	confirmed := map[string]bool{}
	for _, m := range mistakes.All(libvirt.Write(t, "file", []byte("x"))) {
		if m.Outcome == mistakes.Unrun {
			continue
		}
		if got, err := outcome(t, libvirt, m.Domain); got != m.Outcome {
			t.Errorf("%s: the domain %s, but should be one that %s: %.300v\n%.600s", m.Rule, got, m.Outcome, err, m.Domain)
		}
		if m.Fixed != "" && !confirmed[m.Fixed] {
			confirmed[m.Fixed] = true
			if got, err := outcome(t, libvirt, m.Fixed); got != mistakes.Keeps {
				t.Errorf("%s: once fixed, the domain %s: %v", m.Rule, got, err)
			}
		}
	}
}
