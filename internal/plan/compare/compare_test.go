package compare_test

import (
	"testing"

	"github.com/domkeep/domkeep/internal/plan/compare"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestChanges(t *testing.T) {
	const vda, vdb = "<disk><target dev='vda'/></disk>", "<disk><target dev='vdb'/></disk>"
	for _, c := range []struct{ name, before, after, want string }{
		{"a unit", "<currentMemory unit='GiB'>1</currentMemory>", "<currentMemory>1048576</currentMemory>", ""},
		{"the order of disks", Devices(vda, vdb), Devices(vdb, vda), ""},
		{"a text", "<vcpu>1</vcpu>", "<vcpu>2</vcpu>", "modified vcpu"},
		{"an attribute", "<vcpu>2</vcpu>", "<vcpu current='1'>2</vcpu>", "added vcpu/@current"},
		{"a device", Devices(vda, vdb), Devices(vda), "removed devices/disk"},
		{"a device whose address another takes", Devices(vda, vdb), Devices(vdb), "removed devices/disk; modified devices/disk loss=address"},
		{"an option goes with its value", Args("-cpu", "host", "-S"), Args("-S"), "removed qemu:commandline/qemu:arg loss=qemu"},
		{"a new option is no loss", Args("-S"), Args("-S", "-cpu", "host"), "added qemu:commandline/qemu:arg"},
		{"an entry", Sysinfo("<entry name='opt/a'>x</entry>"), "", "removed sysinfo/entry loss=fw_cfg"},
		{"an entry that moves", Sysinfo("<entry name='opt/a'>x</entry>"), Args("-fw_cfg", "name=opt/a,string=x"),
			"modified sysinfo/entry"},
		{"metadata", "<metadata><a xmlns='urn:a'/><b xmlns='urn:b'/></metadata>", "<metadata><b xmlns='urn:b'/></metadata>",
			"removed metadata/*[local-name()='a' and namespace-uri()='urn:a'] loss=namespace"},
	} {
		t.Run(c.name, func(t *testing.T) { Same(t, Outline(compare.All(Root(t, c.before), Root(t, c.after)).Changes), c.want) })
	}
}
