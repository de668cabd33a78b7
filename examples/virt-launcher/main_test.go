package main

import (
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
	"github.com/domkeep/domkeep/sidecar/ignition"
)

func TestReplay(t *testing.T) {
	outcomes, err := replayAll(ignition.DefaultDir, pcie.Options{}, predictedDump)
	Must(t, err)
	var out strings.Builder
	Must(t, report(&out, outcomes))
	Contains(t, out.String(), `launcher                  defines  Ignition  free ports
stock                     3        LOST      13
root-complex annotation   1        kept      0
patch                     3        kept      13
ignition-hook sidecar     3        kept      13
one define                1        kept      13
`, "stock: diff:", "Ignition config opt/com.coreos/config removed")
	for _, o := range outcomes {
		Same(t, o.check == nil, o.ignition)
	}
}

func TestPortFormulas(t *testing.T) {
	for _, c := range []struct {
		vm                  vm
		placeholders, extra int
	}{
		{vm{memoryMiB: 4096, nics: 1}, 3, 9},
		{vm{memoryMiB: 2048, nics: 1}, 3, 1},
		{vm{memoryMiB: 2048, nics: 6}, 0, 3},
		{vm{memoryMiB: 4096, nics: 9}, 0, 6},
		{vm{memoryMiB: 4096}, 0, 13},
		{vm{memoryMiB: 1024, nics: 1, slotCount: 8}, 7, 0},
		{vm{memoryMiB: 4096, nics: 1, rootComplex: true}, 0, 0},
	} {
		Same(t, c.vm.placeholders(), c.placeholders)
		Same(t, c.vm.extraPorts(c.vm.spec()), c.extra)
	}
}
