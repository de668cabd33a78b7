package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// farHost is a host with a system daemon, a user's daemon and sshd. Each daemon has a VM called "a", whose title names the daemon.
func farHost(t *testing.T) (system, session *libvirttest.Daemon) {
	system, session = libvirttest.StartSystem(t), libvirttest.StartDaemon(t)
	system.StartSSH(t, session)
	system.Define(t, named("a", "<title>system</title>"))
	session.Define(t, named("a", "<title>session</title>"))
	return system, session
}

// inside prepares the command to run in a system daemon's namespaces.
func inside(system *libvirttest.Daemon, args ...string) *exec.Cmd {
	cmd := system.Command(os.Args[0], args...)
	cmd.Env = append(cmd.Env, "BE_DOMKEEP=1")
	return cmd
}

func TestConnectsWhereVirshDoes(t *testing.T) {
	t.Parallel()
	system, session := farHost(t)
	system.Write(t, "root/.ssh/config", fmt.Appendf(nil, "Host alias\n HostName 127.0.0.1\n User admin\n"+
		"Host inner\n HostName 127.0.0.1\n ProxyJump admin@127.0.0.1:%d\n"+
		"Host keyless\n HostName 127.0.0.1\n IdentityFile none\n"+
		"Host unknown\n HostName 127.0.0.1\n HostKeyAlias unknown\n", libvirttest.JumpPort))
	Must(t, os.Chown(system.Dir+"/root/.ssh/config", 0, 0))
	system.Write(t, "etc/libvirt/libvirt.conf", []byte("uri_aliases = [ \"far=qemu+ssh://alias/session\" ]\nuri_default = \"far\"\n"))
	askpass := system.Write(t, "run/askpass", []byte("#!/bin/sh\necho opensesame\n"))
	wrapper := system.Write(t, "run/my ssh", []byte("#!/bin/sh\nexec ssh -l admin \"$@\"\n"))
	Must(t, cmp.Or(os.Chmod(askpass, 0o700), os.Chmod(wrapper, 0o755)))
	agent := system.Command("ssh-agent", "-D", "-a", system.Dir+"/agent")
	greeting, err := agent.StdoutPipe()
	Must(t, cmp.Or(err, agent.Start()))
	defer func() { _, _ = agent.Process.Kill(), agent.Wait() }()
	bufio.NewScanner(greeting).Scan()
	Must(t, system.Command("env", "SSH_AUTH_SOCK="+system.Dir+"/agent", "ssh-add", system.Dir+"/other_key").Run())

	// both returns the title of the VM that virsh and domkeep reach, or else domkeep's error.
	both := func(uri string, env ...string) string {
		t.Helper()
		connect := []string{"-c", uri}
		if uri == "" {
			connect = nil
		}
		run := func(cmd *exec.Cmd) (string, bool) {
			cmd.Env, cmd.SysProcAttr = append(cmd.Env, env...), &syscall.SysProcAttr{Setsid: true} // no terminal to prompt at
			out, err := cmd.CombinedOutput()
			return strings.TrimSpace(string(out)), err == nil
		}
		theirs, theyCan := run(system.Command("virsh", append(connect, "-q", "desc", "a", "--title")...))
		ours, weCan := run(inside(system, append(connect, "get", "string(/domain/title)", "vm:a")...))
		if theyCan != weCan || weCan && ours != theirs {
			t.Errorf("%s:\nvirsh:   %s\ndomkeep: %s", uri, theirs, ours)
		}
		return ours
	}
	for uri, want := range map[string]string{
		"qemu:///system":                     "system",
		"qemu+ssh://127.0.0.1/system":        "system",
		"qemu+ssh://admin@127.0.0.1/system":  "system",
		"qemu+ssh://admin@127.0.0.1/session": "session",
		"qemu+ssh://alias/session":           "session",
		"qemu+ssh://inner/system":            "system",
		"far":                                "session",
		"":                                   "session",
		"qemu+ssh://keyless/system?keyfile=" + system.Dir + "/other_key":    "system",
		"qemu+ssh://alias/session?socket=" + session.Socket:                 "session",
		"qemu+ssh://alias/system?proxy=netcat&netcat=/run/bin/nc":           "system",
		"qemu+ssh://alias/system?proxy=native&mode=legacy":                  "system",
		"qemu+ssh://127.0.0.1/session?command=/run/my%20ssh":                "session",
		fmt.Sprintf("qemu+ssh://alias:%d/system", libvirttest.NoHelperPort): "system",
	} {
		Same(t, both(uri), want)
	}
	Same(t, both("", "LIBVIRT_DEFAULT_URI=qemu+ssh://inner/system"), "system")
	Same(t, both("qemu+ssh://keyless/system", "SSH_AUTH_SOCK="+system.Dir+"/agent"), "system")
	Same(t, both("qemu+ssh://keyless/system?keyfile="+system.Dir+"/locked_key", "SSH_ASKPASS="+askpass, "DISPLAY=:0"), "system")

	Contains(t, both("qemu+ssh://keyless/system"), "ssh says:", "Permission denied (publickey)")
	Contains(t, both("qemu+ssh://unknown/system?no_tty=1"), "ssh says:", "Host key verification failed")
	Contains(t, both("qemu+ssh://127.0.0.1:1/system"), "ssh says:", "Connection refused")
	Contains(t, both(fmt.Sprintf("qemu+ssh://alias:%d/system", libvirttest.GreetingPort)), "Welcome to this host", "print nothing")
	Same(t, strings.HasSuffix(both("qemu+ssh://alias/system?no_verify=1"), "system"), true)

	// Without the helper, root's virsh falls back on the system's socket even for /session.
	out, err := inside(system, "get", "/", "vm:a", "-c", fmt.Sprintf("qemu+ssh://alias:%d/session", libvirttest.NoHelperPort)).CombinedOutput()
	Fails(t, err, "exit status 2")
	Contains(t, string(out), "virt-ssh-helper: not found")

	// A host with modular daemons has no libvirt-sock.
	Must(t, os.Rename(system.Socket, system.Dir+"/run/libvirt/virtqemud-sock"))
	Same(t, both("qemu+ssh://alias/system"), "system")
	Same(t, both("qemu:///system"), "system")
	Contains(t, both("qemu:///system?mode=legacy"), "libvirt-sock")
}

func TestDriftOnAReadOnlySocket(t *testing.T) {
	system, dir := libvirttest.StartSystem(t), t.TempDir()
	t.Setenv("CONSOLE", "hunter2")
	file := write(t, dir, "a.xml", named("a", "<vcpu>2</vcpu>", Devices("<graphics type='vnc' passwd='hunter2' passwdValidTo='2030-01-01T00:00:00'/>",
		"<disk type='network' device='cdrom'><source protocol='http' name='a'><host name='h' port='80'/>",
		"<cookies><cookie name='c'>secret</cookie></cookies></source><target dev='sda' bus='sata'/></disk>")))
	write(t, dir, "b.xml", named("b", Devices("<graphics type='vnc' xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:passwd='env:CONSOLE'/>")))
	domkeep("", "sync", "-c", system.URI, dir).is(t, 0)
	t.Setenv("CONSOLE", "") // Whoever only monitors does not have it.

	const warning = "could not compare passwords"
	readOnly := system.URI + "-ro"
	clean := domkeep("", "drift", "-c", readOnly, dir, "--prune").is(t, 0, "2 right as far as compared", warning)
	Same(t, strings.Count(clean.stderr, warning), 1)
	domkeep("", "drift", "-c", readOnly, file, "vm:a").is(t, 0, warning)
	system.Must(t, "setvcpus", "a", "3", "--maximum", "--config")
	domkeep("", "drift", "-c", readOnly, dir).is(t, 1, "vcpu is 3, want 2", warning)
	domkeep("", "drift", "-c", readOnly, file, "vm:a").is(t, 1, "vcpu is 3, want 2")

	before := system.Definition(t, "a")
	domkeep("", "sync", "-c", readOnly, dir).is(t, 2, "use the read-write socket")
	Same(t, domkeep("", "apply", "-c", readOnly, file, "vm:a").is(t, 2, "read-only").stdout, "")
	Same(t, system.Definition(t, "a"), before)
}

func TestAFailedConnectionIsJSONToo(t *testing.T) {
	for uri, cause := range map[string]string{
		"qemu+unix:///session?socket=" + t.TempDir() + "/none": "start libvirtd",
		"qemu:///session?sokcet=/a":                            "sokcet",
	} {
		for _, args := range [][]string{{"sync", node}, {"drift", node}, {"drift", node, "vm:a"}, {"lint", "vm:a"},
			{"diff", node, "vm:a"}, {"ports", "list", "vm:a"}, {"sync", node, "--watch"}} {
			out := domkeep("", append(args, "--json", "-c", uri)...).is(t, 2, cause).stdout
			if args[len(args)-1] == "--watch" {
				out = "[" + out + "]"
			}
			var items []struct{ Error string }
			if err := json.Unmarshal([]byte(out), &items); err != nil || len(items) != 1 || !strings.Contains(items[0].Error, cause) {
				t.Errorf("%v: %v in %q", args, err, out)
			}
		}
	}
}

// usage is what a process holds.
type usage struct{ processes, descriptors, kiB int }

func usageOf(t *testing.T, pid int) usage {
	folder := "/proc/" + strconv.Itoa(pid)
	descriptors, err := os.ReadDir(folder + "/fd")
	Must(t, err)
	_, anonymous, _ := strings.Cut(readFile(t, folder+"/status"), "RssAnon:")
	kiB, err := strconv.Atoi(strings.Fields(anonymous)[0])
	Must(t, err)
	return usage{libvirttest.Descendants(strconv.Itoa(pid)), len(descriptors), kiB}
}

func TestWatchOutlivesOutagesAndStaysLevel(t *testing.T) {
	t.Parallel()
	outages := map[bool]int{false: 8, true: 100}[All()]
	for _, way := range []string{"socket", "proxy", "ssh"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			args := []string{"sync", write(t, dir, "a.xml", named("a", "<title>ours</title>")), "--watch", "--interval", "300ms", "-c"}
			var daemon *libvirttest.Daemon
			var watch *exec.Cmd
			logins := func() int { return 0 }
			switch way {
			case "ssh":
				var system *libvirttest.Daemon
				system, daemon = farHost(t)
				watch = inside(system, append(args, "qemu+ssh://admin@127.0.0.1/session")...)
				logins = func() int { return libvirttest.Descendants(strings.TrimSpace(readFile(t, system.Dir+"/run/sshd.pid"))) }
			case "proxy":
				daemon = libvirttest.StartDaemon(t)
				watch = process(append(args, daemon.Behind(t))...)
			default:
				daemon = libvirttest.StartDaemon(t)
				watch = process(append(args, daemon.URI)...)
			}
			log, err := os.Create(dir + "/log")
			Must(t, err)
			watch.Stdout, watch.Stderr = log, log
			Must(t, watch.Start())
			defer func() { _, _ = watch.Process.Kill(), log.Close() }()
			await := func(what string, holds func() bool) {
				for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
					if time.Now().After(deadline) {
						t.Fatalf("%s has not come:\n%s", what, readFile(t, log.Name()))
					}
				}
			}
			reverted := func() bool {
				title, _ := daemon.Virsh("desc", "a", "--title")
				return strings.TrimSpace(title) == "ours"
			}
			// A watch ends if its first pass fails, so the outages begin after that has been reported.
			await("the first sync", func() bool { return strings.Contains(readFile(t, log.Name()), "a: ") })
			var early usage
			var earlyLogins int
			for i := range outages {
				if daemon.Stop(); i%4 == 0 {
					time.Sleep(time.Second) // Several attempts fail meanwhile.
				}
				daemon.Restart(t)
				// A new comment makes it a new file, so the reverts do not pass for a fight with another writer.
				Must(t, os.Rename(write(t, dir, "new", named("a", fmt.Sprintf("<title>ours</title><!-- %d -->", i))), dir+"/a.xml"))
				await("the new connection", func() bool { return strings.Count(readFile(t, log.Name()), "connected again") > i })
				daemon.Must(t, "desc", "a", "--config", "--title", "theirs")
				if await("the revert", reverted); i == outages/4 {
					early, earlyLogins = usageOf(t, watch.Process.Pid), logins()
				}
			}
			var late usage
			await("a level use", func() bool {
				late = usageOf(t, watch.Process.Pid)
				return late.processes <= early.processes && late.descriptors <= early.descriptors && logins() <= earlyLogins
			})
			t.Logf("FIGURE watch by %s: after %d outages it holds %+v, and after %d %+v", way, outages/4+1, early, outages, late)
			if late.kiB > early.kiB+8<<10 {
				t.Errorf("its memory grew from %d to %d KiB", early.kiB, late.kiB)
			}
			Must(t, watch.Process.Signal(syscall.SIGTERM))
			Must(t, watch.Wait())
			await("the end of the last login", func() bool { return logins() == 0 })
		})
	}
}

func TestTLSForAUserWithoutAnAccount(t *testing.T) {
	if os.Geteuid() != 0 {
		Missing(t, "root")
	}
	dir, err := os.MkdirTemp("", "dk")
	Must(t, err)
	defer func() { Must(t, os.RemoveAll(dir)) }()
	program := write(t, dir, "domkeep", readFile(t, os.Args[0]))
	Must(t, cmp.Or(os.Chmod(dir, 0o755), os.Chmod(program, 0o755)))
	cmd := exec.Command(program, "lint", "vm:a", "-c", "qemu+tls://127.0.0.1:1/system")
	cmd.Dir, cmd.Env = dir, []string{"BE_DOMKEEP=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 1_000_123, Gid: 1_000_123}}
	out, _ := cmd.CombinedOutput()
	Contains(t, string(out), "domkeep: cannot use libvirt", "pkipath=")
}

func TestCtrlCOverSSHLetsTheWritesFinish(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("script"); err != nil {
		Missing(t, "script")
	}
	system, _ := farHost(t)
	dir := t.TempDir()
	for i := range 150 {
		write(t, dir, fmt.Sprint(i, ".xml"), named(fmt.Sprint("vm-", i)))
	}
	terminal := system.Command("script", "-qec", fmt.Sprintf("exec %s sync -c qemu+ssh://127.0.0.1/system %s", os.Args[0], dir), "/dev/null")
	terminal.Env = append(terminal.Env, "BE_DOMKEEP=1")
	var screen strings.Builder
	terminal.Stdout = &screen
	keys, err := terminal.StdinPipe()
	Must(t, cmp.Or(err, terminal.Start()))
	defined := func() int {
		files, _ := filepath.Glob(system.Dir + "/etc/libvirt/qemu/vm-*.xml")
		return len(files)
	}
	for deadline := time.Now().Add(time.Minute); defined() == 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	_, err = keys.Write([]byte{3})
	Must(t, err)
	_ = terminal.Wait() // The VMs that it has not reached fail.
	Contains(t, screen.String(), fmt.Sprintf("150 VMs: %d defined", defined()))
}

func TestASignalEndsALogin(t *testing.T) {
	dir := t.TempDir()
	Must(t, syscall.Mkfifo(dir+"/pipe", 0o600))
	Must(t, os.Chmod(write(t, dir, "ssh", "#!/bin/sh\nexec sleep 600 3>"+dir+"/pipe"), 0o700))
	sync := process("sync", node, "--json", "-c", "qemu+ssh://far/system?command="+dir+"/ssh")
	var out strings.Builder
	sync.Stdout = &out
	Must(t, sync.Start())
	pipe, err := os.Open(dir + "/pipe") // It returns when the stand-in for ssh runs, and ends when that does.
	Must(t, err)
	Must(t, sync.Process.Signal(syscall.SIGTERM))
	Fails(t, sync.Wait(), "exit status 2")
	Contains(t, out.String(), `"error": "interrupted"`)
	_, err = io.ReadAll(pipe)
	Must(t, cmp.Or(err, pipe.Close()))
}
