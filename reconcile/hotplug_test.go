package reconcile_test

import (
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

func ExampleHotplug() {
	running, _ := domainxml.Parse([]byte(`<domain id='7'><vcpu current='1'>4</vcpu><clock offset='utc'/></domain>`))
	definition, _ := domainxml.Parse([]byte(`<domain><vcpu current='2'>4</vcpu><clock offset='localtime'/></domain>`))
	steps, waiting, err := reconcile.Hotplug(running, definition, reconcile.HotplugOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(steps[0].Call, steps[0].Number)
	fmt.Println(waiting[0].Path, "waits, since", waiting[0].Waits)
	// Output:
	// set-vcpus 2
	// /domain/clock/@offset waits, since libvirt cannot change it in a running VM
}

// callsBetween returns the calls that take a running i440fx with some content to a definition with other content.
func callsBetween(t *testing.T, before, after string, o reconcile.HotplugOptions) string {
	t.Helper()
	const head = "<name>a</name><maxMemory slots='2' unit='GiB'>4</maxMemory><memory unit='GiB'>1</memory><os><type arch='x86_64' machine='pc'>hvm</type></os>"
	steps, waiting, err := reconcile.Hotplug(Parse(t, "<domain type='qemu' id='1'>"+head+before+"</domain>"),
		Parse(t, "<domain type='qemu'>"+head+after+"</domain>"), o)
	Must(t, err)
	var calls []string
	for _, step := range steps {
		calls = append(calls, string(step.Call))
	}
	for range waiting {
		calls = append(calls, "waits")
	}
	return strings.Join(calls, ", ")
}

const slot5 = "<address type='pci' domain='0' bus='0' slot='5' function='0'/>"

func liveNIC(mac, content string) string {
	return "<interface type='bridge'><mac address='52:54:00:00:00:0" + mac + "'/>" + content + slot5 + "</interface>"
}

func TestTheManualsTableOfLiveChanges(t *testing.T) {
	disk := func(attrs, content string) string {
		return Devices("<disk type='file'" + attrs + "><target dev='sda' bus='scsi'/>" + content + "</disk>")
	}
	comes := func(device string) [2]string { return [2]string{Devices(), Devices(device)} }
	const balloon = "<devices><memballoon model='virtio'/></devices>"
	cases := map[string][2]string{
		"A disk on":         comes("<disk><source file='/a'/><target dev='vda' bus='virtio'/>" + slot5 + "</disk>"),
		"A NIC comes":       comes(liveNIC("1", "")),
		"A SCSI controller": comes("<controller type='scsi' index='1' model='virtio-scsi'>" + slot5 + "</controller>"),
		"A host device":     comes("<hostdev type='usb'><source><vendor id='0x1'/><product id='0x2'/></source></hostdev>"),
		"An rng":            comes("<rng model='virtio'><backend model='builtin'/>" + slot5 + "</rng>"),
		"A virtio channel":  comes("<channel type='pty'><target type='virtio' name='a'/></channel>"),
		"A DIMM":            comes("<memory model='dimm'><target><size>1024</size></target></memory>"),
		"The medium":        {disk(" device='cdrom'", "<source file='/a'/>"), disk(" device='cdrom'", "<source file='/b'/>")},
		"A NIC's link":      {Devices(liveNIC("1", "")), Devices(liveNIC("1", "<link state='down'/>"))},
		"A NIC's network":   {Devices(liveNIC("1", "<source bridge='a'/>")), Devices(liveNIC("1", "<source bridge='b'/>"))},
		"A display's":       {Devices("<graphics type='vnc' passwd='a'/>"), Devices("<graphics type='vnc' passwd='b'/>")},
		"A disk's I/O":      {disk("", ""), disk("", "<iotune><read_iops_sec>5</read_iops_sec></iotune>")},
		"More vCPUs":        {"<vcpu current='1'>2</vcpu>", "<vcpu>2</vcpu>"},
		"A new or changed":  {"", "<cputune><vcpupin vcpu='0' cpuset='1'/></cputune>"},
		"The balloon":       {"<currentMemory>1048576</currentMemory>" + balloon, "<currentMemory>524288</currentMemory>" + balloon},
		"The title":         {"", "<title>x</title>"},
		"The description":   {"<description>x</description>", ""},
		"An application's":  {"", "<metadata><a xmlns='urn:a'/></metadata>"},
		"Fewer vCPUs":       {"<vcpu>2</vcpu>", "<vcpu current='1'>2</vcpu>"},
		"Anything else":     {disk("", "<source file='/a'/>"), disk("", "<source file='/b'/>")},
	}
	rows := regexp.MustCompile("(?m)^\\| (.*) \\| ((?:`[a-z-]+`(?:, )?)+|waits) \\|$").FindAllStringSubmatch(string(Read(t, "../docs/live.md")), -1)
	Same(t, len(rows), len(cases))
	for start, c := range cases {
		got := callsBetween(t, c[0], c[1], reconcile.HotplugOptions{})
		if got == "attach" {
			got += ", " + callsBetween(t, c[1], c[0], reconcile.HotplugOptions{Unplug: xpath.Selector("//disk")})
		}
		i := slices.IndexFunc(rows, func(row []string) bool { return strings.HasPrefix(row[1], start) })
		Same(t, start+": "+got, start+": "+strings.ReplaceAll(rows[i][2], "`", ""))
	}
}

func TestWhatHotplugHoldsBack(t *testing.T) {
	const disk = "<disk><source file='/a'/><target dev='sda' bus='scsi'/></disk><controller type='scsi' index='0'>" + slot5 + "</controller>"
	one, two := Devices(liveNIC("1", "")), Devices(liveNIC("2", ""))
	for _, c := range []struct{ name, before, after, keep, want string }{
		{"a disk, and so its controller", Devices(disk), Devices(), "", "waits, waits"},
		{"a NIC takes the place of one that goes", one, two, "", "detach, attach"},
		{"but not of one that stays", one, two, "//interface", "waits, waits"},
		{"a NIC without a MAC", Devices(), Devices("<interface type='user'>" + slot5 + "</interface>"), "", "waits"},
		{"a device without an address", Devices(), Devices("<rng model='virtio'/>"), "", "waits"},
		{"the loss of a password", Devices("<graphics type='vnc' passwd='a'/>"), Devices("<graphics type='vnc'/>"), "", "waits"},
		{"an update beside a change that waits", one, Devices(liveNIC("1", "<link state='down'/><mtu size='9000'/>")), "", "waits, waits"},
	} {
		var o reconcile.HotplugOptions
		if c.keep != "" {
			o.Keep = xpath.Selector(c.keep)
		}
		Same(t, c.name+": "+callsBetween(t, c.before, c.after, o), c.name+": "+c.want)
	}
}
