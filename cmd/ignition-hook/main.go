// Command ignition-hook is a KubeVirt onDefineDomain sidecar that gives a guest
// back the Ignition config which virt-launcher 1.6.4 and later drop.
//
// Usage:
//
//	onDefineDomain --vmi JSON --domain XML [--ephemeral-disk-dir DIR]
//
// A domain that has Ignition, or whose VMI has none, is printed as it came. DIR
// is the value of virt-launcher's flag of that name. The sidecar-shim passes no
// flags on, so it can also be set as the environment variable EPHEMERAL_DISK_DIR.
package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/domkeep/domkeep/internal/ignitionhook"
	"github.com/domkeep/domkeep/sidecar"
)

func main() {
	dir := cmp.Or(dirFlag(os.Args[1:]), os.Getenv("EPHEMERAL_DISK_DIR"), ignitionhook.DefaultDir)
	sidecar.Main(ignitionhook.New(dir), nil)
}

func dirFlag(args []string) string {
	const flag = "--ephemeral-disk-dir"
	for i, arg := range args {
		if dir, ok := strings.CutPrefix(arg, flag+"="); ok {
			return dir
		}
		if arg == flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
