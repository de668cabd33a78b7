// Command cgo syncs one domain over a connection of libvirt's own Go bindings, as a provider that holds one would.
// It is a module of its own, so that domkeep needs no cgo.
//
//	go mod tidy && go run . qemu:///system node.xml
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"libvirt.org/go/libvirt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: cgo URI FILE")
	}
	xml, err := os.ReadFile(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	conn, err := libvirt.NewConnect(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	result, err := syncDomain(context.Background(), binding{conn}, xml)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Name, result.Action)
	fmt.Print(result.Changes, result.Held)
}

// syncDomain takes any host.Binding, so a test can give it a hosttest.Libvirt.
func syncDomain(ctx context.Context, b host.Binding, xml []byte) (host.Result, error) {
	desired, err := domainxml.Parse(xml)
	if err != nil {
		return host.Result{}, err
	}
	conn, err := host.Use(ctx, b, nil)
	if err != nil {
		return host.Result{}, err
	}
	defer conn.Close() //nolint:errcheck // The connection itself stays open.
	results, err := conn.Sync(ctx, []*domainxml.Document{desired}, host.SyncOptions{})
	if err != nil {
		return host.Result{}, err
	}
	return results[0], results[0].Err
}
