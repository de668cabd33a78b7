package reconcile_test

import (
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

func TestWhatCurrentLibvirtDoesByItselfIsNoDrift(t *testing.T) {
	for desired, live := range map[string]string{
		"uefi-filled-in/desired": "uefi-filled-in/live", "uefi-filled-in/explicit": "uefi-filled-in/explicit-live",
		"empty-elements/desired": "empty-elements/live", "vcpusched-split/desired": "vcpusched-split/live",
		"saved-running-dump/desired": "saved-running-dump/live", "vnet-name/desired": "vnet-name/live",
	} {
		for _, prune := range []bool{false, true} {
			d, o := Case(t, live), reconcile.Options{Prune: prune}
			Same(t, driftOf(t, d, Case(t, desired), o).String(), "")
			_, err := reconcile.Apply(d, Case(t, desired), o)
			Must(t, err)
			Same(t, d.String(), Case(t, live).String())
		}
	}
}

func TestARealChangeBesideADefaultIsDrift(t *testing.T) {
	for _, c := range []struct{ folder, from, to string }{
		{"vcpusched-split", "<vcpusched vcpus='1' scheduler='batch'/>", ""},
		{"vnet-name", "<source bridge='br0'/>", "<source bridge='br0'/><target dev='mine'/>"},
		{"empty-elements", "<target dev='vda' bus='virtio'/>", "<target dev='vda' bus='virtio'/><serial>a</serial>"},
		{"uefi-filled-in", " firmware='efi'", ""},
		{"saved-running-dump", "autoport='yes'", "autoport='no'"},
	} {
		live := Parse(t, strings.Replace(Case(t, c.folder+"/live").String(), c.from, c.to, 1))
		if len(driftOf(t, live, Case(t, c.folder+"/desired"), reconcile.Options{Prune: true})) == 0 {
			t.Errorf("%s: %s is no drift", c.folder, c.to)
		}
	}
}

func TestANameThatNoLibvirtKnowsIsWrittenOnce(t *testing.T) {
	previous, desired := Parse(t, Domain("<clock offset='utc'/>")), Parse(t, Domain("<clock offset='utc' future='a'/><quantum/>"))
	live := previous.Clone()
	Same(t, len(driftOf(t, live, desired, reconcile.Options{})), 0)
	Same(t, len(driftOf(t, live, desired, reconcile.Options{Previous: desired})), 0)
	_, err := reconcile.Apply(live, desired, reconcile.Options{Previous: previous})
	Must(t, err)
	Same(t, live.String(), desired.String())
}
