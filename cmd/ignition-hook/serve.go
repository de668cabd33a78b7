package main

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/domkeep/domkeep/sidecar/ignition"
	"github.com/domkeep/domkeep/sidecar/server"
)

// serve returns the exit status.
func serve(args []string, defaultDir string) int {
	o := server.Options{Name: "ignition-hook"}
	flags := flag.NewFlagSet("ignition-hook serve", flag.ExitOnError)
	flags.StringVar(&o.SocketDir, "socket-dir", "/var/run/kubevirt-hooks", "put ignition-hook.sock in `DIR`")
	dir := flags.String("ephemeral-disk-dir", defaultDir, "virt-launcher's flag of that name is `DIR`")
	after := flags.String("after", "passt.sock,slirp.sock", "run after the sidecar that has one of these `SOCKETS`")
	flags.DurationVar(&o.Wait, "wait", 2*time.Second, "look for that sidecar for this long")
	flags.String("version", "v1alpha3",
		"is taken for the sake of annotations written for sidecar-shim; the server speaks v1alpha3")
	_ = flags.Parse(args) // The flag set exits by itself on an error.
	if flags.NArg() > 0 {
		flags.Usage()
		return 2
	}
	o.After = append([]string{}, strings.FieldsFunc(*after, func(r rune) bool { return r == ',' })...)
	if o.Wait == 0 {
		o.Wait = -1
	}

	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	if err := server.Serve(ctx, ignition.New(*dir), &o); err != nil {
		slog.Error("cannot serve", "cause", err)
		return 1
	}
	return 0
}
