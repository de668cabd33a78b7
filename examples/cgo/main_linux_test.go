package main

import (
	"context"
	"strings"
	"testing"

	"libvirt.org/go/libvirt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/host/hosttest"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestTheFakeAndRealLibvirtAgree(t *testing.T) {
	daemon, fake := libvirttest.StartDaemon(t), new(hosttest.Libvirt)
	conn, err := libvirt.NewConnect(daemon.URI)
	Must(t, err)
	sync := func(content string, action host.Action, pending int) {
		t.Helper()
		for _, b := range []host.Binding{binding{conn}, fake} {
			r, err := syncDomain(context.Background(), b, []byte(Domain(content, Devices("<graphics type='vnc' passwd='hunter2'><listen type='none'/></graphics>"))))
			Must(t, err)
			Same(t, r.Action, action)
			Same(t, len(r.Pending), pending)
		}
	}
	sync(Args("-no-reboot"), host.Defined, 0)
	sync(Args("-no-reboot"), host.Unchanged, 0)
	daemon.Must(t, "start", "t", "--paused")
	Must(t, fake.Start("t"))
	sync("", host.Updated, 1)
	daemon.Must(t, "managedsave", "t")
	sync("", host.Unchanged, 1)
	definition := daemon.Definition(t, "t")
	Contains(t, definition, "passwd='hunter2'")
	Same(t, strings.Contains(definition, "-no-reboot"), false)
}

func TestTheBindingChangesARunningVM(t *testing.T) {
	daemon := libvirttest.StartDaemon(t)
	client, err := libvirt.NewConnect(daemon.URI)
	Must(t, err)
	conn, err := host.Use(context.Background(), binding{client}, nil)
	Must(t, err)
	disk := func(target, more string) string {
		return "<disk type='file'><source file='" + daemon.Write(t, target, make([]byte, 1<<16)) + "'/><target dev='" + target + "' bus='scsi'/>" + more + "</disk>"
	}
	sync := func(content string, disks ...string) {
		file := Domain(content, Devices(append(disks, "<controller type='scsi' model='virtio-scsi'/>")...))
		results, err := conn.Sync(context.Background(), []*domainxml.Document{Parse(t, file)}, host.SyncOptions{Live: true})
		Must(t, err)
		Must(t, results[0].Err)
		Same(t, results[0].Pending.String(), "")
	}
	sync("<vcpu current='1'>2</vcpu>", disk("sda", ""), disk("sdb", ""))
	daemon.Must(t, "start", "t", "--paused")
	sync("<title>new</title><vcpu>2</vcpu><cputune><vcpupin vcpu='0' cpuset='0'/></cputune>",
		disk("sda", "<iotune><read_iops_sec>7</read_iops_sec></iotune>"), disk("sdc", ""))
	running := daemon.Must(t, "dumpxml", "t")
	Contains(t, running, "<title>new<", "<vcpupin vcpu='0' cpuset='0'/>", "<read_iops_sec>7<", "dev='sdc'")
	Same(t, strings.Contains(running, "dev='sdb'") || strings.Contains(running, "current="), false)
}
