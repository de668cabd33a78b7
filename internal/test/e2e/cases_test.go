//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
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

func TestTheABICheckKnowsWhatLibvirtAssignsAndWhatAnAliasShows(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	dump := func(domain string) []byte {
		xml, err := libvirt.Dump(t, []byte(strings.Replace(domain, "</name>", "</name><uuid>11111111-2222-3333-4444-555555555555</uuid>", 1)))
		Must(t, err)
		return xml
	}
	abi := diff.Policy{ABI: true}
	live := dump(Domain())
	short := Parse(t, live)
	_, err := reconcile.Minimize(short)
	Must(t, err)
	Must(t, abi.Check(live, short.Bytes()))
	scsi := func(content string) []byte {
		return dump(Domain(Devices("<controller type='scsi' model='virtio-scsi'/>",
			"<disk type='file'><source file='/a'/><target dev='sda' bus='scsi'/>"+content+"</disk>")))
	}
	Fails(t, abi.Check(scsi("<alias name='ua-a'/>"), scsi("<alias name='ua-b'/>")), "alias")
	Must(t, abi.Check(scsi("<serial>s</serial><alias name='ua-a'/>"), scsi("<serial>s</serial><alias name='ua-b'/>")))
}

func TestLibvirtChoosesThePortForPortZero(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	const channel = "<channel type='pty'><target type='virtio' name='NAME'/><address type='virtio-serial' controller='0' bus='0' port='0'/></channel>"
	xml := []byte(Domain(Devices(strings.Replace(channel, "NAME", "a", 1), strings.Replace(channel, "NAME", "b", 1))))
	_, err := libvirt.Dump(t, xml)
	Must(t, err)
	Same(t, len(lintErrors(t, libvirt, xml)), 0)
}
