package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func named(name string, content ...string) string {
	return strings.Replace(Domain(content...), "<name>t<", "<name>"+name+"<", 1)
}

func TestHostSync(t *testing.T) {
	libvirt, dir := libvirttest.StartDaemon(t), t.TempDir()
	on := func(args ...string) result { return domkeep("", append([]string{"-c", libvirt.URI}, args...)...) }
	a := write(t, dir, "a.xml", named("a", Args("-no-reboot")))
	write(t, dir, "b.xml", named("b", "<vcpu>2</vcpu>"))
	on("drift", dir).is(t, 1, "a has no partner: it is missing from the host")
	on("sync", dir, "--dry-run").is(t, 1, "a: would be defined")
	twin := write(t, dir, "twin.xml", named("b"))
	on("sync", dir).is(t, 2, "b.xml and ", "twin.xml hold the same domain")
	Same(t, strings.TrimSpace(libvirt.Must(t, "list", "--all", "--name")), "")

	write(t, dir, "twin.xml", "<domain>")
	on("sync", dir, a).is(t, 2, "twin.xml: line 1", "3 VMs: 2 defined, 0 updated, 0 recorded, 0 unchanged, 1 failed")
	Must(t, os.Remove(twin))
	on("sync", dir, "--dry-run").is(t, 0)
	on("drift", dir, "--prune").is(t, 0, "2 clean")
	on("drift", a, "vm:a", "--prune").is(t, 0)
	on("check", "vm:a", a, "--allow", "//controller").is(t, 0)
	Same(t, strings.Contains(on("minimize", "vm:a").stdout, "metadata"), false)

	write(t, dir, "a.xml", named("a"))
	on("drift", dir, "--json").is(t, 1, `"name": "a"`, "not declared: QEMU option: -no-reboot")
	var items []syncItem
	Must(t, json.Unmarshal([]byte(on("sync", dir, "--json").is(t, 0).stdout), &items))
	Same(t, fmt.Sprintln(items[0].Name, items[0].File, items[0].Changed, items[0].Action, len(items[0].Changes), items[1].Changed), "a "+a+" true updated 1 false\n")
	Same(t, strings.Contains(libvirt.Definition(t, "a"), "-no-reboot"), false)
}

func TestHostBadFileNeverLetsAStaleCopyWin(t *testing.T) {
	libvirt := libvirttest.StartDaemon(t)
	current := named("web", "<vcpu>2</vcpu>")
	libvirt.Define(t, current)
	for broken, cause := range map[string]string{
		current[:len(current)-20]: "line 1", "": "web.xml", "<<<<<<< ours\n" + current: "conflict",
	} {
		dir := t.TempDir()
		write(t, dir, "web.xml", broken)
		write(t, dir, "web.orig.xml", named("web", "<vcpu>1</vcpu>"))
		write(t, dir, "web-2.xml", named("web-2"))
		Must(t, syscall.Mkfifo(dir+"/pipe", 0o600))
		Must(t, os.Symlink("pipe", dir+"/pipe.xml"))
		domkeep("", "sync", "-c", libvirt.URI, dir).is(t, 2, cause, "web.orig.xml may be a stale copy", "3 VMs", "2 failed")
		Contains(t, libvirt.Definition(t, "web"), ">2</vcpu>")
	}
}

func TestHostApplyHoldsHarm(t *testing.T) {
	libvirt, dir := libvirttest.StartDaemon(t), t.TempDir()
	disk := func(image string) string {
		return Devices("<disk type='file'><source file='"+image+"'/><target dev='vda'/></disk>",
			"<graphics type='vnc' xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:passwd='file:secret'/>")
	}
	write(t, dir, "secret", "hunter2\n")
	domkeep("", "sync", "-c", libvirt.URI, write(t, dir, "a.xml", named("a", disk("/new")))).is(t, 0)
	stale := write(t, dir, "b.xml", named("a", "<title>x</title>", disk("/old")))
	domkeep("", "apply", "-c", libvirt.URI, stale, "vm:a", "-w").is(t, 1, "HELD (data)")
	Contains(t, libvirt.Definition(t, "a"), "/new", "<title>x<", "passwd='hunter2'")
	domkeep("", "apply", "-c", libvirt.URI, stale, "vm:a", "-w", "--force", "//disk").is(t, 0, "warning")
	Contains(t, libvirt.Definition(t, "a"), "/old")

	write(t, dir, "b.xml", named("b", disk("/new")))
	domkeep("", "lint", dir).is(t, 1, `the image of disk vda is that of the VM "b" too`)
}

func TestHostVMStandsForAFile(t *testing.T) {
	libvirt := libvirttest.StartDaemon(t)
	t.Setenv("LIBVIRT_DEFAULT_URI", libvirt.URI)
	libvirt.Define(t, named("a", Devices("<graphics type='vnc' passwd='hunter2'/>")))
	before := libvirt.Definition(t, "a")
	domkeep("", "ignition", "set", "vm:a", "--file", "/a.ign").is(t, 0, "<entry name=")
	domkeep("", "edit", "vm:a", "-w", "--ensure", "/domain/clock/@ofset=utc").is(t, 2, "nothing was defined", "did you mean offset")
	Same(t, libvirt.Definition(t, "a"), before)
	domkeep("", "ignition", "set", "vm:a", "--file", "/a.ign", "-w", "--diff").is(t, 0, "Ignition config opt/com.coreos/config added")
	Contains(t, libvirt.Definition(t, "a"), "file='/a.ign'", "passwd='hunter2'")
	domkeep("", "ignition", "remove", "vm:a", "-w").is(t, 0)
	Same(t, libvirt.Definition(t, "a"), before)
	domkeep("", "edit", "vm:a", "-w", "--remove", "//memballoon").is(t, 0, "libvirt puts back")
	domkeep("", "lint", "vm:none").is(t, 2, "vm:none: the host has no such VM")
	domkeep("", "__complete", "diff", "vm:").is(t, 0, "vm:a\n")

	newer := Domain(Devices("<disk><source file='/a'/><target dev='vda'/><blockio discard_granularity='512'/></disk>"))
	domkeep(newer, "lint", "-", "-c", libvirt.URI).is(t, map[bool]int{false: 1}[libvirt.Since("11.3")])
}

func TestHostIsNotDialledForFiles(t *testing.T) {
	missing := "qemu+unix:///session?socket=" + filepath.Join(t.TempDir(), "none")
	t.Setenv("LIBVIRT_DEFAULT_URI", missing)
	domkeep("", "ports", "list", node).is(t, 0)
	domkeep("", "ports", "list", "vm:a").is(t, 2, missing, "start libvirtd")
	domkeep("", "sync", node, "-c", "").is(t, 2, "the URI of -c is empty")
	lint := process("lint", "vm:a")
	lint.Dir = filepath.Dir(write(t, t.TempDir(), "vm:a", Domain()))
	Must(t, lint.Run())
}

func TestHostThatDeniesTheUser(t *testing.T) {
	libvirt := libvirttest.StartDaemon(t)
	Must(t, os.Chmod(libvirt.Socket, 0))
	unprivileged := libvirt.Command(libvirt.Write(t, "domkeep", []byte(readFile(t, os.Args[0]))), "lint", "vm:a", "-c", libvirt.URI)
	Must(t, os.Chmod(unprivileged.Path, 0o700))
	unprivileged.Env = append(unprivileged.Env, "BE_DOMKEEP=1")
	out, err := unprivileged.CombinedOutput()
	Fails(t, err, "exit status 2")
	Contains(t, string(out), libvirt.URI, "in the group libvirt")
}

func TestHostWatchFollowsItsFilesAndEndsOnASignal(t *testing.T) {
	libvirt, dir := libvirttest.StartDaemon(t), t.TempDir()
	write(t, dir, "a.xml", named("a", "<vcpu>1</vcpu>"))
	write(t, dir, ".git/b.xml", named("b"))
	write(t, dir, ".#a.xml", "an editor's lock")
	watch := process("sync", "-c", libvirt.URI, dir, "--watch", "--interval", "100ms", "--json")
	stdout, err := watch.StdoutPipe()
	Must(t, err)
	Must(t, watch.Start())
	defer time.AfterFunc(2*time.Minute, func() { _ = watch.Process.Kill() }).Stop()
	lines := bufio.NewScanner(stdout)
	for _, step := range [][2]string{{"", `"action":"defined"`}, {"<domain", `"action":"failed"`}, {named("a", "<vcpu>2</vcpu>"), `"action":"updated"`}} {
		if step[0] != "" {
			Must(t, os.Rename(write(t, dir, "new", step[0]), filepath.Join(dir, "a.xml")))
		}
		lines.Scan()
		if Contains(t, lines.Text(), step[1]); step[0] == "<domain" { // the last good version holds
			libvirt.Must(t, "setvcpus", "a", "3", "--maximum", "--config")
			lines.Scan()
			Contains(t, lines.Text(), "from 3 to 1")
		}
	}
	Must(t, watch.Process.Signal(syscall.SIGTERM))
	Must(t, watch.Wait())
}

func TestHostRevertsToAnEditedSnapshot(t *testing.T) {
	libvirt := libvirttest.StartDaemon(t)
	Must(t, libvirt.Command("qemu-img", "create", "-f", "qcow2", "disk", "1M").Run())
	libvirt.Define(t, named("a", Devices("<disk type='file'><driver type='qcow2'/><source file='"+libvirt.Dir+"/disk'/><target dev='vda'/></disk>")))
	libvirt.Must(t, "snapshot-create-as", "a", "s")
	snapshot := libvirt.Write(t, "s.xml", []byte(libvirt.Must(t, "snapshot-dumpxml", "a", "s", "--security-info")))
	domkeep("", "ignition", "set", snapshot, "--file", "/a.ign", "-w").is(t, 0)
	libvirt.Must(t, "snapshot-create", "a", snapshot, "--redefine")
	Same(t, strings.Contains(libvirt.Definition(t, "a"), "a.ign"), false)
	libvirt.Must(t, "snapshot-revert", "a", "s")
	Contains(t, libvirt.Definition(t, "a"), "name=opt/com.coreos/config,file=/a.ign")
}

// BenchmarkFleet runs sync over 1,000 VMs that are right, beside a loop that only dumps them with virsh, and then updates them all.
func BenchmarkFleet(b *testing.B) {
	const vms = 1000
	libvirt, dir, program := libvirttest.StartDaemon(b), b.TempDir(), filepath.Join(b.TempDir(), "domkeep")
	Must(b, exec.Command("go", "build", "-o", program, ".").Run())
	version := 0
	// sync returns the time and the memory that a sync takes. With edit, it first gives each file a new description.
	sync := func(b *testing.B, uri string, edit bool) (time.Duration, float64) {
		want := fmt.Sprint(vms, " unchanged")
		if edit {
			want = map[bool]string{true: "1000 defined", false: "1000 updated"}[version == 0]
			version++
		}
		for i := range vms {
			name := fmt.Sprint("node-", i)
			write(b, dir, name+".xml", strings.NewReplacer("node-1", name, "6b:3c:58", fmt.Sprintf("00:%02x:%02x", i/256, i%256),
				"52c7e0d8b3f6", fmt.Sprintf("%012d", i), "</name>", fmt.Sprintf("</name><description>%d</description>", version),
			).Replace(string(Read(b, "node.xml"))))
		}
		start, cmd := time.Now(), exec.Command(program, "sync", "-c", uri, dir)
		out, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(out), want) {
			b.Fatalf("%v: %.2000s", err, out)
		}
		return time.Since(start), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	}
	sync(b, libvirt.URI, true)
	for _, link := range [][2]string{{"local", libvirt.URI}, {"30ms", libvirt.Distant(b, 30*time.Millisecond)}} {
		b.Run(link[0], func(b *testing.B) {
			for range b.N {
				unchanged, memory := sync(b, link[1], false)
				updated, memoryToUpdate := sync(b, link[1], true)
				start := time.Now()
				for i := range vms {
					Must(b, libvirt.Command("virsh", "-c", link[1], "dumpxml", "--inactive", "--security-info", fmt.Sprint("node-", i)).Run())
				}
				loop := time.Since(start)
				b.ReportMetric(unchanged.Seconds(), "s-unchanged")
				b.ReportMetric(float64(loop)/float64(unchanged), "x-faster-unchanged")
				b.ReportMetric(memory, "MiB-unchanged")
				b.ReportMetric(updated.Seconds(), "s-updated")
				b.ReportMetric(float64(loop)/float64(updated), "x-faster-updated")
				b.ReportMetric(memoryToUpdate, "MiB-updated")
			}
		})
	}
}

func TestHostLive(t *testing.T) {
	libvirt, dir := libvirttest.StartDaemon(t), t.TempDir()
	on := func(args ...string) result { return domkeep("", append([]string{"-c", libvirt.URI}, args...)...) }
	declare := func(vcpus, ports string) {
		write(t, dir, "a.xml", strings.Replace(named("a", "<vcpu current='"+vcpus+"'>4</vcpu>"), "<domain ",
			"<domain xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:free-ports='"+ports+"' ", 1))
	}
	declare("1", "many")
	on("lint", dir).is(t, 1, "dk:free-ports is no number of ports")
	declare("1", "1")
	on("sync", dir).is(t, 0)
	libvirt.Must(t, "start", "a", "--paused")
	declare("2", "3")
	on("drift", dir).is(t, 1, "controller pci")
	on("sync", dir, "--live", "--dry-run").is(t, 1, "a: running, would be changed live: ~ vcpu")
	on("sync", dir).is(t, 0, "waits for a restart")
	on("drift", dir).is(t, 0)
	on("drift", dir, "--live").is(t, 1, "the running VM needs: vcpu")
	Contains(t, libvirt.Must(t, "dumpxml", "a"), "current='1'")
	var items []syncItem
	Must(t, json.Unmarshal([]byte(on("sync", dir, "--live", "--json").is(t, 0, "1 changed live").stdout), &items))
	Same(t, fmt.Sprint(items[0].Changed, len(items[0].Live), len(items[0].Pending)), "true 1 0")
	on("drift", dir, "--live").is(t, 0)
	on("edit", "vm:a", "--set", "/domain/vcpu/@current=1", "-w", "--live").is(t, 0, "not changed live", "can crash QEMU")
	Contains(t, libvirt.Must(t, "dumpxml", "a"), "current='2'")
}
