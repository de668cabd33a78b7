//go:build linux

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/ignitionhook"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestReplayAgainstRealLibvirt(t *testing.T) {
	const config = `{"ignition":{"version":"3.4.0"}}`
	libvirt := libvirttest.Start(t)
	file := ignitionhook.File("", "team", "alder")
	Must(t, os.MkdirAll(filepath.Join(libvirt.Dir, filepath.Dir(file)), 0o755))
	libvirt.Write(t, file, []byte(config))

	actual, err := replayAll(libvirt.Dir, func(xml []byte) ([]byte, error) { return libvirt.Dump(t, xml) })
	Must(t, err)
	predicted, err := replayAll(libvirt.Dir, predictedDump)
	Must(t, err)
	for i, o := range actual {
		name, err := libvirt.Create(t, o.booted(), "--paused")
		Must(t, err)
		data, found := libvirt.FwCfg(t, name, fwcfg.CoreOSName)
		if found != (o.name != "stock") || found != predicted[i].ignition || found != (o.check == nil) || found && string(data) != config {
			t.Errorf("%s: the guest has Ignition: %v, %q; check says %v", o.name, found, data, o.check)
		}
		Same(t, libvirt.HotplugUntilFull(t, name), predicted[i].freePorts)
		libvirt.Destroy(name)
	}
}
