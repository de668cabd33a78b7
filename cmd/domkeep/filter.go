package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/trial"
)

// filter is a program that rewrites the domain on its standard input.
type filter struct {
	args    []string
	timeout time.Duration
	// trouble says why it is of no use to run it again.
	trouble error
}

func (f *filter) run(ctx context.Context, domain []byte) ([]byte, error) {
	if f.trouble != nil {
		return nil, f.trouble
	}
	timed, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	stdout, stderr := &head{room: syntax.MaxSize + 1, full: cancel}, &head{room: 2000, full: func() {}}
	cmd := exec.CommandContext(timed, f.args[0], f.args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(domain), stdout, stderr, time.Second
	endWithChildren(cmd)
	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel() // what it left in the background, if anything
	}
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		f.trouble = errors.New("interrupted")
	case err == nil || stdout.room == 0 || errors.Is(err, exec.ErrWaitDelay):
		return stdout.data, nil
	case timed.Err() != nil:
		f.trouble = fmt.Errorf("%s hung on a domain of %d bytes, and was ended after %s; if it is only slow, raise --timeout",
			f.args[0], len(domain), f.timeout)
	case errors.As(err, &exit):
		cause := errors.New(strings.TrimSuffix(err.Error()+": "+strings.TrimSpace(string(stderr.data)), ": "))
		if !exit.Exited() { // a signal ended it
			return nil, trial.Crash{Cause: cause}
		}
		return nil, cause
	default:
		f.trouble = fmt.Errorf("%s cannot run: %w; give a program and its arguments as separate words", f.args[0], err)
	}
	return nil, f.trouble
}

// head keeps the beginning of what is written to it.
type head struct {
	data []byte
	room int
	full func()
}

func (h *head) Write(data []byte) (int, error) {
	kept := data[:min(len(data), h.room)]
	h.data, h.room = append(h.data, kept...), h.room-len(kept)
	if h.room == 0 {
		h.full()
	}
	return len(data), nil
}
