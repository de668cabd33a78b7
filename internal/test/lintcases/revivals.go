package lintcases

import (
	"strings"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

// Revival is a domain that starts with the name MARK in effect, and has a block that libvirt ignores.
type Revival struct {
	Domain string
	Fixed  string // what Fix must leave
}

// Revivals returns blocks that can come to life, and blocks that would do harm, each ignored in several ways.
func Revivals() (all []Revival) {
	working := []string{"-name", Marker, "-object", "iothread,id=a", "-fw_cfg", "opt/a,string=a", "-smbios", "type=11,value=a"}
	for _, c := range []struct{ ignored, revived string }{
		{"-no-reboot", "-no-reboot"},
		{"-object iothread,id=b", "-object iothread,id=b"},
		{"-object iothread,id=a -no-reboot", "-no-reboot"},
		{"-fw_cfg opt/a,string=a -no-reboot", "-no-reboot"},
		{ignored: "-name other"},
		{ignored: "-object rng-builtin,id=a"},
		{ignored: "-fw_cfg opt/a,string=b"},
		{ignored: "-smbios type=11,value=a"},
		{ignored: "-device virtio-rng-pci"},
		{ignored: "-set device.net0.a=1"},
		{ignored: "-no-reboot stray"},
		{ignored: "-readconfig"},
		{ignored: "-m 128"},
		{ignored: "-machine acpi=off"},
		{ignored: "-no-such-option"},
		{ignored: "-daemonize"},
		{ignored: "-snapshot"},
		{ignored: "-version"},
		{ignored: "-object iothread,id=balloon0"},
		{ignored: "-device virtio-net-pci,netdev=zz,addr=9"},
	} {
		block := testkit.Args(strings.Fields(c.ignored)...)
		for _, domain := range []string{
			testkit.Domain(testkit.Devices(block), testkit.Args(working...)),
			testkit.Domain(testkit.Devices(), testkit.Args(working...), strings.ReplaceAll(block, "qemu:", "")),
			testkit.Domain(testkit.Devices(), testkit.Args(working...), strings.ReplaceAll(block, "<qemu:arg", "<arg")),
		} {
			r := Revival{domain, domain}
			if c.revived != "" {
				r.Fixed = testkit.Domain(testkit.Devices(), testkit.Args(working...), testkit.Args(strings.Fields(c.revived)...))
			}
			all = append(all, r)
		}
	}
	return all
}
