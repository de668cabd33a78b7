//go:build linux

package libvirttest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

// Driver is one virsh with libvirt's QEMU driver embedded in it. It is not safe for concurrent use.
type Driver struct {
	Sandbox

	virsh       *exec.Cmd
	input       io.WriteCloser
	pipe        *os.File
	output      *bufio.Reader
	running     map[string]bool
	directories map[string][]fwCfgItem // by running domain; see FwCfg
}

// Start starts a driver that ends with the test, or skips the test if libvirt is not installed.
func Start(t testing.TB) *Driver {
	t.Helper()
	s := newSandbox(t, "e/etc")
	s.seedCapabilities(t, driverCache)
	return s.startDriver(t)
}

func (s Sandbox) startDriver(t testing.TB) *Driver {
	t.Helper()
	d := &Driver{Sandbox: s, running: map[string]bool{}, directories: map[string][]fwCfgItem{}}
	t.Cleanup(func() { testkit.Must(t, d.stop()) })
	d.virsh = d.Command("virsh", "-q", "-c", "qemu:///embed?root="+d.Dir+"/e")
	reader, writer, err := os.Pipe()
	testkit.Must(t, err)
	d.virsh.Stdout, d.virsh.Stderr, d.pipe, d.output = writer, writer, reader, bufio.NewReader(reader)
	d.input, err = d.virsh.StdinPipe()
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(d.virsh.Start(), writer.Close()))
	if _, err := d.Run("uri"); err != nil {
		testkit.Missing(t, "libvirt's QEMU driver: "+err.Error())
	}
	return d
}

func (d *Driver) stop() error {
	if d.virsh == nil || d.virsh.Process == nil {
		return nil
	}
	for name := range d.running {
		d.Destroy(name)
	}
	err := d.input.Close()
	_ = d.virsh.Wait() // virsh exits with the status of its last command.
	return errors.Join(err, d.pipe.Close())
}

// Run runs one virsh command. Its exit status is out of reach, so an error is a line that says so.
func (d *Driver) Run(command string) (string, error) {
	const prompt, marker = "virsh # ", "end-of-command"
	if _, err := fmt.Fprintf(d.input, "%s\necho %s\n", command, marker); err != nil {
		return "", fmt.Errorf("%w: %w", errDead, err)
	}
	if err := d.pipe.SetReadDeadline(time.Now().Add(2 * time.Minute)); err != nil {
		return "", err
	}
	var out strings.Builder
	for {
		line, err := d.output.ReadString('\n')
		if err != nil {
			return "", fmt.Errorf("%w: %w: %s%s", errDead, err, out.String(), line)
		}
		last, done := strings.CutSuffix(line, prompt+"echo "+marker+"\n")
		if out.WriteString(last); done {
			break
		}
	}
	_, text, _ := strings.Cut(out.String(), prompt+command+"\n")
	if strings.HasPrefix(text, "error: ") || strings.Contains(text, "\nerror: ") {
		return "", errors.New(strings.TrimSpace(text))
	}
	return text, nil
}

var errDead = errors.New("virsh does not answer")

var definedName = regexp.MustCompile(`(?m)^ *[0-9a-f-]{36}`)

// Dump defines a domain, returns libvirt's inactive dump of it and undefines it.
// The flags go to the define command.
func (d *Driver) Dump(t testing.TB, xml []byte, flags ...string) ([]byte, error) {
	t.Helper()
	d.Write(t, "d.xml", xml)
	if _, err := d.Run(strings.TrimSpace("define d.xml " + strings.Join(flags, " "))); errors.Is(err, errDead) {
		t.Fatal(err) // A broken driver must not pass for a refusal of the domain.
	} else if err != nil {
		return nil, err
	}
	list, err := d.Run("list --inactive --uuid")
	testkit.Must(t, err)
	uuid := strings.TrimSpace(definedName.FindString(list))
	dump, err := d.Run("dumpxml --security-info " + uuid)
	testkit.Must(t, err)
	_, err = d.Run("undefine --keep-nvram --keep-tpm " + uuid)
	testkit.Must(t, err)
	return []byte(dump), nil
}

// Create starts a domain, until Destroy or the end of the test.
// With the flag --paused its firmware does not run.
func (d *Driver) Create(t testing.TB, xml []byte, flags ...string) (name string, err error) {
	t.Helper()
	name = testkit.Parse(t, xml).Root().Child("name").Text()
	d.Write(t, "d.xml", xml)
	if _, err := d.Run(strings.TrimSpace("create d.xml " + strings.Join(flags, " "))); err != nil {
		return "", err
	}
	d.running[name], d.directories[name] = true, nil
	return name, nil
}

// Destroy stops a domain that Create started.
func (d *Driver) Destroy(name string) {
	_, _ = d.Run("destroy " + name) // The VM may have stopped by itself.
	delete(d.running, name)
}
