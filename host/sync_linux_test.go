package host_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/host"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func documents(t testing.TB, domains ...string) (all []*domainxml.Document) {
	for _, xml := range domains {
		all = append(all, Parse(t, xml))
	}
	return all
}

func trySync(t *testing.T, conn *host.Conn, xml string) host.Result {
	t.Helper()
	results, err := conn.Sync(ctx, documents(t, xml), host.SyncOptions{})
	Must(t, err)
	return results[0]
}

func syncOne(t *testing.T, conn *host.Conn, xml string) host.Result {
	t.Helper()
	r := trySync(t, conn, xml)
	Must(t, r.Err)
	return r
}

var recordElement = regexp.MustCompile(`(?s)<domkeep:sync [^>]*>(.*)</domkeep:sync>`)

// recordIn reads a record as docs/hosts.md says.
func recordIn(t *testing.T, dump string) string {
	t.Helper()
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(recordElement.FindStringSubmatch(dump)[1])))
	Must(t, err)
	text, err := io.ReadAll(unpacked)
	Must(t, err)
	return string(text)
}

func TestSyncDefinesAdoptsAndLeavesAlone(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	var defines atomic.Int32
	conn := connect(t, libvirt.Proxy(t, func(procedure uint32, _ []byte) bool {
		if procedure == libvirttest.ProcDefine {
			defines.Add(1)
		}
		return true
	}))
	libvirt.Define(t, named("right", "<title>theirs</title>"))
	libvirt.Define(t, named("wrong", "<vcpu>4</vcpu>", Devices(display)))
	libvirt.Define(t, named("other"))
	other := libvirt.Definition(t, "other")
	desired := documents(t, named("new"), named("right"), named("wrong", "<vcpu>2</vcpu>"), named("refused", "<vcpu>many</vcpu>"),
		named("ignored", Devices(Args("-S"))), "<domain/>", named("inert", "<clock offset='utc' timezone='UTC'/>"))
	actions := func(do func() ([]host.Result, error)) (text string) {
		results, err := do()
		Must(t, err)
		for _, r := range results {
			text += fmt.Sprintf("%s=%s%s ", r.Name, r.Action, strings.Repeat("!", len(r.Warnings)))
		}
		return text
	}
	sync := func(o host.SyncOptions) string {
		return actions(func() ([]host.Result, error) { return conn.Sync(ctx, desired, o) })
	}
	Same(t, actions(func() ([]host.Result, error) { return conn.Drift(ctx, desired[:3], host.SyncOptions{}) }), "new=defined right=unchanged wrong=updated ")
	Same(t, sync(host.SyncOptions{DryRun: true}), "new=defined right=recorded wrong=updated refused=failed ignored=failed =failed inert=defined! ")
	_, err := conn.Sync(ctx, append(documents(t, named("new")), desired...), host.SyncOptions{})
	var twice *host.DuplicateError
	Same(t, errors.As(err, &twice) && *twice == host.DuplicateError{First: 0, Second: 1, Name: "new"}, true)
	Same(t, defines.Load(), 0)

	Same(t, sync(host.SyncOptions{}), "new=defined right=recorded wrong=updated refused=failed ignored=failed =failed inert=defined! ")
	Contains(t, libvirt.Definition(t, "right"), "<title>theirs<")
	Contains(t, libvirt.Definition(t, "wrong"), ">2</vcpu>", "hunter2")
	Same(t, libvirt.Definition(t, "other"), other)
	desired = append(desired[:3], desired[6])
	defines.Store(0)
	Same(t, sync(host.SyncOptions{}), "new=unchanged right=unchanged wrong=unchanged inert=unchanged! ")
	Same(t, defines.Load(), 0)

	Same(t, sync(host.SyncOptions{Prune: true}), "new=unchanged right=updated wrong=updated inert=unchanged! ")
	lacks(t, libvirt.Definition(t, "right"), "theirs")
	Contains(t, recordIn(t, libvirt.Definition(t, "right")), "<name>right</name>")
	names, err := conn.Names(ctx)
	Must(t, err)
	Same(t, strings.Join(names, " "), "inert new other right wrong")
}

// Each has a secret where SECRET stands, and a like item of another writer's where there can be one.
var secrets = []struct{ ours, theirs string }{
	{Devices("<graphics type='vnc' passwd='SECRET'/>"), ""},
	{Args("-fw_cfg", "name=opt/ours,string=SECRET"), Args("-fw_cfg", "name=opt/theirs,string=FOREIGN")},
	{Args("-object", "secret,id=ours,data=SECRET"), Args("-object", "secret,id=theirs,data=FOREIGN")},
	{Args("-smbios", "type=11,value=SECRET"), Args("-smbios", "type=11,value=FOREIGN")},
	{Args("-smbios", "type=1,serial=SECRET"), Args("-smbios", "type=1,sku=FOREIGN")},
	{Args("-append", "console=ttyS0 token=SECRET"), Args("-name", "FOREIGN")},
	{Args("-drive", "file=https://me:SECRET@a/b,if=none"), Args("-drive", "file=https://me:FOREIGN@a/b,if=none")},
	{"<qemu:commandline><qemu:env name='OURS' value='SECRET'/></qemu:commandline>", "<qemu:commandline><qemu:env name='THEIRS' value='FOREIGN'/></qemu:commandline>"},
	{"<metadata><a xmlns='urn:ours' x='SECRET'><b>SECRET</b></a></metadata>", ""},
	{"<description>password=SECRET</description><!-- SECRET -->", ""},
	{Sysinfo("<entry name='opt/ours'>SECRET</entry>"), Sysinfo("<entry name='opt/theirs'>FOREIGN</entry>")},
	{"<sysinfo type='smbios'><oemStrings><entry>SECRET</entry></oemStrings></sysinfo>", ""},
	{Devices("<disk type='network'><source protocol='https' name='a' query='sig=SECRET'><host name='h'/>" +
		"<cookies><cookie name='c'>SECRET</cookie></cookies></source><target dev='vda'/></disk>"), ""},
}

func TestSecretsChangeAndGoThoughTheRecordHasNone(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	for i, c := range secrets {
		name := fmt.Sprint("vm", i)
		with := func(secret string) string { return named(name, strings.ReplaceAll(c.ours, "SECRET", secret)) }
		syncOne(t, conn, with("hunterxa"))
		dump := libvirt.Definition(t, name)
		first := recordIn(t, dump)
		lacks(t, first, "hunter", fmt.Sprintf("%x", sha256.Sum256([]byte("hunterxa")))[:8])
		libvirt.Define(t, strings.Replace(dump, "</domain>", c.theirs+"</domain>", 1))
		Same(t, syncOne(t, conn, with("hunterxa")).Changes.String(), "")
		first = recordIn(t, libvirt.Definition(t, name))

		r := syncOne(t, conn, with("hunterxb"))
		dump = libvirt.Definition(t, name)
		Same(t, recordIn(t, dump), first)
		Contains(t, dump, "hunterxb")
		lacks(t, dump+r.Changes.String(), "hunterxa")

		syncAll(t, conn, host.SyncOptions{Force: xpath.Selector("//disk|//graphics")}, named(name))
		dump = libvirt.Definition(t, name)
		lacks(t, dump, "hunter", "withheld")
		Same(t, strings.Contains(dump, "FOREIGN"), c.theirs != "")
	}

	// Only its position tells ours from theirs, and that holds until someone changes the list.
	ours := named("tie", Args("-smbios", "type=11,value=hunterxa"))
	addTheirs := func(value string) {
		libvirt.Define(t, strings.Replace(libvirt.Definition(t, "tie"), "</domain>", Args("-smbios", "type=11,value="+value)+"</domain>", 1))
	}
	syncOne(t, conn, ours)
	addTheirs("foreignx")
	before := libvirt.Definition(t, "tie")
	Fails(t, trySync(t, conn, named("tie")).Err, "may or may not be", "virsh metadata")
	Same(t, libvirt.Definition(t, "tie"), before)
	Same(t, syncOne(t, conn, ours).Action, host.Recorded)
	syncOne(t, conn, named("tie"))
	Contains(t, libvirt.Definition(t, "tie"), "foreignx")
	lacks(t, libvirt.Definition(t, "tie"), "hunterxa")
}

func TestARecordThatCannotBeReadStopsItsVM(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	syncOne(t, conn, named("a", "<title>old</title>"))
	sound := libvirt.Definition(t, "a")
	packed := recordElement.FindStringSubmatch(sound)[1]
	var other bytes.Buffer
	packer := gzip.NewWriter(&other)
	_, err := packer.Write([]byte("<network/>"))
	Must(t, errors.Join(err, packer.Close()))
	for _, c := range [][3]string{
		{`version="2"`, `version="3"`, "newer than this domkeep"}, {`version="2"`, "", "damaged"}, {packed, "", "damaged"},
		{packed, packed[:40] + "AAAA" + packed[44:], "damaged"}, {packed, packed[:len(packed)-8], "damaged"},
		{packed, base64.StdEncoding.EncodeToString(other.Bytes()), "damaged"},
	} {
		libvirt.Define(t, strings.Replace(sound, c[0], c[1], 1))
		before := libvirt.Definition(t, "a")
		Fails(t, trySync(t, conn, named("a")).Err, c[2])
		Same(t, libvirt.Definition(t, "a"), before)
	}
	libvirt.Must(t, "metadata", "a", "https://github.com/domkeep/domkeep/sync", "--remove", "--config")
	Same(t, syncOne(t, conn, named("a")).Action, host.Recorded)
	Contains(t, libvirt.Definition(t, "a"), "<title>old<")

	// A clone has another VM's record, and a saved dump that is the desired domain has a stale one.
	libvirt.Define(t, regexp.MustCompile("<uuid>.*").ReplaceAllString(strings.Replace(sound, "<name>a<", "<name>clone<", 1), ""))
	Same(t, syncOne(t, conn, named("clone")).Action, host.Recorded)
	syncOne(t, conn, sound)
	Same(t, syncOne(t, conn, sound).Action, host.Unchanged)
	Same(t, strings.Count(libvirt.Definition(t, "a"), "</domkeep:sync>"), 1)
}

// testdata/records has a VM as each version of the record left it. Those files never change.
func TestAStoredRecordStillOpens(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	for _, version := range []string{"v1", "v2"} {
		libvirt.Define(t, string(Read(t, "records/"+version+".xml")))
		Same(t, syncOne(t, conn, named(version)).Held.String(), "")
		dump := libvirt.Definition(t, version)
		lacks(t, dump, "ours")
		Contains(t, dump, `version="2"`)
		Same(t, strings.Count(dump, "theirs"), 3)
	}
}

func TestARunningVMSaysWhatWaitsForARestart(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	first, second := named("a", "<vcpu>1</vcpu>", Args("-no-reboot")), named("a", "<vcpu>2</vcpu>")
	syncOne(t, conn, first)
	libvirt.Must(t, "start", "a", "--paused")
	r := syncOne(t, conn, first)
	Same(t, fmt.Sprint(r.Action, r.Running, len(r.Pending)), "unchangedtrue 0")
	for _, action := range []host.Action{host.Updated, host.Unchanged} {
		r = syncOne(t, conn, second)
		Same(t, fmt.Sprint(r.Action, len(r.Pending)), string(action)+"2")
		Contains(t, r.Pending.String(), "vcpu changed from 1 to 2", "-no-reboot")
	}
	Contains(t, libvirt.Must(t, "domstate", "a"), "paused")
	lacks(t, libvirt.Definition(t, "a"), "<alias", " id='1'>")

	// No record of the running VM has this NIC.
	const nic = "<interface type='user'><mac address='52:54:00:00:00:07'/><model type='virtio'/></interface>"
	libvirt.Must(t, "attach-device", "a", libvirt.Write(t, "nic.xml", []byte(nic)), "--live", "--config")
	syncOne(t, conn, named("a", Devices(nic)))
	for range 2 {
		Contains(t, syncOne(t, conn, first).Pending.String(), "interface 52:54:00:00:00:07")
	}
	libvirt.Must(t, "managedsave", "a")
	Contains(t, syncOne(t, conn, second).Pending.String(), "vcpu changed from 1 to 2")
	libvirt.Must(t, "start", "a", "--paused")
	Fails(t, trySync(t, conn, named("a", "<uuid>6f1c2a7e-3b58-4d09-9a41-52c7e0d8b3f6</uuid>")).Err, "another UUID")

	libvirt.Must(t, "undefine", "a")
	Fails(t, trySync(t, conn, first).Err, "transient")
}

// Every domain that libvirt takes is defined once, a quarter of them are changed, and no write is undone.
func TestTheCorpusSettles(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.StartDaemon(t)
	conn := connect(t, libvirt.URI)
	var desired []*domainxml.Document
	for i, file := range append(People(t), Corpus(t)...) {
		d := Parse(t, file.Data)
		if name := d.Root().Child("name"); name != nil && !bytes.Contains(file.Data, []byte("'uuid'")) {
			Must(t, name.SetText(fmt.Sprint("vm", i)))
			_ = d.Root().Child("uuid").Remove() // there may be none
			desired = append(desired, d)
		}
	}
	first, err := conn.Sync(ctx, desired, host.SyncOptions{Force: xpath.Selector("/*")}) // they share their images
	Must(t, err)
	second, err := conn.Sync(ctx, desired, host.SyncOptions{Prune: true})
	Must(t, err)
	defined := 0
	for i, r := range first {
		if r.Err == nil {
			defined++
		}
		refused := r.Err != nil && (strings.Contains(r.Err.Error(), "libvirt says") || strings.Contains(r.Err.Error(), "nothing was defined"))
		if !refused && (r.Action != host.Defined || second[i].Action != host.Unchanged) {
			t.Errorf("%s: %v, then %s %v\n%s", r.Name, r.Err, second[i].Action, second[i].Err, second[i].Changes)
		}
	}
	desired = slices.DeleteFunc(desired, func(d *domainxml.Document) bool { return len(d.Bytes())%4 > 0 })
	for _, d := range desired {
		Must(t, ensure("/domain/title", "changed")(d))
	}
	third, err := conn.Sync(ctx, desired, host.SyncOptions{})
	Must(t, err)
	for _, r := range third {
		if r.Action == host.Updated || !slices.ContainsFunc(first, func(f host.Result) bool { return f.Name == r.Name && f.Err == nil }) {
			continue
		}
		// Only a VM whose own dump libvirt refuses cannot be changed.
		if _, err := libvirt.Virsh("define", libvirt.Write(t, "own.xml", []byte(libvirt.Definition(t, r.Name)))); err == nil {
			t.Errorf("%s: %v", r.Name, r.Err)
		}
	}
	t.Logf("FIGURE sync defines %d domains on libvirt %s, and a second sync with Prune writes none", defined, libvirt.Version)
	Same(t, defined > 900, true)
}
