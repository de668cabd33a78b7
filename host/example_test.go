package host_test

import (
	"context"
	"log"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/host"
)

// Give a VM its Ignition config. This needs a host, so it is compiled and not run.
func Example() {
	ctx := context.Background()
	conn, err := host.Connect(ctx, "qemu+ssh://root@host/system", nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := conn.Update(ctx, "node-1", func(d *domainxml.Document) error {
		return fwcfg.SetIgnition(d, fwcfg.Entry{File: "/var/lib/ignition/node.ign"})
	}, host.UpdateOptions{})
	log.Print(result.Changes, err, conn.Close())
}
