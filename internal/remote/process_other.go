//go:build !unix

package remote

import (
	"context"
	"os/exec"
)

func command(ctx context.Context, _ bool, path string, args []string) *exec.Cmd {
	return exec.CommandContext(ctx, path, args...)
}
