package remote

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// exitGrace is how long a program may take to end, first when its input has ended and then after SIGTERM.
const exitGrace = time.Second

// process is a program whose standard input and output lead to a daemon.
type process struct {
	io.Reader
	io.WriteCloser
	name      string
	cmd       *exec.Cmd
	terminate context.CancelFunc
	stderr    tail
}

func startProcess(mayPrompt bool, name string, args ...string) (io.ReadWriteCloser, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, err
	}
	ctx, terminate := context.WithCancel(context.Background())
	p := &process{name: filepath.Base(name), cmd: command(ctx, mayPrompt, path, args), terminate: terminate}
	p.cmd.Stderr, p.cmd.WaitDelay = &p.stderr, exitGrace
	if p.WriteCloser, err = p.cmd.StdinPipe(); err == nil {
		p.Reader, err = p.cmd.StdoutPipe()
	}
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		terminate()
		return nil, err
	}
	return p, nil
}

// Close ends the program. The error holds the program's own words, if it has printed any or has failed.
func (p *process) Close() error {
	defer p.terminate()
	defer time.AfterFunc(exitGrace, p.terminate).Stop()
	_ = p.WriteCloser.Close() // Closing fails only if the program has gone.
	_ = p.cmd.Wait()          // ProcessState holds all that the error would say.
	words := strings.TrimSpace(strings.ReplaceAll(string(p.stderr), "\r", ""))
	switch {
	case words != "":
		return fmt.Errorf("%s says: %s", p.name, words)
	case p.cmd.ProcessState.ExitCode() > 0:
		return fmt.Errorf("%s ended with %s", p.name, p.cmd.ProcessState)
	}
	return nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const limit = 4096
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-limit):]
	return len(data), nil
}
