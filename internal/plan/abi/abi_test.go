package abi_test

import (
	"testing"

	"github.com/domkeep/domkeep/internal/plan/abi"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestWhatAGuestNotices(t *testing.T) {
	disk := func(driver, more string) string {
		return Devices("<disk><driver " + driver + "/><target dev='vda'/>" + more + "</disk>")
	}
	const mouse, tablet = "<input type='mouse' bus='usb'/>", "<input type='tablet' bus='usb'/>"
	for _, c := range []struct{ name, before, after, want string }{
		{"a title", "", "<title>x</title>", ""},
		{"a default that is spelled out", "", "<vcpu>1</vcpu>", ""},
		{"a cache mode", disk("cache='none'", ""), disk("cache='unsafe'", ""), ""},
		{"an option for the host", "", Args("-msg", "timestamp=on"), ""},
		{"vCPUs", "", "<vcpu>2</vcpu>", "modified vcpu"},
		{"a serial number", disk("", ""), disk("", "<serial>1</serial>"), "added devices/disk/serial"},
		{"an added -cpu", "", Args("-cpu", "host"), "added qemu:commandline/qemu:arg"},
		{"the order of inputs", Devices(mouse, tablet), Devices(tablet, mouse), "reordered devices/input"},
	} {
		t.Run(c.name, func(t *testing.T) { Same(t, Outline(abi.Add(nil, Root(t, c.before), Root(t, c.after), false)), c.want) })
	}
}
