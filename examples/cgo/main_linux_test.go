package main

import (
	"context"
	"strings"
	"testing"

	"libvirt.org/go/libvirt"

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
