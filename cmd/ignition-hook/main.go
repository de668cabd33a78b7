// Command ignition-hook is a KubeVirt sidecar that gives a guest back the Ignition config
// which virt-launcher drops. A domain that has Ignition, or whose VMI has none, stays as it is.
//
// Usage:
//
//	ignition-hook serve [--socket-dir DIR] [--ephemeral-disk-dir DIR] [--after SOCKETS] [--wait DURATION]
//	onDefineDomain --vmi JSON --domain XML [--ephemeral-disk-dir DIR]
//
// The first serves gRPC, until Shutdown or SIGTERM. The second is for KubeVirt's sidecar-shim, and
// prints the domain. --ephemeral-disk-dir is the value of virt-launcher's flag of that name. The shim
// passes no flags on, so it can also be set as the environment variable EPHEMERAL_DISK_DIR.
package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/domkeep/domkeep/sidecar"
	"github.com/domkeep/domkeep/sidecar/ignition"
)

func main() {
	dir := cmp.Or(os.Getenv("EPHEMERAL_DISK_DIR"), ignition.DefaultDir)
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		os.Exit(serve(os.Args[2:], dir))
	}
	if len(os.Args) == 2 && (os.Args[1] == "--help" || os.Args[1] == "-h") {
		fmt.Println("usage: ignition-hook serve [FLAGS]; see ignition-hook serve --help\n       onDefineDomain --vmi JSON --domain XML [--ephemeral-disk-dir DIR]")
		return
	}
	sidecar.Main(ignition.UnderShim(cmp.Or(dirFlag(os.Args[1:]), dir)), nil)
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
