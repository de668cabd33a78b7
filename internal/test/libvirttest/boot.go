//go:build linux

package libvirttest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/test/testkit"
)

// Guest is a Linux that runs a script, with its console in a file.
type Guest struct {
	// OS has the elements that go into the domain's <os>, and Serial the device that goes into its <devices>.
	OS     []string
	Serial string

	console string
}

// Guest prepares the x86 guest that .ci/guest builds, with a shell script as its init.
func (s Sandbox) Guest(t testing.TB, script string) Guest {
	t.Helper()
	dir := cmp.Or(os.Getenv("DOMKEEP_GUEST"), "/var/cache/domkeep/guest")
	kernel, err := os.ReadFile(filepath.Join(dir, "kernel"))
	if err != nil {
		testkit.Missing(t, "the guest that .ci/guest builds")
	}
	initrd, err := os.ReadFile(filepath.Join(dir, "initrd"))
	testkit.Must(t, err)
	script = "#!/bin/busybox sh\n/bin/busybox --install -s /bin\nexport PATH=/bin\n" +
		"mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev\n" +
		"mkdir -p /lib/modules/$(uname -r); mv /*.ko /lib/modules/*; depmod\n" + script
	initrd = append(append(initrd, make([]byte, -len(initrd)&3)...), cpioWith("probe", script)...)
	console := filepath.Join(s.Dir, "console")
	return Guest{console: console, Serial: "<serial type='file'><source path='" + console + "'/></serial>", OS: []string{
		"<kernel>" + s.Write(t, "kernel", kernel) + "</kernel>", "<initrd>" + s.Write(t, "initrd", initrd) + "</initrd>",
		"<cmdline>console=ttyS0 quiet rdinit=/probe</cmdline>",
	}}
}

// Await returns the console as soon as it passes a test, or as it is after four minutes.
func (g Guest) Await(test func(console string) bool) string {
	var output []byte
	for deadline := time.Now().Add(3 * time.Minute); !test(string(output)) && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
		output, _ = os.ReadFile(g.console) // QEMU may not have made the file yet.
	}
	return string(output)
}

// Boot starts a domain with a [Sandbox.Guest], and returns the console when the script has ended.
func (d *Driver) Boot(t testing.TB, domain *domainxml.Document, script string) string {
	t.Helper()
	const marker = "SCRIPT-HAS-ENDED"
	guest, root := d.Guest(t, script+"\necho "+marker+"\nsleep 1000\n"), domain.Clone().Root()
	for _, xml := range guest.OS {
		_, err := root.Child("os").AddXML(xml)
		testkit.Must(t, err)
	}
	_, err := root.Child("devices").AddXML(guest.Serial)
	testkit.Must(t, err)
	name, err := d.Create(t, []byte(root.String()))
	testkit.Must(t, err)
	output := guest.Await(func(console string) bool { return strings.Contains(console, marker) })
	d.Destroy(name)
	testkit.Must(t, os.Remove(guest.console))
	return output
}

// cpioWith returns an archive of one executable, which the kernel unpacks over the initramfs.
func cpioWith(name, content string) []byte {
	var archive []byte
	pad := func() { archive = append(archive, make([]byte, -len(archive)&3)...) }
	for _, file := range [][2]string{{name, content}, {"TRAILER!!!", ""}} {
		archive = append(archive, "070701"...)
		for _, field := range []int{1, 0o100755, 0, 0, 1, 0, len(file[1]), 0, 0, 0, 0, len(file[0]) + 1, 0} {
			archive = fmt.Appendf(archive, "%08x", field)
		}
		archive = append(append(archive, file[0]...), 0)
		pad()
		archive = append(archive, file[1]...)
		pad()
	}
	return archive
}
