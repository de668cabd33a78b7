package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fuzz"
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
	stdout, stderr := &head{room: domainxml.MaxSize + 1, full: cancel}, new(tail)
	cmd := exec.CommandContext(timed, f.args[0], f.args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(domain), stdout, stderr, time.Second
	endWithChildren(cmd)
	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel() // This ends any process that the program left in the background.
	}
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		f.trouble = errInterrupted
	case err == nil || stdout.room == 0 || errors.Is(err, exec.ErrWaitDelay):
		return stdout.data, nil
	case timed.Err() != nil:
		f.trouble = fmt.Errorf("%s hung on a domain of %d bytes, and was ended after %s; if it is only slow, raise --timeout",
			f.args[0], len(domain), f.timeout)
	case errors.As(err, &exit):
		// A wrapper script may have sent standard error to standard output.
		if !panicReport.Match(*stderr) && panicReport.Match(stdout.data) {
			return nil, failureOf(exit, stdout.data)
		}
		return nil, failureOf(exit, *stderr)
	default:
		f.trouble = fmt.Errorf("%s cannot run: %w; give a program and its arguments as separate words", f.args[0], err)
	}
	return nil, f.trouble
}

// panicReport matches where the runtime of Go or of Rust begins to report a panic.
var panicReport = regexp.MustCompile(`(?m)^(panic: |fatal error: .*\n\s*(runtime stack:|goroutine )|goroutine \d+ .*\[.*\]:$|thread '.*'.* panicked at )`)

// failureOf returns the error for a program that has failed, which is a crash unless the program refused its input.
func failureOf(exit *exec.ExitError, stderr []byte) error {
	const shown = 2000
	from, panicked := max(len(stderr)-shown, 0), panicReport.FindIndex(stderr)
	if panicked != nil {
		from = panicked[0]
	}
	said := strings.TrimSpace(string(stderr[from:min(from+shown, len(stderr))]))
	cause := errors.New(strings.TrimSuffix(exit.Error()+": "+said, ": "))
	// A shell exits with 128 and the number of the signal that ended its last command.
	const signalled, lastSignal = 128, 64
	if status := exit.ExitCode(); panicked != nil || !exit.Exited() ||
		status > signalled && status <= signalled+lastSignal {
		return fuzz.Crash(cause)
	}
	return cause
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const room = 64 << 10
	*t = append(*t, data...)
	*t = (*t)[max(len(*t)-room, 0):]
	return len(data), nil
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
