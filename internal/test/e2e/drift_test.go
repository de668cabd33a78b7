//go:build linux

package e2e

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fuzz"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

func TestLibvirtsOwnDumpIsNoDrift(t *testing.T) {
	t.Parallel()
	eachJudge(t, func(t *testing.T, dumps []judged) {
		for _, j := range dumps {
			for _, prune := range []bool{false, true} {
				if drift := driftOf(t, Parse(t, j.Dump), Parse(t, j.Input), reconcile.Options{Prune: prune, Libvirt: j.Version}); len(drift) > 0 {
					t.Errorf("%s, prune %v: %v", j.Name, prune, drift)
				}
			}
		}
		t.Logf("FIGURE libvirt %s: drift from their own dump was sought in %d domains", dumps[0].Version, len(dumps))
	})
}

func TestARunningDomainIsNoDriftUntilItIsChanged(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	desired := Parse(t, `<domain type='qemu'><name>t</name><genid/><memory unit='MB'>100</memory><currentMemory unit='MB'>100</currentMemory>
		<vcpu current='2'>2</vcpu><iothreads>1</iothreads><os><type machine='q35'>hvm</type></os><features><acpi/><apic/></features><cpu mode='host-model'/>
		<devices>
		<disk type='file' device='cdrom'><source file='`+libvirt.Write(t, "disk.img", make([]byte, 1<<20))+`'/><target dev='sda' bus='sata'/></disk>
		<disk device='cdrom'><target dev='sdb' bus='sata'/></disk>
		<interface type='user'><mac address='52:54:00:AA:BB:CC'/><model type='VIRTIO'/><link state='up'/><alias name='not-kept'/></interface>
		<console type='pty'/><console type='pty'><target type='virtio'/></console>
		<channel type='unix'><source mode='bind'/><target type='virtio' name='org.qemu.guest_agent.0'/></channel>
		<graphics type='vnc' passwd='x'><listen type='socket'/></graphics>
		<rng model='virtio'><backend model='random'/></rng><input type='tablet'/><watchdog model='i6300esb'/><sound model='ich9'/>
		</devices></domain>`)
	name, err := libvirt.Create(t, desired.Bytes(), "--paused")
	Must(t, err)
	drift := func(o reconcile.Options) diff.Report {
		dump, err := libvirt.Run("dumpxml --security-info " + name)
		Must(t, err)
		return driftOf(t, Parse(t, dump), desired, o)
	}
	Same(t, drift(reconcile.Options{Prune: true}).String(), "")

	libvirt.Write(t, "rng.xml", []byte("<rng model='virtio'><backend model='builtin'/></rng>"))
	for _, command := range []string{"domif-setlink t 52:54:00:aa:bb:cc down", "attach-device t rng.xml --live"} {
		_, err = libvirt.Run(command)
		Must(t, err)
	}
	Same(t, drift(reconcile.Options{}).String(), "interface 52:54:00:aa:bb:cc link state is down, want up (/domain/devices/interface[mac/@address='52:54:00:aa:bb:cc']/link/@state)\n")
	Same(t, len(drift(reconcile.Options{Prune: true})), 2)
}

func TestGeneratedDomainsDefineWithoutDrift(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	r := rand.New(rand.NewPCG(4, 4))
	for range 150 {
		xml := fuzz.Domain(Entropy(r, 200))
		dump, err := libvirt.Dump(t, xml)
		if err != nil {
			t.Fatalf("%v\n%s", err, xml)
		}
		if drift := driftOf(t, Parse(t, dump), Parse(t, xml), reconcile.Options{Prune: true}); len(drift) > 0 {
			t.Fatalf("%v\n%.300s", drift, xml)
		}
	}
}

// Each change is applied to libvirt's dump of the previous domain. libvirt must take
// the result, keep the change, and not bring back what went.
func TestAppliedChangesSurviveADefine(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	disk := func(target, more string) string {
		return Devices("<disk type='file'><source file='/a'/><target " + target + "/><alias name='ua-a'/>" + more + "</disk>")
	}
	for _, c := range []struct{ previous, desired, gone string }{
		{Devices("<graphics type='vnc' listen='0.0.0.0'/>"), Devices("<graphics type='vnc'/>"), "0.0.0.0"},
		{Devices("<graphics type='vnc' listen='0.0.0.0'/>"), Devices("<graphics type='vnc' listen='127.0.0.1'/>"), "0.0.0.0"},
		{Devices("<graphics type='vnc'><listen type='address' address='0.0.0.0'/></graphics>"), Devices("<graphics type='vnc'/>"), "0.0.0.0"},
		{Devices("<graphics type='vnc'/>"), Devices("<graphics type='vnc' port='5911' passwd='p'/>"), "'-1'"},
		{Devices("<serial type='pty'/>"), "", "pty"},
		{Devices("<console type='pty'/>"), "", "pty"},
		{Devices("<console type='pty'/>"), Devices("<console type='null'/>"), "pty"},
		{disk("dev='sda' bus='sata'", ""), disk("dev='vda' bus='virtio'", ""), "'drive'"},
		{disk("dev='sda'", ""), disk("dev='vda'", ""), "'drive'"},
		{disk("dev='vda'", ""), disk("dev='vda'", "<boot order='1'/>"), "<boot dev"},
		{Devices("<video><model type='qxl'/></video>"), Devices("<video><model type='virtio'/></video>"), "vgamem"},
		{"<cpu mode='host-model'><topology sockets='1' cores='1' threads='1'/></cpu>", "<cpu><topology sockets='1' cores='1' threads='1'/></cpu>", "host-model"},
		{"", "<memory/>", "65536"},
	} {
		previous, desired := Parse(t, Domain(c.previous)), Parse(t, Domain(c.desired))
		if c.desired == "<memory/>" {
			desired = Parse(t, strings.Replace(Domain(), ">64<", ">256<", 1))
		}
		dump, err := libvirt.Dump(t, previous.Bytes())
		Must(t, err)
		live := Parse(t, dump)
		_, err = reconcile.Apply(live, desired, reconcile.Options{Previous: previous})
		Must(t, err)
		if dump, err = libvirt.Dump(t, live.Bytes(), "--validate"); err != nil || strings.Contains(string(dump), c.gone) {
			t.Errorf("%s to %s: %v\n%s", c.previous, c.desired, err, dump)
			continue
		}
		Same(t, driftOf(t, Parse(t, dump), desired, reconcile.Options{Previous: previous}).String(), "")
	}
}

func driftOf(t testing.TB, live, desired *domainxml.Document, o reconcile.Options) diff.Report {
	t.Helper()
	drift, err := reconcile.Drift(live, desired, o)
	Must(t, err)
	return drift
}
