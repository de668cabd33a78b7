package reconcile_test

import (
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// libvirt puts the NIC on the first port and the disk on the second.
func TestMinimizeKeepsTheAddressesThatLibvirtWouldNotChoose(t *testing.T) {
	usual := string(Read(t, "node.xml"))
	crossed := strings.NewReplacer("bus='0x01'", "bus='0x02'", "bus='0x02'", "bus='0x01'").Replace(usual)
	for dump, kept := range map[string]bool{usual: false, crossed: true} {
		d := Parse(t, dump)
		_, err := reconcile.Minimize(d)
		Must(t, err)
		Same(t, strings.Contains(d.String(), "bus='0x01'") || strings.Contains(d.String(), "bus='0x02'"), kept)
	}
}
