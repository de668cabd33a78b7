//go:build linux

package libvirttest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

// The ports of [Daemon.StartSSH]. Only JumpPort forwards connections.
const (
	JumpPort     = 2201
	NoHelperPort = 2202 // its PATH has nc, but not virt-ssh-helper
	GreetingPort = 2203 // its shell prints a line before each command
)

const sshdConfig = `ListenAddress 127.0.0.1
Port 22
Port %[2]d
Port %[3]d
Port %[4]d
HostKey %[1]s/host_ecdsa
HostKey %[1]s/host_ed25519
AuthorizedKeysFile /etc/ssh/authorized
PidFile /run/sshd.pid
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
DisableForwarding yes
SetEnv XDG_RUNTIME_DIR=%[5]s LIBVIRT_AUTOSTART=0
Match LocalPort %[2]d
  DisableForwarding no
Match LocalPort %[3]d
  SetEnv PATH=/run/bin
Match LocalPort %[4]d
  ForceCommand echo Welcome to this host; eval "$SSH_ORIGINAL_COMMAND"
`

const sshSetup = `
cd "$1"
mkdir -p /run/sshd /run/bin root/.ssh
for program in sh grep nc; do ln -s "$(command -v $program)" /run/bin; done
for type in ecdsa ed25519; do ssh-keygen -q -N '' -t $type -f host_$type; done
for key in root/.ssh/id_ed25519 other_key; do ssh-keygen -q -N '' -t ed25519 -f $key; done
ssh-keygen -q -N '' -t ecdsa -f root/.ssh/id_ecdsa
ssh-keygen -q -N opensesame -t ed25519 -f locked_key
cat root/.ssh/id_ed25519.pub other_key.pub locked_key.pub >/etc/ssh/authorized
echo "127.0.0.1,[127.0.0.1]:* $(cat host_ed25519.pub)" >root/.ssh/known_hosts
echo "admin:*:65534:65534::$2:/bin/sh" >>/etc/passwd`

// StartSSH starts OpenSSH's server on the loopback of a daemon from [StartSystem]. The user admin
// has the session daemon.
//
// Root's known_hosts has only the ed25519 key of the server's two, and of root's two keys only the second lets it in.
// So do Dir/other_key and Dir/locked_key, whose passphrase is "opensesame".
func (d *Daemon) StartSSH(t testing.TB, session *Daemon) {
	t.Helper()
	for _, program := range []string{"/usr/sbin/sshd", "ssh", "nc", "virt-ssh-helper"} {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Missing(t, program+" (see CONTRIBUTING.md)")
		}
	}
	if out, err := d.Command("sh", "-euc", sshSetup, "sh", d.Dir, session.Dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	config := d.Write(t, "sshd_config",
		fmt.Appendf(nil, sshdConfig, d.Dir, JumpPort, NoHelperPort, GreetingPort, session.Dir))
	sshd := d.Command("/usr/sbin/sshd", "-D", "-f", config, "-E", d.Dir+"/sshd.log")
	testkit.Must(t, sshd.Start())
	t.Cleanup(func() { _ = errors.Join(sshd.Process.Kill(), sshd.Wait()) }) // Wait reports the signal as an error.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(d.Dir + "/run/sshd.pid"); err == nil {
			return
		} else if time.Now().After(deadline) {
			log, _ := os.ReadFile(d.Dir + "/sshd.log")
			t.Fatalf("sshd does not listen:\n%s", log)
		}
	}
}

// Descendants returns the number of processes below one, ended ones that nobody has waited for included.
func Descendants(pid string) (count int) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may have ended.
		for _, child := range strings.Fields(string(children)) {
			count += 1 + Descendants(child)
		}
	}
	return count
}
