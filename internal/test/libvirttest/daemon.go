//go:build linux

package libvirttest

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/digitalocean/go-libvirt"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

// Daemon is a libvirtd on a socket of its own.
type Daemon struct {
	Sandbox
	// Socket is where it listens, and URI the way to it.
	Socket, URI string

	process *exec.Cmd
	flags   []string
	client  *libvirt.Libvirt // see RoundTrip
}

// StartDaemon starts an unprivileged daemon that ends with the test, or skips the test if libvirt is not installed.
func StartDaemon(t testing.TB) *Daemon {
	t.Helper()
	d := &Daemon{Sandbox: newSandbox(t, ".config/libvirt", "/usr/sbin/libvirtd")}
	d.seedCapabilities(t, daemonCache)
	d.start(t, "session", d.Dir)
	return d
}

// start starts the daemon for a URI's path. It keeps its state below runtime.
func (d *Daemon) start(t testing.TB, path, runtime string) {
	t.Helper()
	d.Socket = filepath.Join(runtime, "libvirt/libvirt-sock")
	d.URI = "qemu+unix:///" + path + "?socket=" + d.Socket
	t.Cleanup(func() {
		pidFiles, _ := filepath.Glob(runtime + map[string]string{"session": "/libvirt/qemu/run",
			"system": "/libvirt/qemu"}[path] + "/*.pid")
		for _, file := range pidFiles {
			if name := strings.TrimSuffix(filepath.Base(file), ".pid"); name != "driver" {
				_, _ = d.Virsh("destroy", name) // The VM may have stopped by itself.
			}
		}
		d.Stop()
	})
	d.Restart(t)
}

// Configure restarts the daemon with a libvirtd.conf, and flags.
func (d *Daemon) Configure(t testing.TB, conf string, flags ...string) {
	t.Helper()
	d.flags = append([]string{"--config", d.Write(t, "libvirtd.conf", []byte(conf))}, flags...)
	d.Restart(t)
}

// Migrate moves a running VM to another daemon. Both must have had [Daemon.BecomeOwnHost] called.
func (d *Daemon) Migrate(name string, to *Daemon, flags ...string) error {
	_, err := d.Virsh(append([]string{"migrate", name, to.URI, "--live", "--unsafe",
		"--migrateuri", "unix://" + to.Dir + "/migration"}, flags...)...)
	return err
}

// BecomeOwnHost gives the daemon a host UUID of its own, since libvirt migrates to no host with the same.
func (d *Daemon) BecomeOwnHost(t testing.TB) {
	t.Helper()
	uuid, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	testkit.Must(t, err)
	d.Configure(t, fmt.Sprintf("host_uuid = %q\n", bytes.TrimSpace(uuid)))
}

// Stop ends the daemon. Its VMs run on.
func (d *Daemon) Stop() {
	if d.process != nil {
		_ = errors.Join(d.process.Process.Signal(syscall.SIGKILL), d.process.Wait()) // Wait reports the signal as an error.
		d.process = nil
	}
}

// Signal sends the daemon a signal.
func (d *Daemon) Signal(signal syscall.Signal) error { return d.process.Process.Signal(signal) }

// Restart starts the daemon anew, and waits until it listens.
func (d *Daemon) Restart(t testing.TB) {
	t.Helper()
	d.Stop()
	_ = os.Remove(d.Socket) // At the first start there is no socket to remove.
	d.process = d.Command("/usr/sbin/libvirtd", d.flags...)
	testkit.Must(t, d.process.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		probe, err := net.Dial("unix", d.Socket)
		if err == nil {
			testkit.Must(t, probe.Close())
			return
		}
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(d.Dir + "/log")
			t.Fatalf("libvirtd does not listen: %v\n%s", err, log)
		}
	}
}

// Virsh runs one command of virsh.
func (d *Daemon) Virsh(args ...string) (string, error) {
	out, err := d.Command("virsh", append([]string{"-q", "-c", d.URI}, args...)...).CombinedOutput()
	if err != nil {
		return "", errors.New("virsh " + args[0] + ": " + string(out))
	}
	return string(out), nil
}

// Must is Virsh for a command that may not fail.
func (d *Daemon) Must(t testing.TB, args ...string) string {
	t.Helper()
	out, err := d.Virsh(args...)
	testkit.Must(t, err)
	return out
}

// Definition returns a VM's inactive dump, with its passwords.
func (d *Daemon) Definition(t testing.TB, name string) string {
	t.Helper()
	return d.Must(t, "dumpxml", "--inactive", "--security-info", name)
}

// Define defines a domain as a person would.
func (d *Daemon) Define(t testing.TB, xml string) {
	t.Helper()
	d.Must(t, "define", d.Write(t, "by-hand.xml", []byte(xml)))
}
