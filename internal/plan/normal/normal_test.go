package normal_test

import (
	"testing"

	"github.com/domkeep/domkeep/internal/plan/normal"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestShapes(t *testing.T) {
	const first, primary = "<video><model type='vga'/></video>", "<video><model type='qxl' primary='yes'/></video>"
	for _, c := range []struct{ name, declared, want string }{
		{"nothing to do", Devices(primary, first), Devices(primary, first)},
		{"the primary video comes first", Devices(first, primary), Devices(primary, first)},
		{"a scheduler for each vCPU", "<cputune><vcpusched vcpus='0-1'/></cputune>", "<cputune><vcpusched vcpus='0'/><vcpusched vcpus='1'/></cputune>"},
		{"a MAC of zeros is none", Devices("<interface><mac address='0:0:0:0:0:0'/></interface>"), Devices("<interface><mac/></interface>")},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := Root(t, c.declared)
			Same(t, normal.Needed(root), c.declared != c.want)
			Must(t, normal.Run(root))
			Same(t, root.String(), Root(t, c.want).String())
		})
	}
}
