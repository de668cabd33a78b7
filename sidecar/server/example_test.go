package server_test

import (
	"context"
	"log"
	"os/signal"
	"syscall"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fwcfg"
	"github.com/domkeep/domkeep/sidecar"
	"github.com/domkeep/domkeep/sidecar/server"
)

// This is the whole of a sidecar's main function.
func Example() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	err := server.Serve(ctx, func(vmi sidecar.VMI, d *domainxml.Document) error {
		return fwcfg.Set(d, fwcfg.Entry{Name: "opt/com.example/name", Data: vmi.Name})
	}, nil)
	if err != nil {
		log.Print(err)
	}
}
