//go:build linux

package libvirttest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/test/testkit"
)

// isolate gives its namespaces a loopback of their own, and private copies of all folders that a system daemon writes.
// They last until its standard input ends.
const isolate = `
cp -a /etc "$1/etc"
mkdir -p "$1/run" "$1/lib/libvirt/dnsmasq" "$1/logs" "$1/root" "$1/etc/libvirt"
chmod 755 "$1/run"
for pair in etc:/etc run:/run lib:/var/lib cache:/var/cache logs:/var/log; do mount --bind "$1/${pair%:*}" "${pair#*:}"; done
mount -t sysfs sysfs /sys
ip link set lo up

sed -i "s|^root:.*|root:*:0:0::$1/root:/bin/sh|; /^libvirt-qemu:/d" /etc/passwd
sed -i '/^libvirt-qemu:/d' /etc/group
echo 'libvirt-qemu:x:64055:64055::/:/bin/false' >>/etc/passwd
echo 'libvirt-qemu:x:64055:' >>/etc/group
printf '%s\n' 'stdio_handler = "file"' 'cgroup_controllers = []' 'namespaces = []' 'security_driver = "none"' \
  'user = "root"' 'group = "root"' 'remember_owner = 0' >/etc/libvirt/qemu.conf
printf '%s\n' 'auth_unix_rw = "none"' 'auth_unix_ro = "none"' 'unix_sock_rw_perms = "0777"' >/etc/libvirt/libvirtd.conf
echo 'firewall_backend = "iptables"' >/etc/libvirt/network.conf # That of nftables needs more of the kernel.
: >/etc/libvirt/libvirt.conf
echo ready
read -r _ || true`

// StartSystem starts a libvirtd for qemu:///system, as root, in mount and network namespaces of its own.
// Its [Sandbox.Command] runs a program as root in there, where Dir/etc is /etc, Dir/run is /run,
// and Dir/root is root's home.
func StartSystem(t testing.TB) *Daemon {
	t.Helper()
	if os.Geteuid() != 0 {
		testkit.Missing(t, "root")
	}
	d := &Daemon{Sandbox: newSandbox(t, "conf", "/usr/sbin/libvirtd", "unshare", "nsenter", "ip")}
	d.seedCapabilities(t, "cache/libvirt/qemu/capabilities")
	holder := exec.Command("unshare", "--mount", "--net", "sh", "-euc", isolate, "sh", d.Dir)
	holder.Stderr = os.Stderr
	input, err := holder.StdinPipe()
	testkit.Must(t, err)
	output, err := holder.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, holder.Start())
	t.Cleanup(func() {
		testkit.Must(t, input.Close())
		testkit.Must(t, holder.Wait())
	})
	if !bufio.NewScanner(output).Scan() {
		t.Fatal("the namespaces could not be made")
	}
	d.enter = []string{"--target", strconv.Itoa(holder.Process.Pid), "--mount", "--net", "--root", "--wd"}
	d.start(t, "system", filepath.Join(d.Dir, "run"))
	t.Cleanup(func() { d.destroyNetworks(t) })
	return d
}

// destroyNetworks stops the active networks, since their dnsmasq would outlive the daemon.
func (d *Daemon) destroyNetworks(t testing.TB) {
	states, err := filepath.Glob(filepath.Join(d.Dir, "run/libvirt/network/*.xml"))
	testkit.Must(t, err)
	for _, state := range states {
		d.Must(t, "net-destroy", strings.TrimSuffix(filepath.Base(state), ".xml"))
	}
}
