//go:build linux

// Package libvirttest runs a private libvirt, with QEMU under software emulation, for tests.
package libvirttest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/domkeep/domkeep/internal/schema"
	"github.com/domkeep/domkeep/internal/test/testkit"
)

// nobody is the user that a test run as root drops to: libvirt's root driver is not private.
const nobody = 65534

// Driver is one virsh with libvirt's QEMU driver embedded in it. It is not safe for concurrent use.
type Driver struct {
	// Dir is a directory that libvirt and QEMU can read and write.
	Dir string
	// Version is libvirt's, such as "11.3.0".
	Version string

	virsh   *exec.Cmd
	input   io.WriteCloser
	pipe    *os.File
	output  *bufio.Reader
	running map[string]bool
}

// Start starts a driver that ends with the test, or skips the test if libvirt is not installed.
func Start(t testing.TB) *Driver {
	t.Helper()
	for _, program := range []string{"virsh", "qemu-system-x86_64", "qemu-system-aarch64", "qemu-system-s390x"} {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Missing(t, program+" (see CONTRIBUTING.md)")
		}
	}
	// Not t.TempDir: sockets below it must fit in 108 bytes, and another user must reach it.
	dir, err := os.MkdirTemp("/tmp", "dk")
	testkit.Must(t, err)
	d := &Driver{Dir: dir, running: map[string]bool{}}
	t.Cleanup(func() { testkit.Must(t, errors.Join(d.stop(), os.RemoveAll(dir))) })
	testkit.Must(t, os.MkdirAll(filepath.Join(dir, "e/etc"), 0o750))
	d.Write(t, "e/etc/qemu.conf", []byte("stdio_handler = \"file\"\n"))
	for _, name := range []string{"", "e", "e/etc"} {
		testkit.Must(t, handOver(filepath.Join(dir, name)))
	}

	d.virsh = d.Command("virsh", "-q", "-c", "qemu:///embed?root="+dir+"/e")
	reader, writer, err := os.Pipe()
	testkit.Must(t, err)
	d.virsh.Stdout, d.virsh.Stderr, d.pipe, d.output = writer, writer, reader, bufio.NewReader(reader)
	d.input, err = d.virsh.StdinPipe()
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(d.virsh.Start(), writer.Close()))
	if _, err := d.Run("uri"); err != nil {
		testkit.Missing(t, "libvirt's QEMU driver: "+err.Error())
	}
	version, err := d.Command("virsh", "--version").Output()
	testkit.Must(t, err)
	d.Version = strings.TrimSpace(string(version))
	if _, err := schema.ParseVersion(d.Version); err != nil {
		testkit.Missing(t, "another libvirt: "+err.Error())
	}
	return d
}

// Since reports whether libvirt is at least of a version that domkeep knows.
func (d *Driver) Since(version string) bool {
	own, _ := schema.ParseVersion(d.Version)
	other, _ := schema.ParseVersion(version)
	return own >= other
}

// Command prepares a program to run in Dir, unprivileged, with a private home.
func (d *Driver) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = d.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.Dir, "LC_ALL=C", "TERM=dumb", "COLUMNS=1000", "LIBVIRT_LOG_OUTPUTS=3:file:" + d.Dir + "/log"}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

func (d *Driver) stop() error {
	if d.virsh == nil || d.virsh.Process == nil {
		return nil
	}
	for name := range d.running {
		d.Destroy(name)
	}
	err := d.input.Close()
	_ = d.virsh.Wait() // virsh exits with its last command's status
	return errors.Join(err, d.pipe.Close())
}

// Write makes a file in Dir and returns its path.
func (d *Driver) Write(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(d.Dir, name)
	testkit.Must(t, os.WriteFile(path, data, 0o600))
	testkit.Must(t, handOver(path))
	return path
}

// Run runs one virsh command. Its exit status is out of reach, so an error is a line that says so.
func (d *Driver) Run(command string) (string, error) {
	const prompt, marker = "virsh # ", "end-of-command"
	if _, err := fmt.Fprintf(d.input, "%s\necho %s\n", command, marker); err != nil {
		return "", err
	}
	if err := d.pipe.SetReadDeadline(time.Now().Add(2 * time.Minute)); err != nil {
		return "", err
	}
	var out strings.Builder
	for {
		line, err := d.output.ReadString('\n')
		if err != nil {
			return "", fmt.Errorf("virsh: %w: %s%s", err, out.String(), line)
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

var definedName = regexp.MustCompile(`(?m)^ *[0-9a-f-]{36}`)

// Dump defines a domain, returns libvirt's inactive dump of it and undefines it.
// The flags go to the define command.
func (d *Driver) Dump(t testing.TB, xml []byte, flags ...string) ([]byte, error) {
	t.Helper()
	d.Write(t, "d.xml", xml)
	if _, err := d.Run(strings.TrimSpace("define d.xml " + strings.Join(flags, " "))); err != nil {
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
	d.running[name] = true
	return name, nil
}

// Destroy stops a domain that Create started.
func (d *Driver) Destroy(name string) {
	_, _ = d.Run("destroy " + name) // it may have stopped by itself
	delete(d.running, name)
}
