//go:build linux

package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
	"github.com/domkeep/domkeep/sidecar/ignition"
)

const config = `{"ignition":{"version":"3.3.0"},"storage":{"files":[{"path":"/etc/cluster","contents":{"source":"data:,joined-alder"}}]}}`

// replayed runs each launcher against real libvirt, for a VM whose config is in place.
func replayed(t *testing.T) (*libvirttest.Driver, []outcome) {
	libvirt := libvirttest.Start(t)
	file := ignition.File("", "team", "alder")
	Must(t, os.MkdirAll(filepath.Join(libvirt.Dir, filepath.Dir(file)), 0o755))
	libvirt.Write(t, file, []byte(config))
	outcomes, err := replayAll(libvirt.Dir, pcie.Options{Libvirt: libvirt.Version}, func(xml []byte) ([]byte, error) { return libvirt.Dump(t, xml) })
	Must(t, err)
	return libvirt, outcomes
}

func TestReplayAgainstRealLibvirt(t *testing.T) {
	t.Parallel()
	libvirt, actual := replayed(t)
	predicted, err := replayAll(libvirt.Dir, pcie.Options{}, predictedDump)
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

// runIgnition is the guest's init. Debian's Ignition relabels what it writes, and this guest has no SELinux.
const runIgnition = `
mkdir -p /sysroot/etc/selinux
echo SELINUXTYPE=none > /sysroot/etc/selinux/config
printf '#!/bin/sh\ncat > /dev/null\n' > /bin/setfiles; chmod +x /bin/setfiles
ignition -platform qemu -stage fetch-offline -log-to-stdout && ignition -platform qemu -stage files -root /sysroot -log-to-stdout
echo "STATUS $? FILE [$(cat /sysroot/etc/cluster 2>/dev/null)]"
`

func TestRealIgnitionWritesTheFile(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"stock": "", "patch": "joined-alder", "ignition-hook sidecar": "joined-alder"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			libvirt, outcomes := replayed(t)
			o := outcomes[slices.IndexFunc(outcomes, func(o outcome) bool { return o.name == name })]
			Contains(t, libvirt.Boot(t, Parse(t, o.booted()), runIgnition), "STATUS 0 FILE ["+want+"]")
		})
	}
}

func TestRealIgnitionReadsTheDefaultFile(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	d := Parse(t, strings.Replace(Domain(Devices()), ">64<", ">1024<", 1))
	Must(t, fwcfg.SetIgnition(d, fwcfg.Entry{File: libvirt.Write(t, "node.ign", []byte(config))}))
	Contains(t, d.String(), "<sysinfo type='fwcfg'>")
	Contains(t, libvirt.Boot(t, d, runIgnition), "STATUS 0 FILE [joined-alder]")
}

// places lists each device of a dump with its address. Equal lists leave equal ports free.
func places(t *testing.T, dump []byte) string {
	tree := etree.NewDocument()
	Must(t, tree.ReadFromBytes(dump))
	var lines []string
	for _, device := range tree.FindElements("/domain/devices/*[address]") {
		line := device.Tag
		for _, e := range []*etree.Element{device, device.SelectElement("mac"), device.SelectElement("target"), device.SelectElement("address")} {
			for i := 0; e != nil && i < len(e.Attr); i++ {
				line += " " + e.Attr[i].Value
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestOneDefineGivesTheAddressesOfThree(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	var dump []byte
	l := virtLauncher{unmarshal: xml.Unmarshal, libvirt: func(xml []byte) (_ []byte, err error) {
		dump, err = libvirt.Dump(t, xml)
		return dump, err
	}}
	tried, reserveDiffers := 0, 0
	for _, nics := range []int{0, 1, 2, 3, 4, 6} {
		for _, disks := range []int{0, 1, 2, 5, 12} {
			for _, v := range []vm{{memoryMiB: 1024}, {memoryMiB: 2048}, {memoryMiB: 4096}, {memoryMiB: 4096, slotCount: 8}} {
				v.nics, v.disks, v.ignitionFile = nics, disks, "/a"
				_, err := l.start(v)
				Must(t, err)
				stock := places(t, dump)
				_, err = l.startOnce(v, pcie.Options{Libvirt: libvirt.Version})
				Must(t, err)
				if got := places(t, dump); got != stock {
					t.Fatalf("%+v: one define gives\n%s\nand three give\n%s", v, got, stock)
				}

				domain, err := v.spec().Marshal()
				Must(t, err)
				reserved := Parse(t, domain)
				_, err = pcie.Reserve(reserved, v.placeholders()+v.extraPorts(v.spec()))
				Must(t, err)
				_, err = l.libvirt(reserved.Bytes())
				Must(t, err)
				if tried++; !slices.Equal(diskLines(places(t, dump)), diskLines(stock)) {
					reserveDiffers++
				}
			}
		}
	}
	t.Logf("FIGURE libvirt %s: one define gives the stock addresses to %d VMs; Reserve would move the disks of %d", libvirt.Version, tried, reserveDiffers)
}

func diskLines(places string) []string {
	return slices.DeleteFunc(strings.Split(places, "\n"), func(line string) bool { return !strings.HasPrefix(line, "disk") })
}
