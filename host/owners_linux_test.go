package host_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func part(name string, content ...string) string {
	return owned("q", "<domain type='qemu'><name>"+name+"</name>"+strings.Join(content, "")+"</domain>")
}

// settle syncs the files, and checks that the dry run had said the same and that a second sync has nothing to do.
func settle(t *testing.T, conn *host.Conn, files ...string) {
	t.Helper()
	_, foretold := syncAll(t, conn, host.SyncOptions{DryRun: true}, files...)
	results, actions := syncAll(t, conn, host.SyncOptions{}, files...)
	for _, r := range results {
		Must(t, r.Err)
		Same(t, r.Held.String(), "")
	}
	Same(t, foretold, actions)
	_, actions = syncAll(t, conn, host.SyncOptions{}, files...)
	Same(t, actions, strings.TrimSpace(strings.Repeat("unchanged ", len(files))))
}

// withoutRecord returns a VM's definition but for its <metadata>.
func withoutRecord(t *testing.T, libvirt *libvirttest.Daemon, name string) string {
	t.Helper()
	before, rest, _ := strings.Cut(libvirt.Definition(t, name), "<metadata>")
	_, after, _ := strings.Cut(rest, "</metadata>")
	return before + after
}

func TestWhatMovesBetweenOwnersStays(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	for i := range 4 {
		name, reversed, newOwner := fmt.Sprint("vm", i), i%2 == 1, i >= 2
		inOrder := func(files ...string) []string {
			if reversed {
				slices.Reverse(files)
			}
			return files
		}
		const nic, kept = "<interface type='user'/>", "<graphics type='vnc' autoport='yes' dk:passwd='keep'/>"
		const settings = "<genid/><title>x</title>"
		root, data := diskXML("vda", "/srv/root"+name), diskXML("vdb", "/srv/data"+name)
		first := []string{owned("p", named(name, settings, Devices(root, data, nic, display)))}
		if !newOwner {
			first = append(first, part(name, Devices("<watchdog model='i6300esb'/>")))
		}
		settle(t, conn, inOrder(first...)...)
		before, watchdog := withoutRecord(t, libvirt, name), "<watchdog model='i6300esb'/>"
		if newOwner {
			watchdog = ""
		}
		p := owned("p", named(name, Devices(root)))
		settle(t, conn, inOrder(p, part(name, settings, Devices(watchdog, data, nic, kept)))...)
		Same(t, withoutRecord(t, libvirt, name), before)

		// They are now the second owner's to remove.
		settle(t, conn, inOrder(p, part(name))...)
		lacks(t, withoutRecord(t, libvirt, name), "<interface", "<graphics", "<video", "/srv/data", "<title", "<genid")
	}
}

func TestOwnersOfOneDisplayConverge(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	for i, listening := range []string{
		"<graphics type='vnc' listen='127.0.0.2'/>",
		"<graphics type='vnc'><listen type='address' address='127.0.0.2'/></graphics>",
	} {
		name := fmt.Sprint("vm", i)
		p := owned("p", named(name, Devices(listening)))
		settle(t, conn, p, part(name, Devices("<graphics type='vnc' keymap='de'/>")))
		Contains(t, withoutRecord(t, libvirt, name), "listen='127.0.0.2'", "keymap='de'")
		libvirt.Define(t, strings.Replace(libvirt.Definition(t, name), "slot='0x02'", "slot='0x09'", 1))
		before := strings.Replace(withoutRecord(t, libvirt, name), " keymap='de'", "", 1)
		settle(t, conn, p, part(name, "<title>x</title>"))
		Same(t, strings.Replace(withoutRecord(t, libvirt, name), "  <title>x</title>\n", "", 1), before)
	}
}

func TestOwnersChangeAValueTogether(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	for _, step := range [][3]string{{"2", "2", "2"}, {"4", "4", "4"}, {"3", "", "3"}, {"", "5", "5"}, {"1", "", "1"}} {
		vcpu := func(count string) string { return strings.Replace("<vcpu>"+count+"</vcpu>", "<vcpu></vcpu>", "", 1) }
		settle(t, conn, owned("p", named("a", vcpu(step[0]))), part("a", "<title>x</title>", vcpu(step[1])))
		Contains(t, libvirt.Definition(t, "a"), ">"+step[2]+"</vcpu>")
	}
	twin := named("b", Devices("<interface type='user'/>"))
	settle(t, conn, owned("p", twin), owned("q", twin))
	Same(t, len(nicsOf(dumpOf(t, libvirt, "b"))), 2)
}

func TestADiskMovesBetweenVMsInOneSync(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	vm := func(name string, more ...string) string {
		return named(name, Devices(append(more, diskXML("vda", "/srv/"+name))...))
	}
	data := diskXML("vdb", "/srv/data")
	settle(t, conn, vm("a"), vm("b", data))
	settle(t, conn, vm("a", data), vm("b"))
	settle(t, conn, vm("new", data), vm("a"), vm("b"))
	Contains(t, libvirt.Definition(t, "new"), "/srv/data")
	lacks(t, libvirt.Definition(t, "a")+libvirt.Definition(t, "b"), "/srv/data")
}

func TestAnImageIsTakenUnderAnyName(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	held := func(file string) string { return syncOne(t, conn, file).Held.String() }
	libvirt.Must(t, "pool-create-as", "images", "dir", "--target", libvirt.Dir+"/images", "--build")
	libvirt.Must(t, "vol-create-as", "images", "one", "1M", "--format", "qcow2")
	byPath := diskXML("vda", libvirt.Dir+"/images/one")
	syncOne(t, conn, named("a", Devices(byPath)))

	// The first VM's file is not among those that are synced.
	Contains(t, held(named("renamed", Devices(byPath))), "in use by the VM a")
	Contains(t, held(named("b", Devices("<disk type='volume'><source pool='images' volume='one'/><target dev='vda'/></disk>"))), "in use by the VM a")
	libvirt.Must(t, "snapshot-create-as", "a", "--disk-only")
	Contains(t, held(named("b", Devices(byPath))), "in use by the VM a")

	for _, use := range []string{"<readonly/>", "<shareable/>"} {
		name := strings.Trim(use, "</>")
		disk := func(use string) string {
			return Devices("<disk type='file'><source file='/srv/" + name + "'/><target dev='vda'/>" + use + "</disk>")
		}
		syncOne(t, conn, named(name+"1", disk(use)))
		syncOne(t, conn, named(name+"2", disk(strings.Replace(use, "<readonly/>", "", 1))))
		Contains(t, held(named(name+"1", disk(""))), "in use by the VM "+name+"2")
		Contains(t, libvirt.Definition(t, name+"1"), use)
	}
}
