//go:build linux

package e2e

import (
	"testing"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/reconcile"
)

func libvirtOfTheCases(t *testing.T) *libvirttest.Driver {
	t.Helper()
	libvirt := libvirttest.Start(t)
	if !libvirt.Since("11.3") {
		t.Skip("the cases are dumps of libvirt 11.3")
	}
	return libvirt
}

func TestLintRefusesTheCasesThatLibvirtDoes(t *testing.T) {
	t.Parallel()
	libvirt := libvirtOfTheCases(t)
	for _, name := range []string{"nvram-without-loader/before", "nvram-without-loader/loader",
		"pci-address-used-twice/before", "sata-disk-and-cdrom-collide/before"} {
		xml := Case(t, name).Bytes()
		if _, err := libvirt.Dump(t, xml); err == nil {
			t.Errorf("%s: libvirt takes it", name)
		}
		if len(lintErrors(t, libvirt, xml)) == 0 {
			t.Errorf("%s: lint has no error", name)
		}
	}
}

func TestNVRAMTextBesideASourceIsDropped(t *testing.T) {
	desired := Case(t, "nvram-text-and-source/desired")
	findings := lint.Check(desired)
	if len(findings) != 1 || findings[0].Rule != "discarded-setting" {
		t.Errorf("want one discarded setting, got %v", findings)
	}
	Same(t, driftOf(t, Case(t, "nvram-text-and-source/live"), desired, reconcile.Options{}).String(), "")
}

func TestPruningTheCasesEndsAsAFreshDefineDoes(t *testing.T) {
	t.Parallel()
	libvirt := libvirtOfTheCases(t)
	for _, name := range []string{"prune-keeps-silent-audio", "prune-keeps-arm-balloon"} {
		live, desired := Case(t, name+"/live"), Case(t, name+"/desired")
		_, err := reconcile.Apply(live, desired, reconcile.Options{Prune: true, Libvirt: libvirt.Version})
		Must(t, err)
		pruned, err := libvirt.Dump(t, emulated(live.Bytes()))
		Must(t, err)
		fresh, err := libvirt.Dump(t, emulated(desired.Bytes()))
		Must(t, err)
		if lines := differences(settings(t, pruned, desired.Bytes()), settings(t, fresh, desired.Bytes())); lines != nil {
			t.Errorf("%s: %q", name, lines)
		}
	}
}

func TestASavedVMRestoresWithTheDumpOfItsMinimizedFile(t *testing.T) {
	t.Parallel()
	libvirt := libvirtOfTheCases(t)
	live, err := libvirt.Dump(t, emulated(Case(t, "minimize-reorders-controllers/live").Bytes()))
	Must(t, err)
	short := Parse(t, live)
	_, err = reconcile.Minimize(short)
	Must(t, err)
	again, err := libvirt.Dump(t, short.Bytes())
	Must(t, err)
	name, err := libvirt.Create(t, live, "--paused")
	Must(t, err)
	_, err = libvirt.Run("save " + name + " image")
	Must(t, err)
	_, err = libvirt.Run("save-image-define image " + libvirt.Write(t, "again.xml", again))
	Must(t, err)
}
