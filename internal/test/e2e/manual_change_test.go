//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

const managed = `<domain type='qemu'><name>t</name><title>a</title><description>b</description>
	<metadata><a:owner xmlns:a='urn:a'>us</a:owner></metadata>
	<memory unit='MiB'>256</memory><vcpu>2</vcpu><cputune><vcpupin vcpu='0' cpuset='0'/></cputune>
	<os><type machine='q35'>hvm</type></os><features><acpi/></features><devices>
	<disk type='file'><source file='/a'/><target dev='vda'/><iotune><total_iops_sec>100</total_iops_sec></iotune></disk>
	<disk type='file' device='cdrom'><source file='/cd'/><target dev='sda' bus='sata'/></disk>
	<interface type='bridge'><mac address='52:54:00:00:00:01'/><source bridge='br0'/><model type='virtio'/><bandwidth><inbound average='100'/></bandwidth></interface>
	<graphics type='vnc' passwd='p'/><rng model='virtio'><backend model='builtin'/></rng></devices></domain>`

func TestDriftSeesEveryManualChangeAndApplyRevertsIt(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	virsh := func(command string) string {
		t.Helper()
		out, err := libvirt.Run(command)
		Must(t, err)
		return out
	}
	define := func(xml string) string {
		t.Helper()
		libvirt.Write(t, "d.xml", []byte(xml))
		virsh("define d.xml")
		return virsh("dumpxml --inactive --security-info t")
	}
	clean, desired := define(managed), Parse(t, managed)
	for _, c := range []struct {
		change, file, drift string
		added               bool // it is another writer's, and stays unless it is pruned
	}{
		{change: "setmem t 128M", drift: "currentMemory is 128 MiB, want 256 MiB"},
		{change: "setmaxmem t 1G", drift: "memory is 1 GiB, want 256 MiB"},
		{change: "setvcpus t 1", drift: "vcpu current is 1, want 2"},
		{change: "setvcpus t 4 --maximum", drift: "vcpu is 4, want 2"},
		{change: "vcpupin t 0 1", drift: "cpuset is 1, want 0"},
		{change: "detach-disk t vda", drift: "missing: disk vda"},
		{change: "detach-interface t bridge", drift: "missing: interface"},
		{change: "detach-device t f.xml", file: "<rng model='virtio'><backend model='builtin'/></rng>", drift: "missing: rng"},
		{change: "change-media t sda /other --update", drift: "file is /other, want /cd"},
		{change: "change-media t sda --eject", drift: "missing: disk sda source"},
		{change: "update-device t f.xml", file: "<graphics type='vnc'/>", drift: "missing: graphics vnc passwd"},
		{change: "update-device t f.xml", file: "<graphics type='vnc' passwd='p' listen='0.0.0.0'/>", drift: "listen: 0.0.0.0"},
		{change: "blkdeviotune t vda --total-iops-sec 5", drift: "total_iops_sec is 5, want 100"},
		{change: "domiftune t 52:54:00:00:00:01 --inbound 5", drift: "average is 5, want 100"},
		{change: "desc t other", drift: "description is other, want b"},
		{change: "desc t --title other", drift: "title is other, want a"},
		{change: `metadata t urn:a --key a --set '<owner>them</owner>'`, drift: "owner is [masked], want [masked]; the masked values differ"},
		{change: "metadata t urn:a --remove", drift: "missing: metadata"},
		{change: "define f.xml", file: strings.Replace(clean, "br0", "br1", 1), drift: "bridge is br1, want br0"},
		{change: "define f.xml", file: strings.Replace(clean, "type='virtio'", "type='e1000e'", 1), drift: "type is e1000e, want virtio"},

		{change: "attach-disk t /b vdb --sourcetype file", drift: "not declared: disk vdb", added: true},
		{change: "attach-interface t bridge br7 --model virtio", drift: "not declared: interface", added: true},
		{change: "attach-device t f.xml", file: "<input type='tablet' bus='usb'/>", drift: "not declared: input", added: true},
		{change: "vcpupin t 1 0", drift: "not declared: cputune vcpupin", added: true},
		{change: "blkdeviotune t vda --total-bytes-sec 5", drift: "total_bytes_sec", added: true},
		{change: `metadata t urn:b --key b --set '<x/>'`, drift: "not declared: metadata", added: true},
	} {
		libvirt.Write(t, "f.xml", []byte(c.file))
		virsh(strings.Replace(c.change+" --config", "define f.xml --config", "define f.xml", 1))
		live, o := Parse(t, virsh("dumpxml --inactive --security-info t")), reconcile.Options{Prune: c.added}
		if c.added {
			Same(t, driftOf(t, live, desired, reconcile.Options{Previous: desired}).String(), "")
		}
		Contains(t, driftOf(t, live, desired, o).String(), c.drift)
		_, err := reconcile.Apply(live, desired, o)
		Must(t, err)
		if lines := differences(settings(t, []byte(define(live.String())), []byte(managed)), settings(t, []byte(clean), []byte(managed))); lines != nil {
			t.Errorf("%s: %q", c.change, lines)
		}
		define(clean)
	}
}
