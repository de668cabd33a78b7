package minimal_test

import (
	"testing"

	"github.com/domkeep/domkeep/internal/plan/minimal"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/internal/tree"
)

func TestWhatGoes(t *testing.T) {
	for _, c := range []struct{ name, dump, want string }{
		{"a default action", "<on_reboot>restart</on_reboot>", ""},
		{"another action", "<on_reboot>destroy</on_reboot>", "<on_reboot>destroy</on_reboot>"},
		{"a default with a comment", "<clock offset='utc'><!--mine--></clock>", "<clock offset='utc'><!--mine--></clock>"},
		{"a default attribute", "<vcpu placement='static'>2</vcpu>", "<vcpu>2</vcpu>"},
		{"the board's watchdog", Devices("<rng/><watchdog model='itco' action='reset'/>"), Devices("<rng/>")},
		{"a watchdog with another action", Devices("<watchdog model='itco' action='pause'/>"), Devices("<watchdog model='itco' action='pause'/>")},
		{"a unit", "<maxMemory unit='KiB'>8388608</maxMemory>", "<maxMemory unit='GiB'>8</maxMemory>"},
	} {
		t.Run(c.name, func(t *testing.T) {
			const head = "<domain type='qemu'><os><type arch='x86_64' machine='q35'>hvm</type></os>"
			d := Parse(t, head+c.dump+"</domain>")
			Must(t, minimal.Run(tree.Root(d)))
			Same(t, d.String(), head+c.want+"</domain>")
		})
	}
}
