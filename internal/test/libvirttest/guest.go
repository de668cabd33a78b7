//go:build linux

package libvirttest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

// Monitor runs a human monitor command of QEMU.
func (d *Driver) Monitor(t testing.TB, domain, command string) string {
	t.Helper()
	out, err := d.Run(fmt.Sprintf("qemu-monitor-command %s --hmp '%s'", domain, command))
	testkit.Must(t, err)
	return out
}

// fwCfgItem is an entry of the fw_cfg device's directory.
type fwCfgItem struct {
	Size uint32
	Key  uint16
	_    uint16
	Name [56]byte
}

// FwCfg reads an item from the fw_cfg device of a paused x86 domain, through its I/O ports.
func (d *Driver) FwCfg(t testing.TB, domain, name string) (data []byte, found bool) {
	t.Helper()
	const directoryKey = 0x19
	choose := func(key uint16) { d.Monitor(t, domain, fmt.Sprintf("o /h 0x510 %#x", key)) }
	read := func(size int) []byte {
		out := make([]byte, size)
		for i := range out {
			_, hex, _ := strings.Cut(d.Monitor(t, domain, "i /b 0x511"), "= 0x")
			value, err := strconv.ParseUint(strings.TrimSpace(hex), 16, 8)
			testkit.Must(t, err)
			out[i] = byte(value)
		}
		return out
	}
	// Each byte takes a monitor command, so the directory is read once for each start.
	if d.directories[domain] == nil {
		choose(directoryKey)
		items := make([]fwCfgItem, binary.BigEndian.Uint32(read(4)))
		_, err := binary.Decode(read(binary.Size(items)), binary.BigEndian, items)
		testkit.Must(t, err)
		d.directories[domain] = items
	}
	for _, item := range d.directories[domain] {
		if string(bytes.TrimRight(item.Name[:], "\x00")) == name {
			choose(item.Key)
			return read(int(item.Size)), true
		}
	}
	return nil, false
}

// HotplugUntilFull attaches Express devices to a running domain until libvirt has
// no port left, and returns how many it took.
func (d *Driver) HotplugUntilFull(t testing.TB, domain string) int {
	t.Helper()
	d.Write(t, "device.xml", []byte("<controller type='scsi' model='virtio-scsi'/>"))
	for count := 0; ; count++ {
		if _, err := d.Run("attach-device " + domain + " device.xml --live"); err != nil {
			testkit.Fails(t, err, "No more available PCI slots")
			return count
		}
	}
}
