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

// FwCfg reads an item from the fw_cfg device of a paused x86 domain, through its I/O ports.
func (d *Driver) FwCfg(t testing.TB, domain, name string) (data []byte, found bool) {
	t.Helper()
	const directory, entrySize = 0x19, 64
	choose := func(key uint16) { d.Monitor(t, domain, fmt.Sprintf("o /h 0x510 %#x", key)) }
	read := func(size uint32) []byte {
		out := make([]byte, size)
		for i := range out {
			_, hex, _ := strings.Cut(d.Monitor(t, domain, "i /b 0x511"), "= 0x")
			value, err := strconv.ParseUint(strings.TrimSpace(hex), 16, 8)
			testkit.Must(t, err)
			out[i] = byte(value)
		}
		return out
	}
	choose(directory)
	for range binary.BigEndian.Uint32(read(4)) {
		// An entry is a size, a key, two spare bytes and a name.
		if entry := read(entrySize); string(bytes.TrimRight(entry[8:], "\x00")) == name {
			choose(binary.BigEndian.Uint16(entry[4:]))
			return read(binary.BigEndian.Uint32(entry)), true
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
