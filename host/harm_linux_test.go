package host_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

const policy = "xmlns:dk='https://github.com/domkeep/domkeep/policy'"

func owned(owner, domain string) string {
	return strings.Replace(domain, "<domain ", "<domain "+policy+" dk:owner='"+owner+"' ", 1)
}

func syncAll(t *testing.T, conn *host.Conn, o host.SyncOptions, domains ...string) (results []host.Result, actions string) {
	t.Helper()
	results, err := conn.Sync(ctx, documents(t, domains...), o)
	Must(t, err)
	for _, r := range results {
		actions += " " + string(r.Action)
	}
	return results, actions[1:]
}

// nicsOf lists the VLAN of each NIC, or "-", with its MAC.
func nicsOf(dump element) (nics []string) {
	for _, nic := range dump.at("devices").all("interface") {
		nics = append(nics, nic.at("vlan", "tag").attr("id")+"-"+nic.at("mac").attr("address"))
	}
	return nics
}

func TestCases(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn, current := connect(t, libvirt.URI), ""
	file := func(name string) string { return string(Read(t, "cases/"+current+"/"+name+".xml")) }
	begin := func(name string, attach bool) element {
		_, _ = libvirt.Virsh("undefine", "a", "--keep-nvram") // the first case has none
		current = name
		syncOne(t, conn, file("previous"))
		if attach {
			libvirt.Must(t, "attach-device", "a", libvirt.Write(t, "device.xml", Read(t, "cases/"+name+"/attached.device")), "--config")
		}
		return dumpOf(t, libvirt, "a")
	}
	nics := func(file string) []string {
		Same(t, syncOne(t, conn, file).Held.String(), "")
		return nicsOf(dumpOf(t, libvirt, "a"))
	}

	old := nicsOf(begin("removal-does-not-stick", false))
	Same(t, fmt.Sprint(nics(file("desired"))), fmt.Sprint(old[1:]))

	old = nicsOf(begin("added-nic-gets-vlan", false))
	now := nics(file("desired"))
	Same(t, len(now) == 2 && strings.Count(fmt.Sprint(now), "9-") == 1, true)
	Contains(t, fmt.Sprint(now), old[0])

	old = nicsOf(begin("foreign-nic-taken", true))
	Same(t, len(nics(file("desired"))), 2)
	Same(t, fmt.Sprint(nics(file("previous"))), fmt.Sprint(old))

	before := begin("foreign-disk-taken", true)
	Contains(t, syncOne(t, conn, file("desired")).Held.String(), "HELD (clash)", "another writer's")
	Same(t, fmt.Sprint(dumpOf(t, libvirt, "a").at("devices")), fmt.Sprint(before.at("devices")))
	results, _ := syncAll(t, conn, host.SyncOptions{Force: xpath.Selector("//disk")}, file("desired"))
	Must(t, results[0].Err)
	lacks(t, libvirt.Definition(t, "a"), "theirs", "readonly")

	before = begin("second-folder", false)
	Contains(t, syncOne(t, conn, file("desired")).Held.String(), "HELD (wholesale)")
	Same(t, fmt.Sprint(dumpOf(t, libvirt, "a")), fmt.Sprint(before))
	for _, want := range []string{"recorded updated", "unchanged unchanged"} {
		_, actions := syncAll(t, conn, host.SyncOptions{Prune: true}, owned("x", file("previous")), owned("y", file("desired")))
		Same(t, actions, want)
	}
	Contains(t, libvirt.Definition(t, "a"), "base.qcow2", "<rng", "<tpm", nicsOf(before)[0][1:])
	lacks(t, libvirt.Definition(t, "a"), "policy")

	before = begin("typo-strips-vm", false)
	refused := trySync(t, conn, file("desired")).Err
	Fails(t, refused, "<device>", "did you mean <devices>?")
	Same(t, errors.Is(refused, host.ErrBadDomain), true)
	Same(t, fmt.Sprint(dumpOf(t, libvirt, "a")), fmt.Sprint(before))
	_, err := reconcile.Apply(Parse(t, libvirt.Definition(t, "a")), Parse(t, file("desired")), reconcile.Options{Previous: Parse(t, file("previous"))})
	Fails(t, err, "did you mean <devices>?")

	begin("spice-never-converges", false)
	syncOne(t, conn, file("desired"))
	Same(t, syncOne(t, conn, file("desired")).Action, host.Unchanged)
	libvirt.Define(t, strings.Replace(file("desired"), ">a<", ">fresh<", 1))
	Same(t, fmt.Sprint(dumpOf(t, libvirt, "a").at("devices", "graphics")), fmt.Sprint(dumpOf(t, libvirt, "fresh").at("devices", "graphics")))

	libvirt.Must(t, "undefine", "a")
	current = "prune-drops-nvram"
	libvirt.Define(t, file("defined"))
	for range 2 {
		results, _ = syncAll(t, conn, host.SyncOptions{Prune: true}, file("desired"))
		Same(t, fmt.Sprint(results[0].Err, len(results[0].Held)), "<nil> 0")
		Contains(t, libvirt.Definition(t, "a"), ">/srv/nvram/a.fd<")
	}

	libvirt.Must(t, "undefine", "a", "--keep-nvram")
	current = "false-pending"
	syncOne(t, conn, file("desired"))
	libvirt.Must(t, "start", "a", "--paused")
	Same(t, syncOne(t, conn, file("desired")).Pending.String(), "")
}

func TestTwoVMsNeverShareAnImage(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn, disk := connect(t, libvirt.URI), Devices(diskXML("vda", "/srv/one.qcow2"))
	syncOne(t, conn, named("a", disk))
	syncOne(t, conn, named("b", Devices(diskXML("vda", "/srv/two.qcow2"))))
	results, actions := syncAll(t, conn, host.SyncOptions{}, named("a", disk), named("b", disk, "<title>x</title>"), named("copy", disk))
	Same(t, actions, "unchanged updated held")
	Contains(t, results[2].Held.String(), "in use by the VM a")
	Same(t, results[1].Held[0].Harm, diff.HarmClash)
	Contains(t, libvirt.Definition(t, "b"), "two.qcow2", "<title>x<")
	Same(t, strings.Fields(libvirt.Must(t, "list", "--all", "--name"))[1], "b")
	lacks(t, libvirt.Must(t, "list", "--all"), "copy")
	_, actions = syncAll(t, conn, host.SyncOptions{Force: xpath.Selector(results[2].Held[0].Force)}, named("a", disk), named("copy", disk))
	Same(t, actions, "unchanged defined")
}

func TestOwnersShareAVM(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	part := func(content string) string {
		return owned("part", "<domain type='qemu'><name>a</name>"+content+"</domain>")
	}
	whole := owned("whole", named("a", "<vcpu>2</vcpu>"))
	for _, dryRun := range []bool{true, false} {
		_, actions := syncAll(t, conn, host.SyncOptions{DryRun: dryRun}, part("<title>x</title>"), whole)
		Same(t, actions, "updated defined")
	}
	results, _ := syncAll(t, conn, host.SyncOptions{}, part("<vcpu>4</vcpu>"))
	Contains(t, results[0].Held.String(), "the owner whole declares this otherwise")
	Contains(t, libvirt.Definition(t, "a"), ">2</vcpu>")
	lacks(t, libvirt.Definition(t, "a"), "<title>")
	_, err := conn.Sync(ctx, documents(t, whole, named("a")), host.SyncOptions{})
	Fails(t, err, "give each a dk:owner")
}

func TestPasswordsStayOutOfTheFileAndOnTheVM(t *testing.T) {
	t.Setenv("CONSOLE", "fromenv")
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	libvirt.Define(t, named("a", Devices(display)))
	short := Parse(t, libvirt.Definition(t, "a"))
	_, err := reconcile.Minimize(short)
	Must(t, err)
	lacks(t, short.String(), "hunter2")
	for _, prune := range []bool{false, true} {
		results, _ := syncAll(t, conn, host.SyncOptions{Prune: prune}, short.String())
		Same(t, fmt.Sprint(results[0].Err, results[0].Changes, results[0].Held), "<nil>  ")
		lacks(t, libvirt.Definition(t, "a"), "passwdValidTo")
	}
	syncOne(t, conn, strings.NewReplacer("'vnc'", "'spice'").Replace(short.String()))
	Contains(t, libvirt.Definition(t, "a"), "'spice'", "passwd='hunter2'")
	for source, want := range map[string]string{"env:CONSOLE": "fromenv", "file:" + libvirt.Write(t, "secret", []byte("fromfile\r\n")): "fromfile"} {
		r := syncOne(t, conn, strings.Replace(short.String(), "'keep'", "'"+source+"'", 1))
		Contains(t, libvirt.Definition(t, "a"), "passwd='"+want+"'")
		lacks(t, r.Changes.String()+recordIn(t, libvirt.Definition(t, "a")), want)
	}

	libvirt.Must(t, "undefine", "a")
	Fails(t, trySync(t, conn, short.String()).Err, "no password to keep")
	libvirt.Define(t, short.String())
	Contains(t, libvirt.Definition(t, "a"), "passwdValidTo='1970-")
	libvirt.Define(t, strings.NewReplacer("autoport='yes'", "", "<listen type='address'/>", "<listen type='socket'/>").Replace(libvirt.Definition(t, "a")))
	libvirt.Must(t, "start", "a", "--paused")
	Contains(t, libvirt.Must(t, "qemu-monitor-command", "a", "--hmp", "info vnc"), "Auth: vnc")
}

func TestTheDryRunAsksLibvirt(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	const uuid = "<uuid>6f1c2a7e-3b58-4d09-9a41-52c7e0d8b3f6</uuid>"
	const noStart = "<memoryBacking><hugepages><page size='3' unit='GiB'/></hugepages></memoryBacking>"
	syncOne(t, conn, named("a", uuid, noStart))
	syncOne(t, conn, named("b"))
	before := libvirt.Definition(t, "a") + libvirt.Definition(t, "b")
	results, actions := syncAll(t, conn, host.SyncOptions{DryRun: true},
		named("a", noStart, "<title>x</title>"), named("b", Devices("<video><model type='vbox'/></video>")), named("c", uuid),
		named("d", Devices("<interface type='user'/>")),
		named("e", "<description>"+strings.Repeat(`"`, 1<<20)+"</description>"))
	Same(t, actions, "updated failed failed defined failed")
	Contains(t, fmt.Sprint(results[0].Warnings), "may not start on this host")
	Fails(t, results[1].Err, "video model", "cannot tell whether")
	Fails(t, results[2].Err, `the VM "a" has this UUID`)
	Fails(t, results[4].Err, "4 MiB")
	Same(t, libvirt.Definition(t, "a")+libvirt.Definition(t, "b"), before)
	Same(t, len(strings.Fields(libvirt.Must(t, "list", "--all", "--name"))), 2)
}
