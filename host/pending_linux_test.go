package host_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// outside selects what would reach beyond the sandbox, or needs what the host lacks.
const outside = `/domain/uuid | /domain/*[namespace-uri() != ''] | //os/kernel | //os/initrd | //os/dtb | //os/cmdline | //os/boot |
	//devices/*[self::disk or self::hostdev or self::filesystem or self::graphics or self::audio or self::shmem or self::emulator] |
	//interface[@type != 'user' or portForward or backend] | //devices/*[.//@host or .//@path or .//@dev or .//@evdev or .//@file or .//@service or path] |
	//devices/*[@type = 'stdio' or @type = 'dbus' or backend/@model = 'egd']`

func TestAVMThatWasJustStartedHasNothingPending(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn, started, tried := connect(t, libvirt.URI), 0, map[string]bool{}
	for i, file := range append(People(t), Corpus(t)...) {
		d := Parse(t, file.Data)
		if !All() && i%12 != 0 || d.Root().Attr("type") != "qemu" || d.Root().Child("name").SetText("a") != nil {
			continue
		}
		_ = xpath.Remove(d, outside, nil) // there may be none
		if tried[d.String()] {
			continue
		}
		tried[d.String()] = true
		name := fmt.Sprint("vm", i)
		Must(t, d.Root().Child("name").SetText(name))
		if trySync(t, conn, d.String()).Err != nil {
			continue
		}
		if _, err := libvirt.Virsh("start", name, "--paused"); err != nil {
			continue
		}
		if started++; syncOne(t, conn, d.String()).Pending != nil {
			t.Errorf("%s:\n%s", file.Name, syncOne(t, conn, d.String()).Pending)
		}
		drift, err := conn.Drift(ctx, []*domainxml.Document{d}, host.SyncOptions{Live: true})
		Must(t, cmp.Or(err, drift[0].Err))
		Same(t, file.Name+drift[0].Live.String(), file.Name)
		libvirt.Must(t, "destroy", name)
	}
	t.Logf("FIGURE libvirt %s: %d corpus domains were started, and had nothing pending and no live drift", libvirt.Version, started)
	Same(t, started > 20, true)
}

func TestWhatLibvirtSettlesAtAStartIsNotPending(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	const file = `<domain type='qemu'><name>a</name><memory unit='MiB'>64</memory>
		<os firmware='efi'><type arch='x86_64' machine='q35'>hvm</type></os><features><acpi/></features>
		<cpu><model>qemu64</model><feature policy='require' name='md-clear'/><feature policy='optional' name='aes'/></cpu>
		<devices><disk type='file' device='cdrom'><target dev='sda' bus='sata'/></disk>
		<interface type='user'/><serial type='pty'/></devices></domain>`
	syncOne(t, conn, file)
	for range 2 { // libvirt notes the NVRAM file in the definition at the first start
		libvirt.Must(t, "start", "a", "--paused")
		Same(t, syncOne(t, conn, file).Pending.String(), "")
		libvirt.Must(t, "managedsave", "a")
		Same(t, syncOne(t, conn, file).Pending.String(), "")
		pending := syncOne(t, conn, strings.Replace(file, "<interface type='user'/>", "", 1)).Pending.String()
		Contains(t, pending, "interface")
		lacks(t, pending, "/os")
		libvirt.Must(t, "managedsave-remove", "a")
		syncOne(t, conn, file)
	}
}
