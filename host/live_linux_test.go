package host_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/pcie"
)

// liveVM is the model of a VM that is changed while it runs. It has no guest, so only SCSI disks can be unplugged.
type liveVM struct {
	dir, title, medium, link, password, note string
	vcpus, nics, virtio, modules, iops, pin  int
	rng, channel                             bool
	scsi                                     [3]bool
}

func (m liveVM) file() string {
	when := func(condition bool, xml string) string { return map[bool]string{true: xml}[condition] }
	disk := func(target, bus, more string) string {
		return fmt.Sprintf("<disk type='file'><source file='%s/%s.img'/><target dev='%[2]s' bus='%s'/>%s</disk>", m.dir, target, bus, more)
	}
	devices := disk("vda", "virtio", when(m.iops > 0, fmt.Sprintf("<iotune><read_iops_sec>%d</read_iops_sec></iotune>", m.iops))) +
		"<disk type='file' device='cdrom'>" + when(m.medium != "", "<source file='"+m.dir+"/"+m.medium+".img'/>") + "<target dev='sdz' bus='sata'/></disk>" +
		"<controller type='scsi' model='virtio-scsi'/><controller type='virtio-serial'/><controller type='usb' model='none'/>" +
		"<graphics type='vnc' passwd='" + m.password + "'><listen type='socket'/></graphics>" +
		"<interface type='user'><mac address='52:54:00:00:00:01'/><model type='virtio'/><link state='" + m.link + "'/></interface>" +
		strings.Repeat("<interface type='user'><model type='virtio'/></interface>", m.nics) +
		strings.Repeat("<memory model='dimm'><target><size unit='MiB'>128</size><node>0</node></target></memory>", m.modules) +
		when(m.rng, "<rng model='virtio'><backend model='builtin'/></rng>") +
		when(m.channel, "<channel type='pty'><target type='virtio' name='org.example.0'/></channel>")
	for i := range m.virtio {
		devices += disk("vd"+string(rune('b'+i)), "virtio", "")
	}
	for i, present := range m.scsi {
		devices += when(present, disk("sd"+string(rune('a'+i)), "scsi", ""))
	}
	for i := 1; i <= 12; i++ {
		devices += fmt.Sprintf("<controller type='pci' index='%d' model='pcie-root-port'/>", i)
	}
	return "<domain type='qemu'><name>a</name>" + when(m.title != "", "<title>"+m.title+"</title>") +
		when(m.note != "", "<metadata><app:note xmlns:app='urn:app'><app:text>"+m.note+"</app:text></app:note></metadata>") +
		fmt.Sprintf("<maxMemory slots='4' unit='GiB'>2</maxMemory><vcpu current='%d'>4</vcpu>", m.vcpus) +
		when(m.pin > 0, "<cputune><vcpupin vcpu='0' cpuset='0'/></cputune>") +
		"<os><type arch='x86_64' machine='q35'>hvm</type></os><features><acpi/></features>" +
		"<cpu><numa><cell cpus='0-3' memory='128' unit='MiB'/></numa></cpu>" + Devices(devices) + "</domain>"
}

func (m *liveVM) change(r *rand.Rand) {
	pick := func(values ...string) string { return values[r.IntN(len(values))] }
	[]func(){
		func() { m.title = pick("", "one", "two") },
		func() { m.note = pick("", "x", "y") },
		func() { m.medium = pick("", "cd1", "cd2") },
		func() { m.link = pick("up", "down") },
		func() { m.password = pick("first", "second") },
		func() { m.iops = 100 * r.IntN(3) },
		func() { m.vcpus = min(m.vcpus+1, 4) },
		func() { m.nics = min(m.nics+1, 2) },
		func() { m.virtio = min(m.virtio+1, 2) },
		func() { m.modules = min(m.modules+1, 2) },
		func() { m.rng, m.channel, m.pin = true, true, 1 },
		func() { i := r.IntN(3); m.scsi[i] = !m.scsi[i] },
		func() { i := r.IntN(3); m.scsi[i] = !m.scsi[i] },
	}[r.IntN(13)]()
}

// check compares the model with what QEMU's monitor and libvirt's dumps say.
func (m liveVM) check(t *testing.T, libvirt *libvirttest.Daemon) {
	t.Helper()
	monitor := func(command string) string { return libvirt.Must(t, "qemu-monitor-command", "a", "--hmp", command) }
	blocks, tree := monitor("info block"), monitor("info qtree")
	count := func(driver string) int { return strings.Count(tree, "dev: "+driver+",") }
	Same(t, strings.Count(monitor("info cpus"), "CPU #"), m.vcpus)
	Same(t, strings.Count(monitor("info memory-devices"), "[dimm]"), m.modules)
	Same(t, [...]int{count("virtio-net-pci"), count("virtio-blk-pci")}, [...]int{1 + m.nics, 1 + m.virtio})
	Same(t, [...]bool{count("virtio-rng-pci") == 1, count("virtserialport") == 1}, [...]bool{m.rng, m.channel})
	Same(t, strings.Join(regexp.MustCompile(`cd\d`).FindStringSubmatch(blocks), ""), m.medium)
	Same(t, strings.Contains(blocks, "iops_rd="), m.iops > 0)
	Same(t, strings.Contains(blocks, fmt.Sprintf("iops_rd=%d ", m.iops)), m.iops > 0)
	for i, present := range m.scsi {
		Same(t, strings.Contains(blocks, "/sd"+string(rune('a'+i))+".img"), present)
	}
	running := libvirt.Must(t, "dumpxml", "a", "--security-info")
	Contains(t, running, "passwd='"+m.password+"'", "<link state='"+m.link+"'/>")
	Same(t, strings.Contains(running, "<title>"+m.title+"<"), m.title != "")
	Same(t, strings.Contains(running, ">"+m.note+"</app:text>"), m.note != "")
	Same(t, strings.Contains(running, "<vcpupin "), m.pin > 0)
	Same(t, placesIn(t, running), placesIn(t, libvirt.Definition(t, "a")))
}

// placesIn lists the MAC, the target and the address of each device on PCI.
func placesIn(t *testing.T, xml string) string {
	d := etree.NewDocument()
	Must(t, d.ReadFromString(xml))
	var places []string
	for _, address := range d.FindElements("/domain/devices/*/address[@type='pci']") {
		place := address.Parent().Tag
		for _, e := range append(address.Parent().FindElements("mac"), address) {
			for _, a := range e.Attr {
				place += " " + a.Value
			}
		}
		places = append(places, place)
	}
	slices.Sort(places)
	return strings.Join(places, "\n")
}

// startLive starts a VM of the model, and returns a function that syncs the model live.
func startLive(t *testing.T) (*libvirttest.Daemon, *host.Conn, *liveVM, func(host.SyncOptions) host.Result) {
	libvirt := libvirttest.StartDaemon(t)
	conn, m, sync := startLiveOn(t, libvirt)
	return libvirt, conn, m, sync
}

func startLiveOn(t *testing.T, libvirt *libvirttest.Daemon) (*host.Conn, *liveVM, func(host.SyncOptions) host.Result) {
	for _, name := range strings.Fields("vda vdb vdc sda sdb sdc sdd cd1 cd2") {
		libvirt.Write(t, name+".img", make([]byte, 1<<16))
	}
	conn, m := connect(t, libvirt.URI), &liveVM{dir: libvirt.Dir, vcpus: 1, link: "up", password: "first", scsi: [3]bool{true}}
	syncOne(t, conn, m.file())
	libvirt.Must(t, "start", "a", "--paused")
	return conn, m, func(o host.SyncOptions) host.Result {
		t.Helper()
		o.Live, o.Patience = true, time.Second
		results, err := conn.Sync(ctx, []*domainxml.Document{Parse(t, m.file())}, o)
		Must(t, err)
		Must(t, results[0].Err)
		return results[0]
	}
}

func TestARunningVMFollowsSeededChanges(t *testing.T) {
	t.Parallel()
	libvirt, conn, m, sync := startLive(t)
	r, calls := rand.New(rand.NewPCG(25, 1)), 0
	for step := 0; step < 25 && !t.Failed(); step++ {
		for range 1 + r.IntN(3) {
			m.change(r)
		}
		if step%5 == 4 {
			syncOne(t, conn, m.file()) // A run that ended after the define leaves this state.
		}
		planned, made := sync(host.SyncOptions{DryRun: true}), sync(host.SyncOptions{})
		calls += len(made.Live)
		Same(t, fmt.Sprint(step, planned.Pending, made.Pending), fmt.Sprint(step, diff.Report{}, diff.Report{}))
		Same(t, len(planned.Live) > 0, len(made.Live) > 0)
		m.check(t, libvirt)
		drift, err := conn.Drift(ctx, []*domainxml.Document{Parse(t, m.file())}, host.SyncOptions{Live: true})
		Must(t, err)
		Same(t, drift[0].Live.String()+drift[0].Changes.String(), "")
	}
	t.Logf("FIGURE libvirt %s: a running VM took %d changes in 25 syncs", libvirt.Version, calls)
}

func TestWhatCannotBeDoneLiveWaitsWithItsReason(t *testing.T) {
	t.Parallel()
	libvirt, _, m, sync := startLive(t)
	m.vcpus, m.virtio = 3, 1
	sync(host.SyncOptions{})
	libvirt.Must(t, "attach-disk", "a", libvirt.Dir+"/sdd.img", "sdd", "--live")
	libvirt.Must(t, "metadata", "a", "urn:theirs", "--key", "b", "--set", "<y/>", "--live")
	sync(host.SyncOptions{})
	Contains(t, libvirt.Must(t, "dumpxml", "a"), "urn:theirs")
	libvirt.Must(t, "metadata", "a", "urn:theirs", "--remove", "--live")
	m.vcpus, m.virtio = 2, 0
	for _, prune := range []bool{false, true} {
		r := sync(host.SyncOptions{Prune: prune})
		Same(t, r.Live.String(), "")
		for what, reason := range map[string]string{"vcpu": "can crash QEMU", "disk vdb": "the guest has not", "disk sdd": "no file declared this disk"} {
			if !slices.ContainsFunc(r.Pending, func(c diff.Change) bool {
				return strings.HasPrefix(c.Summary, what) && strings.Contains(c.Waits, reason)
			}) {
				t.Errorf("%s does not wait because %s:\n%s", what, reason, r.Pending)
			}
		}
		Same(t, len(r.Pending), 3)
	}
	Contains(t, libvirt.Must(t, "dumpxml", "a"), "sdd.img", "current='3'")
	sync(host.SyncOptions{Force: xpath.Selector("//disk[target/@dev='sdd']")})
	lacks(t, libvirt.Must(t, "dumpxml", "a"), "sdd.img")
}

func TestWatchRevertsALiveChangeAtOnce(t *testing.T) {
	t.Parallel()
	libvirt, conn, m, sync := startLive(t)
	m.pin, m.medium = 1, "cd1"
	sync(host.SyncOptions{})
	byHand := [][]string{
		{"detach-disk", "a", "sda", "--live"}, {"blkdeviotune", "a", "vda", "--read-iops-sec", "5", "--live"},
		{"change-media", "a", "sdz", "--eject", "--live"}, {"desc", "a", "--title", "--live", "theirs"},
	}
	watching, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	var changed time.Time
	Must(t, conn.Watch(watching, func() ([]*domainxml.Document, error) { return []*domainxml.Document{Parse(t, m.file())}, nil }, host.WatchOptions{
		SyncOptions: host.SyncOptions{Live: true}, Interval: time.Hour,
		OnResult: func(r host.Result) {
			if r.Live != nil {
				t.Logf("FIGURE libvirt %s: %s was reverted %v after virsh had ended", libvirt.Version, byHand[0][0], time.Since(changed))
				byHand = byHand[1:]
			}
			if len(byHand) == 0 {
				stop()
			} else if r.Live != nil || changed.IsZero() {
				libvirt.Must(t, byHand[0]...)
				changed = time.Now()
			}
		},
	}))
	Same(t, watching.Err(), context.Canceled)
	m.check(t, libvirt)
}

func TestFreePortsStayFreeAsDevicesCome(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	sync := func(nics int) host.Result {
		file := strings.Replace(named("a", Devices(strings.Repeat("<interface type='user'><model type='virtio'/></interface>", nics))),
			"<domain ", "<domain xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:free-ports='2' ", 1)
		results, err := conn.Sync(ctx, []*domainxml.Document{Parse(t, file)}, host.SyncOptions{Live: true, Prune: true})
		Must(t, cmp.Or(err, results[0].Err))
		definition := libvirt.Definition(t, "a")
		taken := regexp.MustCompile(`bus='0x(0[1-9a-f]|1.)'`).FindAllString(definition, -1)
		Same(t, strings.Count(definition, "model='pcie-root-port'")-len(taken), 2)
		return results[0]
	}
	sync(0)
	libvirt.Must(t, "start", "a", "--paused")
	second := sync(2)
	Same(t, fmt.Sprint(len(second.Live), second.Pending), "2 ")
	third := sync(3)
	Same(t, third.Live.String(), "")
	Contains(t, third.Pending.String(), "interface", "has no free port for it", "dk:free-ports")
	Same(t, sync(3).Action, host.Unchanged)
	Same(t, strings.Count(libvirt.Must(t, "qemu-monitor-command", "a", "--hmp", "info qtree"), "dev: virtio-net-pci,"), 2)
}

func TestALegacyNICIsPluggedIntoAReservedSlot(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn, d := connect(t, libvirt.URI), Parse(t, named("a", Devices("<interface type='user'><model type='virtio'/></interface>")))
	Must(t, pcie.Options{Libvirt: conn.LibvirtVersion()}.ReserveSlots(d, 1))
	libvirt.Define(t, d.String())
	libvirt.Must(t, "start", "a", "--paused")
	r, err := conn.Update(ctx, "a", func(d *domainxml.Document) error {
		return xpath.Add(d, "/domain/devices", "<interface type='user'><model type='rtl8139'/></interface>", nil)
	}, host.UpdateOptions{Live: true})
	Must(t, err)
	Same(t, r.Pending.String(), "")
	Contains(t, libvirt.Must(t, "qemu-monitor-command", "a", "--hmp", "info qtree"), "dev: rtl8139,")
	Same(t, placesIn(t, libvirt.Must(t, "dumpxml", "a")), placesIn(t, libvirt.Definition(t, "a")))
}

func TestANICIsPluggedIntoTheRootBusOfAnI440FX(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	libvirt.Define(t, strings.Replace(named("a", Devices()), "machine='q35'", "machine='pc'", 1))
	libvirt.Must(t, "start", "a", "--paused")
	r, err := connect(t, libvirt.URI).Update(ctx, "a", func(d *domainxml.Document) error {
		return xpath.Add(d, "/domain/devices", "<interface type='user'/>", nil)
	}, host.UpdateOptions{Live: true})
	Must(t, err)
	Same(t, r.Pending.String(), "")
	Contains(t, libvirt.Must(t, "qemu-monitor-command", "a", "--hmp", "info qtree"), "dev: rtl8139,")
}

func TestAnEditUnplugsOnlyWhatItRemoves(t *testing.T) {
	t.Parallel()
	libvirt, conn, _, _ := startLive(t)
	libvirt.Must(t, "detach-disk", "a", "sda", "--config")
	r, err := conn.Update(ctx, "a", ensure("/domain/title", "new"), host.UpdateOptions{Live: true})
	Must(t, err)
	Contains(t, libvirt.Must(t, "dumpxml", "a"), "<title>new</title>", "sda.img")
	Contains(t, r.Pending.String(), "disk sda removed")
}

func TestAVMThatWasChangedLiveMigrates(t *testing.T) {
	t.Parallel()
	source, target := libvirttest.StartDaemon(t), libvirttest.StartDaemon(t)
	source.BecomeOwnHost(t)
	target.BecomeOwnHost(t)
	_, m, sync := startLiveOn(t, source)
	m.vcpus, m.nics, m.virtio, m.modules, m.iops, m.rng, m.channel, m.medium, m.scsi = 3, 1, 2, 1, 100, true, true, "cd1", [3]bool{false, true}
	Same(t, sync(host.SyncOptions{}).Pending.String(), "")
	definition := source.Write(t, "definition.xml", []byte(source.Definition(t, "a")))
	Must(t, source.Migrate("a", target, "--persistent", "--persistent-xml", definition))
	m.check(t, target)
	drift, err := connect(t, target.URI).Drift(ctx, []*domainxml.Document{Parse(t, m.file())}, host.SyncOptions{Live: true})
	Must(t, cmp.Or(err, drift[0].Err))
	Same(t, drift[0].Live.String()+drift[0].Changes.String(), "")
}

func TestALiveRunThatIsCutBetweenTwoStepsGoesOn(t *testing.T) {
	t.Parallel()
	libvirt, _, m, sync := startLive(t)
	m.vcpus, m.nics, m.virtio, m.iops, m.title, m.scsi = 2, 1, 1, 100, "one", [3]bool{false, true}
	// These are the procedures that detach, attach, limit I/O and set vCPUs. Each run gets one of them through.
	isStep := map[uint32]bool{392: true, 160: true, 252: true, 199: true}
	runs := 0
	for cut := true; cut; runs++ {
		var steps atomic.Int32
		uri := libvirt.Proxy(t, func(procedure uint32, _ []byte) bool { return !isStep[procedure] || steps.Add(1) == 1 })
		_, err := connect(t, uri).Sync(ctx, []*domainxml.Document{Parse(t, m.file())}, host.SyncOptions{Live: true})
		if cut = errors.Is(err, host.ErrConnection); runs > 10 {
			t.Fatal("the runs make no progress:", err)
		}
		Contains(t, libvirt.Definition(t, "a"), "<title>one<", "vdb.img", "sdb.img", "current='2'")
	}
	Same(t, runs, 6)
	Same(t, sync(host.SyncOptions{}).Live.String(), "")
	m.check(t, libvirt)
}

func TestALiveChangeNamesNothingThatLibvirtDerives(t *testing.T) {
	t.Parallel()
	_, _, m, sync := startLive(t)
	m.medium = "cd1"
	sync(host.SyncOptions{})
	m.medium, m.vcpus = "cd2", 2
	made := sync(host.SyncOptions{}).Live
	Contains(t, made.String(), "cd2.img", "current")
	Same(t, len(made), 2)
}

func TestAGuestThatIgnoresARequestIsAwaitedOnce(t *testing.T) {
	t.Parallel()
	_, conn, m, sync := startLive(t)
	m.virtio = 1
	sync(host.SyncOptions{})
	m.virtio = 0
	sync(host.SyncOptions{})
	limited, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	results, err := conn.Sync(limited, []*domainxml.Document{Parse(t, m.file())}, host.SyncOptions{Live: true, Patience: time.Hour})
	Must(t, err)
	Contains(t, results[0].Pending.String(), "disk vdb", "the guest has not")
}

func TestANICMovesToAnotherNetworkLive(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartSystem(t)
	for _, name := range []string{"left", "right"} {
		libvirt.Must(t, "net-create", libvirt.Write(t, "net.xml", []byte("<network><name>"+name+"</name><forward mode='open'/><bridge name='"+name+"'/><dns enable='no'/><ip address='10.0."+fmt.Sprint(len(name))+".1' prefix='24'/></network>")))
	}
	conn := connect(t, libvirt.URI)
	on := func(network string) []*domainxml.Document {
		return []*domainxml.Document{Parse(t, named("a", Devices("<interface type='network'><mac address='52:54:00:00:00:01'/><source network='"+network+"'/><model type='virtio'/></interface>")))}
	}
	syncOne(t, conn, on("left")[0].String())
	libvirt.Must(t, "start", "a", "--paused")
	results, err := conn.Sync(ctx, on("right"), host.SyncOptions{Live: true})
	Must(t, cmp.Or(err, results[0].Err))
	Same(t, results[0].Pending.String()+results[0].Held.String(), "")
	ports, err := libvirt.Command("ip", "-brief", "link", "show", "master", "right").Output()
	Must(t, err)
	Contains(t, string(ports), "vnet")
	results, err = conn.Drift(ctx, on("right"), host.SyncOptions{Live: true})
	Must(t, cmp.Or(err, results[0].Err))
	Same(t, results[0].Live.String(), "")
}
