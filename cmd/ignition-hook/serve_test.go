//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/wrapperspb"

	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestServeRestoresIgnitionAndEndsCleanly(t *testing.T) {
	const service = "/kubevirt.hooks.v1alpha3.Callbacks/"
	for _, signal := range []bool{false, true} {
		dir, err := os.MkdirTemp("", "hook") // a socket's path must be short
		Must(t, err)
		cmd := exec.Command(os.Args[0], "serve", "--socket-dir", dir, "--version", "v1alpha3", "--wait", "0", "--ephemeral-disk-dir", "/e")
		var log strings.Builder
		cmd.Env, cmd.Stderr = append(os.Environ(), "BE_THE_HOOK=1"), &log
		Must(t, cmd.Start())
		conn, err := grpc.NewClient("unix://"+dir+"/ignition-hook.sock", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
		Must(t, err)

		request, reply := wrapperspb.Bytes([]byte(Domain())), new(wrapperspb.BytesValue)
		request.ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, 2, protowire.BytesType), withIgnition))
		Must(t, conn.Invoke(context.Background(), service+"OnDefineDomain", request, reply))
		Same(t, string(reply.Value), Domain(Args("-fw_cfg", "name=opt/com.coreos/config,file=/e/ignition-data/team/alder/data.ign")))

		if signal {
			Must(t, cmd.Process.Signal(syscall.SIGTERM))
		} else {
			Must(t, conn.Invoke(context.Background(), service+"Shutdown", wrapperspb.Bytes(nil), reply))
		}
		Must(t, cmd.Wait())
		Must(t, conn.Close())
		Must(t, os.Remove(dir)) // which fails if the socket is left
		Contains(t, log.String(), fmt.Sprintf(`"msg":"call","method":"%sOnDefineDomain","code":"OK"`, service))
	}
}
