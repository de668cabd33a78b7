package host_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// pull returns what a file becomes, or for "" the new file of the VM a.
func pull(t *testing.T, conn *host.Conn, file string) *reconcile.Merged {
	t.Helper()
	var files []*domainxml.Document
	if file != "" {
		files = append(files, Parse(t, file))
	}
	results, err := conn.Pull(ctx, files, host.PullOptions{Names: map[host.Kind][]string{host.KindDomain: {"a"}}})
	Must(t, err)
	Must(t, results[0].Err)
	return results[0].Merged
}

var (
	syncsRecord = regexp.MustCompile(`(?s)<domkeep:sync.*</domkeep:sync>|</?metadata>`)
	controllers = regexp.MustCompile(`<controller type='[\w-]+'`)
	comments    = regexp.MustCompile(`<!--.*?-->`)
)

// settingsIn returns the lines of a dump, sorted, with each address on one line with the MAC or target before it.
func settingsIn(t *testing.T, dump string) string {
	lines := strings.Split(syncsRecord.ReplaceAllString(dump, ""), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	slices.Sort(lines)
	var kinds []string // libvirt reads the controllers kind by kind, in the order of the first of each.
	for _, kind := range controllers.FindAllString(dump, -1) {
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return strings.Join(lines, "\n") + "\n" + placesIn(t, dump) + fmt.Sprint(kinds)
}

// A VM is changed by hand and in its file, in turns. After each pull, a second daemon builds it from the file alone.
func TestAPulledFileRebuildsItsVM(t *testing.T) {
	t.Parallel()
	first, second := libvirttest.StartDaemon(t), libvirttest.StartDaemon(t)
	conn, other, rebuilds := connect(t, first.URI), connect(t, second.URI), 0
	for seed := range map[bool]int{false: 4, true: 60}[All()] {
		r := rand.New(rand.NewPCG(26, uint64(seed)))
		pick := func(values ...string) string { return values[r.IntN(len(values))] }
		nic := func() string {
			return "<interface type='bridge'><source bridge='" + pick("lan", "wan", "dmz") + "'/><model type='virtio'/></interface>"
		}
		file := "<!-- A router. -->\n<domain type='qemu'>\n  <name>a</name>\n  <memory unit='MiB'>64</memory>\n  <os><type arch='x86_64' machine='" + pick("q35", "pc") +
			"'>hvm</type></os>\n  <devices>\n    <!-- root -->\n    <disk type='file'><source file='/root.img'/><target dev='vda'/></disk>\n    " + nic() + "\n  </devices>\n</domain>\n"
		syncOne(t, conn, file)
		for step := 0; step < 8 && !t.Failed(); step++ {
			name := pick("vdb", "vdc", "sdb", "sdc")
			edit := func(old, fresh string) { // libvirt refuses a third tablet, for want of a port.
				_, _ = first.Virsh("define", first.Write(t, "edited.xml", []byte(strings.Replace(first.Definition(t, "a"), old, fresh, 1))))
			}
			for range 1 + r.IntN(3) {
				// Some of these find nothing to change, or are refused.
				_, _ = first.Virsh([][]string{
					{"attach-disk", "a", "/" + name + ".img", name, "--config", "--sourcetype", "file"}, {"detach-disk", "a", name, "--config"},
					{"attach-interface", "a", "bridge", pick("lan", "wan"), "--model", pick("virtio", "e1000"), "--config"},
					{"detach-interface", "a", "bridge", "--config", "--mac", regexp.MustCompile(`52:54:[\w:]+|$`).FindString(first.Definition(t, "a"))},
					{"setmaxmem", "a", pick("96M", "128M"), "--config"}, {"desc", "a", "--config", pick("one", "two")},
					{"blkdeviotune", "a", "vda", "--config", "--read-iops-sec", pick("0", "5")}, {"setvcpus", "a", pick("2", "4"), "--config", "--maximum"},
				}[r.IntN(8)]...)
			}
			switch r.IntN(6) {
			case 0:
				edit("</devices>", pick("<rng model='virtio'><backend model='builtin'/></rng>", "<input type='tablet' bus='usb'/>", "<serial type='pty'/>")+"</devices>")
			case 1:
				edit("<memballoon model='virtio'", "<memballoon freePageReporting='on' autodeflate='on' model='virtio' ")
			}
			// This edit of the file is not synced before the pull.
			unsynced := pick("", "<title>"+fmt.Sprint(step)+"</title>", nic())
			switch {
			case strings.HasPrefix(unsynced, "<title>"):
				file = strings.Replace(regexp.MustCompile(`<title>.*</title>`).ReplaceAllString(file, ""), "</name>", "</name>"+unsynced, 1)
			case strings.Count(file, "<interface") < 4:
				file = strings.Replace(file, "<!-- root -->", unsynced+"<!-- root -->", 1)
			default:
				unsynced = ""
			}
			before, byHand, pulled := file, first.Definition(t, "a"), pull(t, conn, file)
			Same(t, fmt.Sprint(pulled.Conflicts), "[]")
			Same(t, fmt.Sprint(comments.FindAllString(string(pulled.Marked), -1)), fmt.Sprint(comments.FindAllString(file, -1)))
			file = string(pulled.Marked)
			// Until the sync, nothing tells a new NIC from its twin that the host has lost.
			if !strings.HasPrefix(unsynced, "<interface") {
				Same(t, string(pull(t, conn, file).Marked), file)
			}

			synced := syncOne(t, conn, file)
			Same(t, synced.Held.String(), "")
			if unsynced == "" {
				Same(t, settingsIn(t, first.Definition(t, "a")), settingsIn(t, byHand))
			}
			Same(t, len(synced.Changes) > 0, unsynced != "")
			file = string(pull(t, conn, file).Marked) // This writes down the MAC of a new NIC.
			Same(t, syncOne(t, conn, file).Changes.String(), "")
			for _, from := range []string{file, string(pull(t, conn, "").Marked)} {
				syncOne(t, other, from)
				Same(t, settingsIn(t, second.Definition(t, "a")), settingsIn(t, first.Definition(t, "a")))
				second.Must(t, "undefine", "a")
				rebuilds++
			}
			if t.Failed() {
				t.Logf("seed %d, step %d, %s:\n%s\nbefore:\n%s\nby hand:\n%s\npulled:\n%s", seed, step, unsynced, synced.Changes, before, byHand, pulled.Marked)
			}
		}
		first.Must(t, "undefine", "a")
	}
	t.Logf("FIGURE libvirt %s: %d pulled files each gave their VM again", first.Version, rebuilds)
}

// A file is pulled for each domain of the corpus in both ways: as a new one, and into one that has only the name.
func TestPullTakesAllOfEachDomain(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn, count := connect(t, libvirt.URI), 0
	for i, file := range append(People(t), Corpus(t)...) {
		d := Parse(t, file.Data)
		if !All() && i%24 != 0 || d.Root().Attr("type") != "qemu" || d.Root().Child("name").SetText("a") != nil || strings.Contains(d.String(), "passwd=") || strings.Contains(d.String(), "00:00:00:00:00:00") {
			continue
		}
		if _, err := libvirt.Virsh("define", libvirt.Write(t, "a.xml", d.Bytes())); err != nil {
			continue
		}
		// libvirt changes a few of its own dumps when it defines them.
		if _, err := libvirt.Virsh("define", libvirt.Write(t, "a.xml", []byte(libvirt.Definition(t, "a")))); err == nil {
			byHand, bare := settingsIn(t, libvirt.Definition(t, "a")), "<domain type='qemu'>\n  <name>a</name>\n</domain>\n"
			fresh := string(pull(t, conn, "").Marked)
			syncOne(t, conn, bare)
			merged := string(pull(t, conn, bare).Marked)
			synced := trySync(t, conn, merged)
			Same(t, fmt.Sprintf("%s %v%s%s", file.Name, synced.Err, synced.Changes, synced.Held), file.Name+" <nil>")
			for _, from := range []string{fresh, merged} {
				libvirt.Must(t, "undefine", "a", "--keep-nvram")
				if synced := trySync(t, conn, from); synced.Err != nil {
					t.Errorf("%s: %v", file.Name, synced.Err)
					libvirt.Define(t, d.String())
				} else if got := settingsIn(t, libvirt.Definition(t, "a")); got != byHand {
					Same(t, fmt.Sprintln(file.Name, from == fresh)+got, byHand)
				}
			}
			count++
		}
		libvirt.Must(t, "undefine", "a", "--keep-nvram")
	}
	t.Logf("FIGURE libvirt %s: %d corpus domains were pulled in both ways, and each file gave its VM again", libvirt.Version, count)
	Same(t, count > 20, true)
}

func TestPullAfterASnapshotTakesTheOverlay(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn, image := connect(t, libvirt.URI), libvirt.Write(t, "a.img", make([]byte, 1<<16))
	file := named("a", Devices("<disk type='file'><source file='"+image+"'/><target dev='vda'/></disk>"))
	syncOne(t, conn, file)
	libvirt.Must(t, "snapshot-create-as", "a", "one", "--disk-only")
	pulled := string(pull(t, conn, file).Marked)
	Contains(t, pulled, "/a.one'", "type='qcow2'")
	Same(t, syncOne(t, conn, pulled).Action, host.Recorded)
}

func TestPullIsTheRemedyOfAHeldChange(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	disk := "<disk type='file'><source file='/old'/><target dev='vda'/></disk>"
	syncOne(t, conn, named("a", Devices(disk, display)))
	libvirt.Define(t, strings.Replace(libvirt.Definition(t, "a"), "/old", "/copy", 1))
	file := named("a", Devices(disk, "<graphics type='vnc'/>"))
	held := syncOne(t, conn, file).Held
	Same(t, len(held), 2)
	for _, c := range held {
		Contains(t, c.Summary, "; run domkeep pull, or ")
	}
	pulled := string(pull(t, conn, file).Marked)
	lacks(t, pulled, "hunter2", "/old")
	Same(t, syncOne(t, conn, pulled).Held.String(), "")
	Contains(t, libvirt.Definition(t, "a"), "/copy", "hunter2")
}

func TestWhatPullCannotDecideIsAConflict(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	with := func(vcpus, secret string) string {
		return named("a", "<vcpu>"+vcpus+"</vcpu>", Args("-fw_cfg", "name=opt/a,string="+secret))
	}
	kinds := func(file string) (text string) {
		for _, c := range pull(t, conn, file).Conflicts {
			text += string(c.Kind) + " " + c.Path + "\n"
			lacks(t, fmt.Sprint(c), "hunter")
		}
		return text
	}
	libvirt.Define(t, with("2", "hunter1"))
	Same(t, kinds(with("4", "hunter1")), "unknown /domain/vcpu\n") // There is no record yet.
	syncOne(t, conn, with("2", "hunter1"))
	Same(t, kinds(with("4", "hunter1")), "")
	libvirt.Define(t, strings.NewReplacer(">2</vcpu>", ">8</vcpu>", "hunter1", "hunter2").Replace(libvirt.Definition(t, "a")))
	Same(t, kinds(with("4", "hunter1")), "unknown /domain/qemu:commandline/qemu:arg[2]\nvalue /domain/vcpu\n")
}

func TestPullTakesOptionsButNotWhatIsIgnoredOrAnotherOwners(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	policy := func(attrs, file string) string {
		return strings.Replace(file, "<domain ", "<domain xmlns:dk='https://github.com/domkeep/domkeep/policy' "+attrs+" ", 1)
	}
	disk := func(target string) string {
		return "<disk type='file'><source file='/" + target + "'/><target dev='" + target + "'/></disk>"
	}
	files := []*domainxml.Document{
		Parse(t, policy(`dk:owner='storage'`, named("a", Devices(disk("vdb"))))),
		Parse(t, policy(`dk:owner='base' dk:undeclared='report' dk:ignore="//disk[target/@dev='vdd'] | //title"`, named("a", Devices(disk("vda")), Args("-no-reboot", "-boot", "menu=on")))),
	}
	_, err := conn.Sync(ctx, files, host.SyncOptions{})
	Must(t, err)
	libvirt.Define(t, strings.NewReplacer("</devices>", disk("vdc")+disk("vdd")+"</devices><title>theirs</title>", "/vdb'", "/moved'",
		"-no-reboot", "-no-shutdown", "menu=on", "menu=off").Replace(libvirt.Definition(t, "a")))
	drift, err := conn.Drift(ctx, files, host.SyncOptions{})
	Must(t, err)
	Contains(t, drift[1].Changes.String(), "vdc")
	lacks(t, drift[1].Changes.String()+drift[0].Changes.String(), "vdd", "title")

	results, err := conn.Pull(ctx, files, host.PullOptions{})
	Must(t, err)
	storage, base := string(results[0].Marked), string(results[1].Marked)
	Contains(t, storage, "/moved")
	lacks(t, storage, "vda", "vdc", "shutdown")
	Contains(t, base, "vdc", "-no-shutdown", "menu=off", "dk:ignore")
	lacks(t, base, "vdb", "dev='vdd'/>", "<title", "-no-reboot", "menu=on")
}

func TestPullLeavesOutAnIgnoredCPU(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	libvirt.Define(t, named("a", "<cpu><model>Nehalem</model></cpu>"))
	file := strings.Replace(named("a"), "<domain ", "<domain xmlns:dk='https://github.com/domkeep/domkeep/policy' dk:ignore='/domain/cpu' ", 1)
	syncOne(t, conn, file)
	lacks(t, string(pull(t, conn, file).Marked), "Nehalem")
}

func TestARebuiltDisplaysPasswordExpiresAsBefore(t *testing.T) {
	t.Parallel()
	first, second := libvirttest.StartDaemon(t), libvirttest.StartDaemon(t)
	conn, other := connect(t, first.URI), connect(t, second.URI)
	source := "'file:" + second.Write(t, "password", []byte("hunter3")) + "'"
	first.Define(t, named("a", Devices("<graphics type='vnc' passwd='hunter2' passwdValidTo='2030-01-01T00:00:00'/>")))
	dump := func(d *libvirttest.Daemon) string { return d.Must(t, "dumpxml", "--security-info", "a") }
	file := ""
	for _, year := range []string{"2030", "2031"} {
		first.Define(t, strings.Replace(dump(first), "'2030-", "'"+year+"-", 1))
		file = string(pull(t, conn, file).Marked)
		lacks(t, file, "hunter2")
		syncOne(t, conn, file)
		Contains(t, dump(first), "passwd='hunter2' passwdValidTo='"+year+"-01-01T00:00:00'")
		syncOne(t, other, strings.Replace(file, "'keep'", source, 1))
		Contains(t, dump(second), "passwd='hunter3' passwdValidTo='"+year+"-01-01T00:00:00'")
		Same(t, string(pull(t, conn, file).Marked), file)
		rebuilt := strings.Replace(file, "'keep'", source, 1)
		Same(t, string(pull(t, other, rebuilt).Marked), rebuilt)
	}
}

func TestPullMergesThePasswordsExpiry(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	source := "dk:passwd='file:" + libvirt.Write(t, "password", []byte("hunter2")) + "'"
	for _, form := range [][2]string{{source, "dk:expires"}, {source, "passwdValidTo"}, {"passwd='hunter2'", "passwdValidTo"}} {
		// The years are those of the last sync, the file, the host, and the result or a conflict.
		for _, years := range [][4]string{
			{"2030", "2030", "2031", "2031"}, {"2030", "2030", "", ""}, {"2030", "2032", "2030", "2032"}, {"2030", "", "2030", ""},
			{"", "", "2031", "2031"}, {"2030", "2032", "2031", "conflict"},
		} {
			expiry := func(name, year string) string {
				return map[bool]string{true: " " + name + "='" + year + "-01-01T00:00:00'"}[year != ""]
			}
			file := func(year string) string {
				return strings.Replace(named("a", Devices("<graphics type='vnc' "+form[0]+expiry(form[1], year)+"/>")),
					"<domain ", "<domain xmlns:dk='https://github.com/domkeep/domkeep/policy' ", 1)
			}
			syncOne(t, conn, file(years[0]))
			libvirt.Define(t, regexp.MustCompile(`passwd='hunter2'( passwdValidTo='[^']*')?`).ReplaceAllString(
				libvirt.Must(t, "dumpxml", "--security-info", "a"), "passwd='hunter2'"+expiry("passwdValidTo", years[2])))
			merged, got := pull(t, conn, file(years[1])), "conflict"
			if merged.Conflicts == nil {
				got = strings.TrimSuffix(strings.Join(regexp.MustCompile(`20\d\d-01-01T`).FindAllString(string(merged.Marked), -1), ""), "-01-01T")
			}
			Same(t, fmt.Sprint(form[1], years, got), fmt.Sprint(form[1], years, years[3]))
			libvirt.Must(t, "undefine", "a")
		}
	}
}
