package hosttest_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/host/hosttest"
)

// Give the fake a VM, and then take the connection away.
func Example() {
	ctx, fake := context.Background(), new(hosttest.Libvirt)
	if err := fake.Define("<domain type='kvm'><name>web</name></domain>"); err != nil {
		log.Fatal(err)
	}
	conn, err := host.Use(ctx, fake, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(conn.Names(ctx))
	fake.Fail(errors.New("the cable is out"))
	fmt.Println(conn.Names(ctx))
	// Output:
	// [web] <nil>
	// [] host: cannot use libvirt: the cable is out
}
