package reconcile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/fuzz"
	"github.com/domkeep/domkeep/fwcfg"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/pcie"
	"github.com/domkeep/domkeep/qemuns"
	"github.com/domkeep/domkeep/reconcile"
)

func disk(dev, content string) string {
	return "<disk type='file'><source file='/" + dev + "'/><target dev='" + dev + "'/>" + content + "</disk>"
}

func nic(network, content string) string {
	return "<interface type='network'><source network='" + network + "'/>" + content + "</interface>"
}

// apply applies desired, and checks that the drift was what changed, and that an error changes nothing.
func apply(t *testing.T, live, desired *domainxml.Document, o reconcile.Options) (diff.Report, error) {
	t.Helper()
	before := live.String()
	drift := driftOf(t, live, desired, o)
	Same(t, live.String(), before)
	changes, err := reconcile.Apply(live, desired, o)
	if err != nil {
		Same(t, live.String(), before)
	} else if (len(drift) == 0) != (len(changes) == 0) || (len(drift.Made()) == 0) != (len(changes.Made()) == 0) {
		t.Errorf("drift:\n%v\nchanges:\n%v", drift, changes)
	}
	return changes, err
}

// settle is apply that also checks that no drift remains, and that a second call is idle.
func settle(t *testing.T, live, desired *domainxml.Document, o reconcile.Options) error {
	t.Helper()
	if _, err := apply(t, live, desired, o); err != nil {
		return err
	}
	return reapply(t, live, desired, o)
}

func reapply(t *testing.T, live, desired *domainxml.Document, o reconcile.Options) error {
	t.Helper()
	again := Parse(t, live.String())
	changes, err := apply(t, again, desired, o)
	if o.Previous != nil && errors.Is(err, domainxml.ErrAmbiguous) {
		return err // Previous is out of date by now, and several of the new devices may fit it
	}
	Must(t, err)
	Same(t, changes.Made().String()+again.String(), live.String())
	return nil
}

const (
	unchanged = "as it was"
	ignition  = "name=opt/com.coreos/config,file=/i"
	mine      = "<a:x xmlns:a='urn:a' k='1'/>"
	theirs    = "<b:y xmlns:b='urn:b'/>"
	defaults  = "<controller type='usb' index='0' model='qemu-xhci'/><input type='mouse' bus='ps2'/><memballoon model='virtio'/>"
	mac       = "<mac address='52:54:00:00:00:01'/>"
)

func TestApply(t *testing.T) {
	metadata := func(content string) string { return "<metadata>" + content + "</metadata>" }
	for _, c := range []struct {
		name, previous, desired, live, want string
		prune                               bool
	}{
		{name: "a number and its unit", desired: "<memory unit='GiB'>2</memory>", live: "<memory unit='KiB'>2</memory>", want: "<memory unit='GiB'>2</memory>"},
		{name: "a number without its unit", desired: "<memory>2048</memory>", live: "<memory unit='GiB'>1</memory>", want: "<memory>2048</memory>"},
		{name: "libvirt's respelling", desired: "<memory unit='MB'>100</memory><os><type machine='q35'>hvm</type></os>" + Devices(disk("vda", "<alias name='x'/><address type='pci'/>"), "<graphics type='vnc'/>"),
			live: "<memory>97657</memory><os><type arch='x86_64' machine='pc-q35-7.2'>hvm</type></os>" + Devices(disk("vda", "<address type='pci' bus='1'/>"), "<graphics type='vnc'/>"), want: unchanged},
		{name: "libvirt dumps a line end as a space", desired: Args("-fw_cfg", "opt/a,string=a&#10;b"), live: Args("-fw_cfg", "opt/a,string=a\nb"), want: unchanged},
		{name: "another machine", desired: "<os><type machine='pc'/></os>", live: "<os><type machine='pc-q35-7.2'/></os>", want: "<os><type machine='pc'/></os>"},
		{name: "a device changed by hand", desired: Devices(disk("vda", "")), live: Devices(strings.Replace(disk("vda", "<shareable/>"), "/vda", "/x", 1)), want: Devices(disk("vda", "<shareable/>"))},
		{name: "a device of another type", desired: Devices(disk("vda", "")), live: Devices("<disk type='block' device='disk'><source dev='/d'/><target dev='vda'/></disk>"),
			want: Devices("<disk type='file' device='disk'><source file='/vda'/><target dev='vda'/></disk>")},
		{name: "another writer's device is not taken over", desired: Devices(disk("vda", "")), live: Devices(disk("vdb", "")), want: Devices(disk("vdb", ""), disk("vda", ""))},
		{name: "a keyless device changed by hand", desired: Devices(nic("a", "")), live: Devices(nic("b", mac)), want: Devices(nic("a", mac))},
		{name: "a vague declaration leaves the precise one its device", desired: Devices("<interface/>", nic("a", "")), live: Devices(nic("a", "<address type='pci' bus='1'/>"), nic("b", "")), want: unchanged},
		{name: "NICs without addresses have an order", desired: Devices(nic("a", ""), nic("b", "")), live: Devices(nic("b", mac), nic("a", "")), want: Devices(nic("a", ""), nic("b", mac))},
		{name: "the boot order is one setting", desired: "<os><boot dev='hd'/></os>", live: "<os><boot dev='cdrom'/><boot dev='hd'/></os>", want: "<os><boot dev='hd'/></os>"},
		{name: "options", desired: Args("-m", "2", "-S", "-device", "a,id=x"), live: Args("-device", "b,id=x", "-usb", "-m", "1", "-m", "3"), want: Args("-m", "2", "-usb", "-S", "-device", "a,id=x")},
		{name: "Ignition is not doubled", desired: Args("-fw_cfg", ignition), live: "<name/>" + Sysinfo("<entry name='opt/org.flatcar-linux/config' file='/x'/>"), want: "<name/>" + Args("-fw_cfg", ignition)},
		{name: "metadata is owned whole", desired: metadata(mine), live: metadata(theirs + "<a:x xmlns:a='urn:a' k='2' extra='1'/>"), want: metadata(theirs + mine)},
		{name: "an empty container wipes nothing", desired: "<metadata/><devices/><qemu:commandline/>", live: metadata(theirs) + Devices(disk("vda", "")) + Args("-S"), want: unchanged},

		{name: "previous: the last items go, other writers' stay", previous: metadata(mine) + Devices(disk("vda", "")) + Args("-device", "a"), desired: "<metadata/><devices/><qemu:commandline/>",
			live: metadata(mine+theirs) + Devices(disk("vda", "<alias name='x'/>"), disk("vdb", "")) + Args("-device", "b", "-device", "a"), want: metadata(theirs) + Devices(disk("vdb", "")) + Args("-device", "b")},
		{name: "previous: the container is not declared at all", previous: metadata(mine) + Sysinfo("<entry name='opt/a'>x</entry>") + Args("-S"), desired: "<name>n</name>",
			live: "<name>n</name>" + metadata(mine) + Sysinfo("<entry name='opt/a'>x</entry><entry name='opt/b'>y</entry>") + Args("-S"), want: "<name>n</name>" + Sysinfo("<entry name='opt/b'>y</entry>")},
		{name: "previous: an attribute", previous: Devices(disk("vda", "<driver cache='none'/>")), desired: Devices(disk("vda", "")),
			live: Devices(disk("vda", "<driver type='qcow2' cache='none'/>")), want: Devices(disk("vda", "<driver type='qcow2'/>"))},
		{name: "previous: a number with its unit", previous: "<memtune><hard_limit unit='GiB'>1</hard_limit></memtune>", live: "<memtune><hard_limit unit='KiB'>1048576</hard_limit></memtune>"},
		{name: "previous: a keyless device", previous: Devices(nic("a", ""), nic("b", "")), desired: Devices(nic("b", "")), live: Devices(nic("c", ""), nic("a", mac), nic("b", "")), want: Devices(nic("c", ""), nic("b", ""))},
		{name: "previous: a new keyless device takes nobody's", previous: "<name/>", desired: Devices(nic("a", "")), live: Devices(nic("c", mac)), want: Devices(nic("c", mac), nic("a", ""))},
		{name: "previous: libvirt's default has taken its place", previous: Devices("<memballoon model='none'/>"), live: Devices(defaults), want: unchanged},

		{name: "previous: an alias marks another writer's twin", previous: Devices(nic("a", "")), live: Devices(nic("a", "<alias name='ua-x'/>"), nic("a", mac)), want: Devices(nic("a", "<alias name='ua-x'/>"))},
		{name: "previous: others' settings in the same element", previous: "<cpu mode='host-passthrough'/><clock offset='utc'><timer name='hpet'/></clock><sysinfo type='smbios'><bios><entry name='a'>1</entry></bios></sysinfo>",
			live: "<cpu mode='host-passthrough' migratable='on'><topology cores='2'/></cpu><clock offset='utc'><timer name='rtc'/><timer name='hpet'/></clock>" +
				"<sysinfo type='smbios'><bios><entry name='a'>1</entry></bios><system><entry name='b'>2</entry></system></sysinfo>",
			want: "<cpu><topology cores='2'/></cpu><clock><timer name='rtc'/></clock><sysinfo type='smbios'><system><entry name='b'>2</entry></system></sysinfo>"},
		{name: "previous: a disk goes though it is on an overlay", previous: Devices(disk("vdb", "")), desired: "<devices/>",
			live: Devices(disk("vda", ""), strings.Replace(disk("vdb", "<backingStore type='file'><source file='/vdb'/></backingStore>"), "/vdb", "/overlay", 1)), want: Devices(disk("vda", ""))},
		{name: "previous: a new disk shares another's source", previous: "<name/>", desired: Devices(strings.Replace(disk("vdb", "<readonly/>"), "dev='vdb'", "dev='vdc'", 1)), live: Devices(disk("vdb", "<readonly/>")),
			want: Devices(disk("vdb", "<readonly/>"), strings.Replace(disk("vdb", "<readonly/>"), "dev='vdb'", "dev='vdc'", 1))},
		{name: "previous: a new password", previous: Devices("<graphics type='vnc'/>"), desired: Devices("<graphics type='vnc' passwd='p'/>"), live: Devices("<graphics type='vnc'/>"), want: Devices("<graphics type='vnc' passwd='p'/>")},
		{name: "a CPU model means the mode custom", desired: "<cpu><model>a</model></cpu>", live: "<cpu mode='host-model' check='partial'/>", want: "<cpu><model>a</model></cpu>"},
		{name: "previous: a NIC is more its network than its model", previous: Devices(nic("b", "<model type='virtio'/>")),
			desired: Devices(nic("c", "<model type='virtio'/>"), nic("b", "<model type='e1000e'/>")), live: Devices(nic("b", "<model type='virtio'/>"+mac)),
			want: Devices(nic("c", "<model type='virtio'/>"), nic("b", "<model type='e1000e'/>"+mac))},
		{name: "serial ports are counted again", desired: Devices("<serial type='null'/><serial type='pty'/>"), live: Devices("<serial type='pty'><target port='0'/></serial>"),
			want: Devices("<serial type='null'/><serial type='pty'><target/></serial>")},
		{name: "prune leaves a domain", prune: true, live: "<name>n</name><memory>1</memory><vcpu placement='static'>2</vcpu><os><type>hvm</type><bootmenu/></os>", want: "<name>n</name><memory>1</memory><os><type>hvm</type></os>"},
		{name: "prune", prune: true, desired: Devices(disk("vda", "")) + Args("-S"),
			live: "<uuid>1</uuid>" + metadata(theirs) + "<on_crash>destroy</on_crash><on_reboot>destroy</on_reboot>" + Devices(disk("vda", "<driver name='qemu' cache='none'/><shareable/>"), disk("vdb", ""), defaults, "<input type='tablet' bus='usb'/>") + Args("-usb", "-S"),
			want: "<uuid>1</uuid><on_crash>destroy</on_crash>" + Devices(disk("vda", "<driver name='qemu'/>"), defaults) + Args("-S")},
	} {
		t.Run(c.name, func(t *testing.T) {
			live, o := parse(c.live), reconcile.Options{Prune: c.prune}
			if c.previous != "" {
				o.Previous = parse(c.previous)
			}
			Must(t, settle(t, live, parse(c.desired), o))
			if c.want == unchanged {
				c.want = c.live
			}
			Same(t, live.String(), parse(c.want).String())
		})
	}
}

func TestApplyRefuses(t *testing.T) {
	Fails(t, settle(t, parse(Args("-device")), parse(Args("-S")), reconcile.Options{}), "would swallow")
	twins := parse(Devices(nic("a", mac), nic("a", "")))
	Fails(t, settle(t, twins, parse(""), reconcile.Options{Previous: parse(Devices("<interface type='network'/>"))}), "ambiguous", "such as a MAC")
	Fails(t, settle(t, parse(""), Case(t, "qemu-block-vanishes/before"), reconcile.Options{}), "run lint")
	_, err := reconcile.Apply(nil, parse(""), reconcile.Options{})
	Fails(t, err, "no document")
}

// nameless makes a desired domain fit any VM.
func nameless(t *testing.T, d *domainxml.Document) *domainxml.Document {
	names, err := xpath.Select(d, "/domain/name | /domain/uuid | /domain/sysinfo/system/entry[@name='uuid']", nil)
	Must(t, err)
	for _, name := range names {
		Must(t, name.Element.Remove())
	}
	return d
}

func TestAnyCorpusDomainCanBeAppliedToItsNeighbour(t *testing.T) {
	t.Parallel()
	corpus, refused := Corpus(t), 0
	for i, file := range corpus {
		live, desired := corpus[(i+1)%len(corpus)], nameless(t, Parse(t, file.Data))
		if strings.Contains(live.Name, "disk-same-targets") {
			continue // no libvirt has two disks with one target
		}
		for _, o := range []reconcile.Options{{}, {Prune: true}, {Previous: Parse(t, live.Data)}} {
			err := settle(t, Parse(t, live.Data), desired, o)
			if mixture(err) || errors.Is(err, domainxml.ErrAmbiguous) {
				refused++ // what stays of the live domain need not fit the other
			} else if err != nil || t.Failed() {
				t.Fatalf("%s over %s, prune %v, previous %v: %v", file.Name, live.Name, o.Prune, o.Previous != nil, err)
			}
		}
	}
	if t.Logf("%d are refused", refused); refused > 3*len(corpus)/50 {
		t.Error("that is over 2%")
	}
}

func mixture(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "libvirt would refuse the result") || strings.Contains(err.Error(), "beside what the VM keeps"))
}

func FuzzApplyLeavesNoDrift(f *testing.F) {
	for _, words := range []string{"one two three", "a long sentence that makes a larger domain", "\x00\x00\x00\x00\x00\x01\x08\x02\x09\x07"} {
		f.Add([]byte(words), []byte(strings.ToUpper(words)), []byte(words[3:]), uint8(len(words)))
	}
	f.Add([]byte(Domain(Devices(disk("vda", ""), nic("a", mac), defaults), Args("-m", "1"))), Read(f, "desired.xml"), Read(f, "cases/go-prefixed-tag/after.xml"), uint8(2))
	f.Fuzz(func(t *testing.T, live, desired, previous []byte, flags uint8) {
		o := reconcile.Options{Prune: flags&1 != 0}
		if flags&2 != 0 {
			o.Previous, _ = domainOf(t, previous)
		}
		l, generatedLive := domainOf(t, live)
		d, generatedDesired := domainOf(t, desired)
		changes, err := apply(t, l, nameless(t, d), o)
		switch {
		case err != nil:
		case o.Previous == nil:
			err = reapply(t, l, d, o)
		case len(changes.Held()) > 0: // Neither domain is the history of the result, so its devices may now be paired otherwise.
			_, err = apply(t, l, d, o)
		default:
			o.Previous = d
			err = reapply(t, l, d, o)
		}
		// Any domain may be refused, but a sound one only for twins that nothing tells apart, or for a mixture that libvirt would not take.
		if generatedLive && generatedDesired && !mixture(err) && !errors.Is(err, domainxml.ErrAmbiguous) {
			Must(t, err)
		}
	})
}

// domainOf reads input as XML if it can, and else as entropy.
func domainOf(t *testing.T, input []byte) (d *domainxml.Document, generated bool) {
	if d, err := domainxml.Parse(input); err == nil {
		return d, false
	}
	return Parse(t, fuzz.Domain(input)), true
}

func TestConcurrentReadersShareDocuments(t *testing.T) {
	live, desired := Parse(t, Read(t, "golden/main-job.xml")), Parse(t, Read(t, "desired.xml"))
	read := func() string {
		ports, _ := pcie.Ports(live)
		entries, _ := fwcfg.List(live)
		restored, _ := reconcile.Restore(desired.Clone(), live)
		return fmt.Sprint(driftOf(t, live, desired, reconcile.Options{Prune: true}), diff.Compare(live, desired), diff.Check(live.Bytes(), desired.Bytes()),
			restored, lint.Check(live), ports, entries, qemuns.Args(live))
	}
	results := make(chan string)
	for range 8 {
		go func() { results <- read() }()
	}
	want := read()
	for range 8 {
		Same(t, <-results, want)
	}
}

func driftOf(t testing.TB, live, desired *domainxml.Document, o reconcile.Options) diff.Report {
	t.Helper()
	drift, err := reconcile.Drift(live, desired, o)
	Must(t, err)
	return drift
}

func TestDriftFailsRatherThanFindNothing(t *testing.T) {
	d := Parse(t, Domain())
	for want, o := range map[string]reconcile.Options{"nine": {Libvirt: "nine"}, "//[": {Ignore: xpath.Selector("//[")}} {
		_, err := reconcile.Drift(d, d, o)
		Fails(t, err, want)
	}
	_, err := reconcile.Drift(nil, d, reconcile.Options{})
	Fails(t, err, "no document")
}
