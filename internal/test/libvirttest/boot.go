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

// Boot starts an x86 domain with the guest that .ci/guest builds, runs a shell script in it, and returns its console.
func (d *Driver) Boot(t testing.TB, domain *domainxml.Document, script string) string {
	t.Helper()
	dir := cmp.Or(os.Getenv("DOMKEEP_GUEST"), "/var/cache/domkeep/guest")
	kernel, err := os.ReadFile(filepath.Join(dir, "kernel"))
	if err != nil {
		testkit.Missing(t, "the guest that .ci/guest builds")
	}
	initrd, err := os.ReadFile(filepath.Join(dir, "initrd"))
	testkit.Must(t, err)
	return d.BootLinux(t, domain, kernel, initrd, "#!/bin/busybox sh\n/bin/busybox --install -s /bin\nexport PATH=/bin\n"+
		"mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev\n"+
		"mkdir -p /lib/modules/$(uname -r); mv /*.ko /lib/modules/*; depmod\n"+script)
}

// BootLinux is Boot with a kernel and an initramfs of the caller's. The script is their init.
func (d *Driver) BootLinux(t testing.TB, domain *domainxml.Document, kernel, initrd []byte, script string) string {
	t.Helper()
	const marker = "SCRIPT-HAS-ENDED"
	initrd = append(append(initrd, make([]byte, -len(initrd)&3)...),
		cpioWith("probe", script+"\necho "+marker+"\nsleep 1000\n")...)
	console, root := filepath.Join(d.Dir, "console"), domain.Clone().Root()
	for _, xml := range []string{
		"<kernel>" + d.Write(t, "kernel", kernel) + "</kernel>", "<initrd>" + d.Write(t, "initrd", initrd) + "</initrd>",
		"<cmdline>console=ttyS0 quiet rdinit=/probe</cmdline>",
	} {
		_, err := root.Child("os").AddXML(xml)
		testkit.Must(t, err)
	}
	_, err := root.Child("devices").AddXML("<serial type='file'><source path='" + console + "'/></serial>")
	testkit.Must(t, err)
	name, err := d.Create(t, []byte(root.String()))
	testkit.Must(t, err)
	var output []byte
	for deadline := time.Now().Add(4 * time.Minute); !strings.Contains(string(output), marker) &&
		time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		output, _ = os.ReadFile(console) // QEMU may not have made the file yet.
	}
	d.Destroy(name)
	testkit.Must(t, os.Remove(console))
	return string(output)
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
