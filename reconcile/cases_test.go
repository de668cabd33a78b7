package reconcile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml/xpath"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/qemuns"
	"github.com/domkeep/domkeep/reconcile"
)

func TestApplyCases(t *testing.T) {
	for _, c := range []struct {
		desired, drift string
		stays, goes    []string
		needsPrevious  bool
	}{
		{desired: "stale-backing-store/desired", drift: "source file is", goes: []string{"backingStore"}},
		{desired: "spice-to-vnc/desired", drift: "missing: graphics vnc", goes: []string{"spice"}, needsPrevious: true},
		{desired: "i440fx-to-q35/desired", drift: "disk vda would move", goes: []string{"pci-root", "piix3", "<address"}},
		{desired: "uefi-to-bios/desired", drift: "not declared: os firmware: efi", goes: []string{"<loader", "<nvram", "<smm"}, needsPrevious: true},
		{desired: "uefi-to-bios/desired-no-secure-boot", drift: "secure-boot", stays: []string{"t_VARS.fd"}, goes: []string{"OVMF_CODE", "template", "<smm"}},
		{desired: "numa-memory/desired", drift: "currentMemory is 256 MiB, want 512 MiB", goes: []string{"262144"}},
		{desired: "nics-crossed/desired", drift: "interface 52:54:00:42:8a:42 source bridge is br1, want br0"},
		{desired: "new-nic-renumbers/desired", drift: "missing: interface", stays: []string{"slot='0x05' function='0x1'"}},
		{desired: "throttle-groups/desired", drift: "missing: throttlegroups", stays: []string{">mine<", "<throttlefilter "}},
		{desired: "setmem-unseen/desired", drift: "currentMemory is 128 MiB, want 256 MiB", goes: []string{"131072", "current="}},
		{desired: "listen-unseen/desired", drift: "not declared: graphics vnc listen: 0.0.0.0", goes: []string{"0.0.0.0"}},
		{desired: "password-gone/desired", drift: "a dump without --security-info looks the same", stays: []string{"passwd="}},
	} {
		folder, _, _ := strings.Cut(c.desired, "/")
		var tries []reconcile.Options
		if !c.needsPrevious {
			tries = append(tries, reconcile.Options{})
		}
		if _, err := os.Stat(Path("testdata/cases/" + folder + "/previous.xml")); err == nil {
			tries = append(tries, reconcile.Options{Previous: Case(t, folder+"/previous")})
		}
		for _, o := range tries {
			live, desired := Case(t, folder+"/live"), Case(t, c.desired)
			drift := driftOf(t, live, desired, o)
			Contains(t, drift.String(), c.drift)
			Same(t, len(drift.Lost()) > 0, folder == "i440fx-to-q35")
			Must(t, settle(t, live, desired, o))
			Contains(t, live.String(), c.stays...)
			for _, text := range c.goes {
				if strings.Contains(live.String(), text) {
					t.Errorf("%s, previous %v: %s is still there", c.desired, o.Previous != nil, text)
				}
			}
		}
	}
}

func TestWhatIsTheVMsOwnIsNoDrift(t *testing.T) {
	for _, folder := range []string{"external-snapshot", "bridged-network-while-running"} {
		for _, prune := range []bool{false, true} {
			live, desired, o := Case(t, folder+"/live"), Case(t, folder+"/desired"), reconcile.Options{Prune: prune}
			Same(t, driftOf(t, live, desired, o).String(), "")
			Must(t, settle(t, live, desired, o))
			Same(t, live.String(), Case(t, folder+"/live").String())
		}
	}
}

func TestApplyRefusesAnotherVM(t *testing.T) {
	live, desired := Case(t, "wrong-domain/live"), Case(t, "wrong-domain/desired")
	Fails(t, settle(t, live, desired, reconcile.Options{}), `"vm14"`, `"vm13"`, "the previous one")
	Must(t, settle(t, live, desired, reconcile.Options{Previous: parse("<name>vm14</name>")}))
	Fails(t, settle(t, parse("<uuid>1</uuid>"), parse("<uuid>2</uuid>"), reconcile.Options{}), "uuid")
}

func TestTheLastOfARepeatedOptionIsInEffect(t *testing.T) {
	live := Case(t, "repeated-global/live")
	Must(t, settle(t, live, Case(t, "repeated-global/desired"), reconcile.Options{}))
	args := strings.Join(qemuns.Args(live), " ")
	Contains(t, args[strings.LastIndex(args, "-global"):], "-global virtio-blk-device.queue-size=512")
	Contains(t, args, "-chardev file,id=log10", "-object rng-builtin,id=rng25", "-no-reboot")
}

func TestApplyRefusesAMixtureThatLibvirtWould(t *testing.T) {
	live := Parse(t, Domain(Devices("<graphics type='spice'/><channel type='spicevmc'><target type='virtio'/></channel>")))
	o := reconcile.Options{Previous: Parse(t, Domain(Devices("<graphics type='spice'/>")))}
	Fails(t, settle(t, live, Parse(t, Domain(Devices("<graphics type='vnc'/>"))), o), "/domain/devices/channel", "needs a spice display", "pruning")
}

func TestWhatIsIgnoredIsNeitherReportedNorChanged(t *testing.T) {
	desired := parse("<vcpu>2</vcpu>" + Devices(disk("vda", "<driver cache='none'/>")))
	for ignore, want := range map[string]string{
		"//vcpu":                     "<vcpu>4</vcpu>" + Devices(disk("vda", "<driver cache='none'/>")),
		"//disk/driver/@cache":       "<vcpu>2</vcpu>" + Devices(disk("vda", "<driver cache='unsafe'/>")),
		"//disk[target/@dev='vdb']":  "<vcpu>2</vcpu>" + Devices(disk("vda", "<driver cache='none'/>"), disk("vdb", "")),
		"/domain/devices | //absent": "<vcpu>2</vcpu>" + Devices(disk("vda", "<driver cache='unsafe'/>"), disk("vdb", "")),
	} {
		live := parse("<vcpu>4</vcpu>" + Devices(disk("vda", "<driver cache='unsafe'/>"), disk("vdb", "")))
		Must(t, settle(t, live, desired, reconcile.Options{Prune: true, Ignore: xpath.Selector(ignore)}))
		Same(t, live.String(), parse(want).String())
	}
}

func TestWhatIsIgnoredKeepsWhatItNeeds(t *testing.T) {
	content := Devices("<disk type='file'><source file='/a'/><target dev='sda'/><serial>s</serial></disk><controller type='scsi' index='0' model='virtio-scsi'/>")
	const controller = "<controller type='scsi' model='virtio-scsi'/>"
	for ignore, desired := range map[string]string{
		"//disk/serial": controller, "//disk": "", "//disk/source": "<disk type='block'><source dev='/b'/><target dev='sda'/><serial>s</serial></disk>" + controller,
	} {
		live := parse(content)
		Must(t, settle(t, live, parse(Devices(desired)), reconcile.Options{Prune: true, Ignore: xpath.Selector(ignore)}))
		Same(t, live.String(), parse(content).String())
	}
}

const chain = "<backingStore type='file'><source file='/base'/></backingStore>"

func TestABackingChainComesBackWithItsImage(t *testing.T) {
	whole := Devices(disk("vda", chain))
	for damaged, o := range map[string]reconcile.RestoreOptions{
		disk("vda", ""): {Strict: true},
		strings.Replace(disk("vda", ""), "<source file='/vda'/>", "", 1): {Strict: true},
		strings.Replace(disk("vda", ""), "/vda", "/other", 1):            {Only: xpath.Selector("//disk")},
	} {
		d := parse(Devices(damaged))
		remaining, err := o.Restore(d, parse(whole))
		Must(t, err)
		Same(t, len(remaining), 0)
		Same(t, d.String(), parse(whole).String())
	}
}

func TestADeclaredEndOfTheBackingChainHolds(t *testing.T) {
	live, desired := parse(Devices(disk("vda", chain))), parse(Devices(disk("vda", "<backingStore/>")))
	Contains(t, driftOf(t, live, desired, reconcile.Options{}).String(), "backingStore")
	Must(t, settle(t, live, desired, reconcile.Options{}))
	Same(t, live.String(), desired.String())
}

func TestRestoreWithholdsWhatLibvirtWouldRefuse(t *testing.T) {
	const first = "<boot order='1'/>"
	strict := reconcile.RestoreOptions{Strict: true}
	onImageB := Devices(strings.Replace(disk("vda", ""), "/vda", "/vdb", 1))
	for _, c := range []struct {
		original, damaged string
		o                 reconcile.RestoreOptions
	}{
		{Devices(disk("vda", first), disk("vdb", "")), Devices(disk("vda", ""), disk("vdb", first)), reconcile.RestoreOptions{Strict: true}},
		{"<os><boot dev='hd'/></os>" + Devices(disk("vda", "")), "<os></os>" + Devices(disk("vda", first)), reconcile.RestoreOptions{Strict: true}},
		{Devices(disk("vda", "")), Devices("<disk type='block'><source dev='/b'/><target dev='vda'/></disk>"), reconcile.RestoreOptions{Only: xpath.Selector("//source | //title")}},
		{Devices(disk("vda", chain)), onImageB, strict},
		{Devices(disk("vda", ""), disk("vdb", "")), onImageB, strict},
		{Devices("<graphics type='vnc' listen='0.0.0.0'/>"), Devices("<graphics type='vnc'><listen type='address' address='127.0.0.1'/></graphics>"), strict},
		{Devices(disk("vda", "<iotune><total_iops_sec>5</total_iops_sec></iotune>")), Devices(disk("vda", "<iotune><read_iops_sec>5</read_iops_sec></iotune>")), strict},
	} {
		damaged := parse(c.damaged)
		remaining, err := c.o.Restore(damaged, parse("<title>t</title>"+c.original))
		Must(t, err)
		Same(t, damaged.String(), parse("<title>t</title>"+c.damaged).String())
		Same(t, len(remaining) > 0, true)
	}
}

func TestMinimizeKeepsComments(t *testing.T) {
	const kept = "<!--a--><on_crash>destroy<!--b--></on_crash><devices><!--c--><input type='mouse' bus='ps2'><!--d--></input></devices>"
	d := Parse(t, Domain("<on_reboot>restart</on_reboot>", kept))
	report, err := reconcile.Minimize(d)
	Must(t, err)
	Same(t, d.String(), Domain(kept))
	Contains(t, report.String(), "on_reboot removed")
}
