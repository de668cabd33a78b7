package desired_test

import (
	"testing"

	"github.com/domkeep/domkeep/internal/plan/desired"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestPlans(t *testing.T) {
	disk := func(file string) string {
		return Devices("<disk type='file'><source file='/" + file + "'/><target dev='vda'/></disk>")
	}
	const title, open, locked = "<title>x</title>", "<graphics type='vnc'/>", "<graphics type='vnc' passwd='p'/>"
	for _, c := range []struct {
		name                          string
		prune                         bool
		previous, desired, live, want string
		changes                       string
	}{
		{name: "libvirt's default", live: "<on_reboot>restart</on_reboot>", prune: true, want: "<on_reboot>restart</on_reboot>"},
		{name: "another writer's", live: title, want: title},
		{name: "pruned", live: title, prune: true, changes: "removed title why=pruned"},
		{name: "retracted", previous: title, live: title, changes: "removed title why=retracted"},
		{name: "declared", previous: "<vcpu>1</vcpu>", desired: "<vcpu>2</vcpu>", live: "<vcpu>1</vcpu>", want: "<vcpu>2</vcpu>",
			changes: "modified vcpu why=declared"},
		{name: "reverted", previous: "<vcpu>2</vcpu>", desired: "<vcpu>2</vcpu>", live: "<vcpu>4</vcpu>", want: "<vcpu>2</vcpu>",
			changes: "modified vcpu why=reverted"},
		{name: "derived", previous: Devices("<graphics type='spice'/>"), desired: Devices(open),
			live: Devices("<graphics type='spice'/><audio id='1' type='spice'/>"), want: Devices(open),
			changes: "removed devices/graphics why=retracted; added devices/graphics why=declared; removed devices/audio why=derived"},
		{name: "an image that the author changed", previous: disk("a"), desired: disk("b"), live: disk("a"), want: disk("b"),
			changes: "modified devices/disk/source/@file why=declared"},
		{name: "an image that the host changed", previous: disk("a"), desired: disk("a"), live: disk("b"), want: disk("b"),
			changes: "modified devices/disk/source/@file why=reverted held=data"},
		{name: "a password", previous: Devices(locked), desired: Devices(open), live: Devices(locked), want: Devices(locked),
			changes: "removed devices/graphics/@passwd why=retracted held=exposure"},
	} {
		t.Run(c.name, func(t *testing.T) {
			live := Root(t, c.live)
			job := desired.Job{Desired: Root(t, c.desired), Previous: desired.Declaration{Domain: Root(t, c.previous)}, Prune: c.prune}
			plan, err := job.Plan(live)
			Must(t, err)
			Same(t, Outline(plan.Changes), c.changes)
			Must(t, plan.Apply())
			Same(t, live.String(), Root(t, c.want).String())
		})
	}
}
