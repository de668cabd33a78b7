package host_test

import (
	"context"
	"fmt"
	"log"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/host/hosttest"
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

// A program that holds a go-libvirt client works over that. This needs a host, so it is compiled and not run.
func ExampleGoLibvirt() {
	client := libvirt.NewWithDialer(dialers.NewLocal())
	if err := client.ConnectToURI(libvirt.QEMUSystem); err != nil {
		log.Fatal(err)
	}
	conn, err := host.Use(context.Background(), host.GoLibvirt(client), nil)
	if err != nil {
		log.Fatal(err)
	}
	log.Print(conn.Names(context.Background()))
}

// The program's own tests give it a fake in the place of that client.
func ExampleUse() {
	ctx, fake := context.Background(), new(hosttest.Libvirt)
	conn, err := host.Use(ctx, fake, nil)
	if err != nil {
		log.Fatal(err)
	}
	sync := func(vcpus int) {
		desired, err := domainxml.Parse(fmt.Appendf(nil, `<domain type='kvm'>
			<name>web</name><memory unit='GiB'>1</memory><vcpu>%d</vcpu><os><type>hvm</type></os></domain>`, vcpus))
		if err != nil {
			log.Fatal(err)
		}
		results, err := conn.Sync(ctx, []*domainxml.Document{desired}, host.SyncOptions{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(results[0].Action, "with", len(results[0].Pending), "waiting for a restart")
	}
	sync(2)
	sync(2)
	if err := fake.Start("web"); err != nil {
		log.Fatal(err)
	}
	sync(4)
	// Output:
	// defined with 0 waiting for a restart
	// unchanged with 0 waiting for a restart
	// updated with 1 waiting for a restart
}
