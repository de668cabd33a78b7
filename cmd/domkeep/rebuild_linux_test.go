package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// The first host is set up with virsh alone. The manual's recipe then makes the second from nothing.
func TestAHostIsRebuiltFromItsFolder(t *testing.T) {
	t.Parallel()
	first, second, dir := libvirttest.StartSystem(t), libvirttest.StartSystem(t), t.TempDir()
	for _, network := range []string{"office", "lab"} {
		xml := strings.Replace(readFile(t, Path("testdata/infrastructure/"+network+".network.xml")), `<forward mode="nat"/>`, `<forward mode="open"/>`, 1)
		first.Must(t, "net-define", first.Write(t, "net.xml", []byte(regexp.MustCompile(`(?s)<ip family='ipv6'.*?</ip>| ipv6='yes'`).ReplaceAllString(strings.Replace(xml, "<bridge", "<forward mode='open'/><bridge", 1), ""))))
		first.Must(t, "net-start", network)
		first.Must(t, "net-autostart", network)
	}
	first.Must(t, "pool-create-as", "passing", "dir", "--target", first.Dir) // A transient pool is no part of the host's definition.
	first.Must(t, "pool-define-as", "images", "dir", "--target", first.Dir+"/images")
	first.Must(t, "pool-start", "images", "--build")
	first.Must(t, "pool-autostart", "images")
	names := []string{"router", "node", "old pc"}
	for i, name := range names {
		first.Must(t, "vol-create-as", "images", fmt.Sprint(i), "1M", "--format", "qcow2")
		xml := named(name, Devices(fmt.Sprintf("<disk type='volume'><driver name='qemu' type='qcow2'/><source pool='images' volume='%d'/><target dev='vda'/></disk>", i)))
		first.Define(t, strings.Replace(xml, "'q35'", []string{"'q35'", "'q35'", "'pc'"}[i], 1))
		for k, network := range []string{"lab", "office", "lab"}[:3-i] {
			first.Must(t, "attach-interface", name, "network", network, "--model", "virtio", "--config", "--mac", fmt.Sprintf("52:54:00:00:0%d:0%d", i, k))
		}
	}
	// The router's last NIC is now in the slot of its first.
	first.Must(t, "detach-interface", "router", "network", "--config", "--mac", "52:54:00:00:00:00")
	first.Must(t, "attach-interface", "router", "network", "lab", "--model", "virtio", "--config")
	first.Define(t, strings.Replace(first.Definition(t, "node"), "</domain>",
		"<commandline xmlns='http://libvirt.org/schemas/domain/qemu/1.0'><arg value='-fw_cfg'/><arg value='name=opt/com.coreos/config,file="+first.Write(t, "node.ign", []byte(Config))+"'/></commandline></domain>", 1))
	first.Must(t, "autostart", "node")
	first.Must(t, "start", "router", "--paused")
	running := first.Must(t, "dumpxml", "router")

	self, err := os.Executable()
	Must(t, err)
	recipe := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(readFile(t, Path("docs/rebuild.md")))[1]
	cmd := exec.Command("bash", "-ec", programs+recipe)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SELF="+self, "OLD="+first.URI, "NEW="+second.URI)
	out, err := cmd.CombinedOutput()
	if Contains(t, string(out), "6 files: 6 created", "3 VMs, 2 networks, 1 pool: 6 defined", "6 files: 6 clean", "3 files: 3 clean"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	first.Must(t, "destroy", "router")
	places := regexp.MustCompile(`<mac address=.*|<address .*`)
	for _, name := range names {
		second.Must(t, "start", name, "--paused")
		Same(t, fmt.Sprint(places.FindAllString(second.Must(t, "dumpxml", name), -1)), fmt.Sprint(places.FindAllString(first.Definition(t, name), -1)))
	}
	domkeep(running, "check", "--abi", "-", write(t, dir, "running.xml", second.Must(t, "dumpxml", "router"))).is(t, 0)
	Contains(t, second.Must(t, "qemu-monitor-command", "node", "--hmp", "info roms")+second.Must(t, "dumpxml", "node"), "opt/com.coreos/config")
	Same(t, second.Must(t, "list", "--all", "--autostart", "--name"), first.Must(t, "list", "--all", "--autostart", "--name"))
	Contains(t, second.Must(t, "net-dumpxml", "office"), "dhcp-option=42", regexp.MustCompile(`<uuid>.*`).FindString(first.Must(t, "net-dumpxml", "office")))
	domkeep("", "drift", "-c", second.URI, filepath.Join(dir, "host"), "--live").is(t, 0, "6 clean")
	domkeep("", "pull", "-c", second.URI, filepath.Join(dir, "host")).is(t, 0, "6 unchanged")
	domkeep("", "edit", "-c", second.URI, "net:lab", "-w", "--live", "--add", "/network/ip=<dhcp><host name='x' ip='10.7.0.9'/></dhcp>").is(t, 0, "net:lab: changed live")
	domkeep("", "drift", "-c", second.URI, filepath.Join(dir, "host")).is(t, 1, "net:lab: + not declared")
	domkeep("", "get", "-c", second.URI, "/pool/target/path", "pool:images").is(t, 0, "/images")
	domkeep("", "get", "-c", second.URI, "/pool", "pool:none").is(t, 2, "no such pool", "pool-list")
}

func TestHostPull(t *testing.T) {
	libvirt, dir := libvirttest.StartDaemon(t), filepath.Join(t.TempDir(), "vms")
	on := func(args ...string) result { return domkeep("", append([]string{"-c", libvirt.URI}, args...)...) }
	for _, name := range []string{"..x", "-rf", "Web", "web", "a\\b"} {
		libvirt.Define(t, named(name, Devices("<graphics type='vnc' passwd='hunter2'/>")))
	}
	on("pull", dir, "--dry-run").is(t, 1, "5 created")
	Same(t, exists(dir), false)
	on("pull", dir, "web", "none").is(t, 2, "none: the host has no such VM", "1 created")
	on("drift", dir).is(t, 0, "Web has no file", "1 file: 1 clean", "4 on the host without a file")
	on("drift", dir, "--json").is(t, 0, `"unmanaged": true`)
	Same(t, strings.Contains(on("drift", dir+"/web.xml").is(t, 0).stdout, "without a"), false)
	var items []pullItem
	Must(t, json.Unmarshal([]byte(on("pull", dir, "--json").is(t, 0).stdout), &items))
	var files []string
	for _, item := range items {
		files = append(files, strings.TrimPrefix(item.File, dir+"/")+" "+string(item.Action))
		Contains(t, readFile(t, item.File), "dk:owner='admin'", "dk:undeclared='report'", "dk:passwd='keep'")
		Same(t, strings.Contains(readFile(t, item.File), "hunter2"), false)
	}
	Same(t, strings.Join(files, ", "), "%2Drf.xml created, %2E.x.xml created, Web.xml created, a%5Cb.xml created, web.xml unchanged")
	on("sync", dir).is(t, 0, "5 recorded")

	libvirt.Define(t, strings.Replace(libvirt.Definition(t, "web"), "</devices>", "<graphics type='spice'/></devices>", 1))
	libvirt.Must(t, "attach-disk", "web", "/b.img", "vdb", "--config", "--sourcetype", "file")
	on("drift", dir).is(t, 1, "disk vdb", "graphics spice")
	on("sync", dir).is(t, 0, "5 unchanged")
	on("pull", dir).is(t, 0, "web.xml: updated", "+ disk vdb added")
	on("drift", dir).is(t, 0)

	web := dir + "/web.xml"
	on("ignition", "set", "vm:web", "-w", "--inline", Path("testdata/node.ign")).is(t, 0)
	on("edit", "vm:web", "-w", "--add", "//qemu:commandline=<qemu:env name='TOKEN' value='hunter2'/>").is(t, 0)
	Contains(t, on("pull", dir).is(t, 0).stderr, "qemu:arg[2] may hold a secret", "'TOKEN'] may hold a secret")
	info, err := os.Stat(web)
	Must(t, err)
	Same(t, info.Mode().Perm(), 0o600)
	libvirt.Must(t, "domrename", "Web", "renamed")
	on("pull", dir).is(t, 2, "Web.xml has its UUID")
	libvirt.Must(t, "domrename", "renamed", "Web")

	write(t, dir, "web.xml", strings.Replace(readFile(t, web), ">64<", ">128<", 1))
	libvirt.Must(t, "setmaxmem", "web", "256M", "--config")
	on("pull", dir).is(t, 1, "conflict at /domain/memory", "theirs (the host): memory changed")
	marked := readFile(t, web)
	on("pull", dir).is(t, 2, "conflict marker", "web: it gets no new file")
	Same(t, readFile(t, web), marked)
	write(t, dir, "web.network.xml", "<network><name>web</name></network>")
	Same(t, strings.Contains(on("pull", dir, "web").is(t, 2).stderr, "stale copy"), false)
	Must(t, os.Remove(dir+"/web.network.xml"))

	libvirt.Must(t, "setmaxmem", "web", "64M", "--config")
	write(t, dir, "web.xml", named("web"))
	Same(t, strings.Contains(on("drift", web).is(t, 0, "1 right as far as compared").stdout, "clean"), false)
}
