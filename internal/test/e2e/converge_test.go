//go:build linux

package e2e

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// kept matches what a VM keeps through a change, or what libvirt draws at random. It
// counts only if the desired domain declares it.
var kept = regexp.MustCompile(`^/(uuid|genid|os/nvram|os/varstore@path|os/nvram/source@file|os/type@machine|devices/(\w+/address(/zpci)?(@\w+)?|interface/mac@address|` +
	`interface/virtualport/parameters@\w+id|memory/uuid|pstore/path))$`)

// settings lists what a dump says, each top-level element or device as one line, by a comparison that shares nothing with domkeep's.
func settings(t *testing.T, dump, desired []byte) (lines []string) {
	declared := map[string]bool{}
	for _, e := range tree(t, desired).FindElements("/domain//*") {
		path := strings.TrimPrefix(e.GetPath(), "/domain")
		declared[path] = strings.TrimSpace(e.Text()) != ""
		for _, a := range e.Attr {
			declared[path+"@"+a.Key] = a.Key != "machine" || strings.ContainsAny(a.Value, ".")
		}
	}
	var describe func(e *etree.Element) string
	describe = func(e *etree.Element) string {
		path := strings.TrimPrefix(e.GetPath(), "/domain")
		if strings.HasSuffix(path, "/address") && kept.MatchString(path) {
			return "" // drift checks those that are declared
		}
		if path == "/os/nvram" && e.SelectElement("source") != nil && !declared["/os/nvram@type"] {
			e = e.Copy() // the VM keeps its variables, wherever they are
			e.SetText(e.SelectElement("source").SelectAttrValue("file", ""))
			e.RemoveChild(e.SelectElement("source"))
			e.RemoveAttr("type")
		}
		var parts []string
		if text := strings.TrimSpace(e.Text()); text != "" && (declared[path] || !kept.MatchString(path)) {
			parts = append(parts, text)
		}
		for _, a := range e.Attr {
			if place := path + "@" + a.Key; a.Space != "xmlns" && (declared[place] && a.Key != "address" || !kept.MatchString(place)) {
				parts = append(parts, a.Key+"="+a.Value)
			}
		}
		for _, child := range e.ChildElements() {
			parts = append(parts, describe(child))
		}
		if len(parts) == 0 && (e.Tag == "nvram" || e.Tag == "metadata") {
			return ""
		}
		if !slices.Contains([]string{"os", "commandline", "redirfilter", "source"}, e.Tag) {
			slices.Sort(parts)
		}
		return "<" + e.Tag + " " + strings.Join(strings.Fields(strings.Join(parts, " ")), " ") + ">"
	}
	doc := tree(t, dump)
	for _, e := range append(doc.FindElements("/domain/*"), doc.FindElements("/domain/devices/*")...) {
		// PCI controllers and libvirt's USB hubs are the guest's addresses: the ports that a VM has, it keeps.
		port := e.Tag == "controller" && e.SelectAttrValue("type", "") == "pci" || e.Tag == "hub" && !declared["/devices/hub@type"]
		if line := describe(e); e.Tag != "devices" && !port && line != "" {
			lines = append(lines, line)
		}
	}
	return append(lines, doc.Root().SelectAttrValue("type", ""))
}

// differences returns the lines that only one side has.
func differences(got, want []string) (lines []string) {
	for _, line := range got {
		if i := slices.Index(want, line); i >= 0 {
			want = slices.Delete(want, i, i+1)
		} else {
			lines = append(lines, "applied: "+line)
		}
	}
	for _, line := range want {
		lines = append(lines, "fresh:   "+line)
	}
	return lines
}

// tally counts the outcomes of moves.
type tally struct{ equal, refused, failed int }

// move applies one domain to libvirt's dump of another, and compares what libvirt makes of that with a fresh define.
func (c *tally) move(t *testing.T, libvirt *libvirttest.Driver, from, to judged, withPrevious bool) {
	t.Helper()
	live, desired, o := Parse(t, from.Dump), Parse(t, to.Input), reconcile.Options{Libvirt: libvirt.Version, Force: xpath.Selector("/*")}
	if withPrevious {
		// The previous domain shows which VM this is, whatever name and UUID the desired one has.
		if o.Previous = Parse(t, from.Input); o.Previous.Root().Child("uuid") == nil {
			_, err := o.Previous.Root().Add("uuid")
			Must(t, err)
		}
		Must(t, o.Previous.Root().Child("uuid").SetText(live.Root().Child("uuid").Text()))
	}
	fail := func(format string, args ...any) {
		t.Helper()
		c.failed++
		t.Errorf("%s to %s, previous %v: %s", from.Name, to.Name, withPrevious, fmt.Sprintf(format, args...))
	}
	if _, err := reconcile.Apply(live, desired, o); err != nil {
		c.refused++
		t.Logf("%s to %s is refused: %v", from.Name, to.Name, err)
		Contains(t, err.Error(), "; ")
		return
	}
	once := live.String()
	if again, err := reconcile.Apply(live, desired, o); err != nil && !errors.Is(err, domainxml.ErrAmbiguous) || live.String() != once {
		fail("a second apply is not idle: %v\n%s", err, again)
		return
	}
	dump, err := libvirt.Dump(t, live.Bytes())
	if err != nil {
		fail("%s", strings.ReplaceAll(err.Error(), "\n", " "))
		return
	}
	lines := differences(settings(t, dump, to.Input), settings(t, to.Dump, to.Input))
	if lines != nil { // libvirt's first dump is not always its last word
		again, err := libvirt.Dump(t, to.Dump)
		Must(t, err)
		dump, err = libvirt.Dump(t, dump)
		Must(t, err)
		lines = differences(settings(t, dump, to.Input), settings(t, again, to.Input))
	}
	if lines != nil {
		fail("\n%s", strings.Join(lines, "\n"))
	} else if drift := driftOf(t, Parse(t, dump), desired, reconcile.Options{Libvirt: libvirt.Version}); len(drift) > 0 {
		fail("drift remains: %v", drift)
	} else {
		c.equal++
	}
}

func (c *tally) report(t *testing.T, libvirt *libvirttest.Driver, what string) {
	total := c.equal + c.refused + c.failed
	t.Logf("FIGURE libvirt %s: of %d %s, %d end as a fresh define does, and %d are refused", libvirt.Version, total, what, c.equal, c.refused)
	if c.equal < total*97/100 {
		t.Error("that is under 97%")
	}
}

// overlays reports whether one domain has another's image in a backing chain, so that the VM stays on its overlay.
func overlays(t *testing.T, from, to judged) bool {
	place := func(source *etree.Element) string {
		return source.SelectAttrValue("file", source.SelectAttrValue("dev", "?"))
	}
	return slices.ContainsFunc(tree(t, from.Dump).FindElements("//backingStore/source"), func(base *etree.Element) bool {
		return slices.ContainsFunc(tree(t, to.Dump).FindElements("//disk/source"), func(image *etree.Element) bool { return place(image) == place(base) })
	})
}

func TestApplyEndsWhereAFreshDefineWould(t *testing.T) {
	t.Parallel()
	dumps, libvirt := installedDumps(t), libvirttest.Start(t)
	byMachine := map[string][]judged{}
	for _, j := range dumps {
		osType := tree(t, j.Dump).FindElement("/domain/os/type")
		machine := osType.SelectAttrValue("arch", "") + osType.SelectAttrValue("machine", "")
		byMachine[machine] = append(byMachine[machine], j)
	}
	// Each stride gives other pairs.
	var moves tally
	for _, text := range strings.Fields(cmp.Or(os.Getenv("DOMKEEP_STRIDES"), "37")) {
		stride, err := strconv.Atoi(text)
		Must(t, err)
		for _, group := range byMachine {
			for i := 0; i < len(group) && len(group) > 1; i++ {
				if to := group[(i+1+stride%(len(group)-1))%len(group)]; !overlays(t, group[i], to) {
					moves.move(t, libvirt, group[i], to, true)
				}
			}
		}
	}
	moves.report(t, libvirt, "moves between domains of one machine type")
}

// everyday lists, for each place in a short domain, what people put there. The first is the usual one.
// Those that only have other values than the first need no previous domain: they are marked with a +.
var everyday = [][]string{
	{"<memory unit='MiB'>256</memory><vcpu>2</vcpu><cpu mode='custom'><model>Nehalem</model></cpu>",
		"+<memory unit='GiB'>1</memory><vcpu>2</vcpu><cpu mode='custom'><model>Nehalem</model></cpu>",
		"+<memory unit='MiB'>128</memory><vcpu>1</vcpu><cpu mode='custom'><model>Haswell</model></cpu>",
		"+<memory unit='MiB'>256</memory><vcpu>4</vcpu><cpu mode='host-model'/>",
		"<memory unit='MiB'>512</memory><currentMemory unit='MiB'>128</currentMemory><vcpu current='1'>4</vcpu>",
		"<vcpu>2</vcpu><cpu><numa><cell cpus='0-1' memory='256' unit='MiB'/></numa></cpu>",
		"<vcpu>4</vcpu><cpu><topology sockets='2' cores='2' threads='1'/><numa><cell cpus='0-1' memory='256' unit='MiB'/><cell cpus='2-3' memory='512' unit='MiB'/></numa></cpu>",
		"<memory unit='MiB'>256</memory><vcpu>2</vcpu><iothreads>2</iothreads><cputune><vcpupin vcpu='1' cpuset='0'/></cputune>"},
	{"<os><type machine='q35'>hvm</type></os>", "+<os><type machine='pc'>hvm</type></os>", "+<os firmware='efi'><type machine='q35'>hvm</type></os>",
		"+<os><type machine='pc-q35-6.2'>hvm</type></os>", "+<os firmware='efi'><type machine='pc'>hvm</type></os>",
		"<os firmware='efi'><type machine='q35'>hvm</type><firmware><feature name='secure-boot' enabled='no'/></firmware></os>",
		"<os><type machine='q35'>hvm</type><loader readonly='yes' type='pflash'>/usr/share/OVMF/OVMF_CODE_4M.fd</loader><nvram template='/usr/share/OVMF/OVMF_VARS_4M.fd'/></os>",
		"<os><type machine='q35'>hvm</type><boot dev='cdrom'/><boot dev='hd'/></os>"},
	{"<disk type='file'><source file='/a'/><target dev='vda'/><serial>A</serial></disk>",
		"+<disk type='file'><driver type='qcow2'/><source file='/b'/><target dev='vda'/><serial>A</serial></disk>",
		"+<disk type='block'><source dev='/dev/b'/><target dev='vda'/><serial>A</serial></disk>",
		"+<disk type='network'><source protocol='nbd' name='b'><host name='h'/></source><target dev='vda'/><serial>A</serial></disk>",
		"<disk type='file'><source file='/a'/><target dev='sda' bus='sata'/></disk>", "<disk type='file'><source file='/a'/><target dev='sda' bus='scsi'/></disk>",
		"<disk type='file'><source file='/a'/><target dev='sda' bus='usb'/></disk><disk device='cdrom'><target dev='sdb' bus='sata'/></disk>",
		"<disk type='file'><source file='/a'/><target dev='vda'/><boot order='1'/></disk><disk type='file'><source file='/c'/><target dev='vdb'/></disk>"},
	{"<interface type='bridge'><source bridge='br0'/><model type='virtio'/></interface>",
		"+<interface type='bridge'><source bridge='br0'/><model type='e1000'/></interface>", "+<interface type='bridge'><source bridge='br1'/><model type='e1000e'/></interface>",
		"+<interface type='user'><model type='virtio'/></interface>", "<interface type='direct'><source dev='eth0'/></interface>",
		"<interface type='bridge'><source bridge='br0'/><model type='virtio'/></interface><interface type='network'><source network='n'/><model type='virtio'/></interface>"},
	{"<graphics type='vnc'/>", "<graphics type='spice' autoport='yes'/>", "+<graphics type='vnc' port='5911' listen='0.0.0.0' passwd='p'/>", "",
		"<graphics type='spice'/><video><model type='qxl'/></video><channel type='spicevmc'><target type='virtio' name='com.redhat.spice.0'/></channel><sound model='ich9'/>",
		"<graphics type='vnc'><listen type='socket'/></graphics><video><model type='virtio'/></video><input type='tablet'/>"},
	{"", "+<tpm><backend type='emulator'/></tpm>", "+<tpm model='tpm-crb'><backend type='emulator' version='2.0'/></tpm>",
		"+<hostdev type='pci' managed='yes'><source><address bus='0x81' slot='0' function='0'/></source></hostdev>",
		"+<hostdev type='pci' managed='yes'><source><address bus='0x82' slot='0' function='1'/></source></hostdev><hostdev type='usb'><source><vendor id='0x1234'/><product id='0x5678'/></source></hostdev>",
		"+<console type='pty'/><channel type='unix'><target type='virtio' name='org.qemu.guest_agent.0'/></channel>", "<serial type='null'/><memballoon model='none'/>"},
}

func TestEverydayChangesEndWhereAFreshDefineWould(t *testing.T) {
	t.Parallel()
	libvirt := libvirttest.Start(t)
	var moves tally
	for place, options := range everyday {
		var domains []judged
		for _, option := range options {
			parts := make([]any, len(everyday))
			for i := range parts {
				parts[i] = everyday[i][0]
			}
			parts[place] = strings.TrimPrefix(option, "+")
			input := fmt.Appendf(nil, "<domain type='qemu'><name>t</name>%s%s<features><acpi/></features><devices>%s%s%s%s</devices></domain>", parts...)
			dump, err := libvirt.Dump(t, input)
			Must(t, err)
			domains = append(domains, judged{Name: option, Input: input, Dump: dump})
		}
		for i, from := range domains {
			for k, to := range domains {
				if i != k {
					moves.move(t, libvirt, from, to, true)
				}
				if i == 0 && strings.HasPrefix(to.Name, "+") {
					moves.move(t, libvirt, from, to, false)
				}
			}
		}
	}
	moves.report(t, libvirt, "everyday changes")
}

// busNumbers returns each PCI device's address in the guest, by the rest of its XML. Firmware
// numbers the buses depth first, in the order of their controllers' addresses.
func busNumbers(t *testing.T, dump []byte) map[string]string {
	number := func(e *etree.Element, attr string) int {
		n, _ := strconv.ParseInt(e.SelectAttrValue(attr, "0"), 0, 0)
		return int(n)
	}
	devices := tree(t, dump).FindElements("/domain/devices/*/address[@type='pci']")
	slices.SortFunc(devices, func(a, b *etree.Element) int {
		return cmp.Or(number(a, "slot")-number(b, "slot"), number(a, "function")-number(b, "function"))
	})
	places, last := map[string]string{}, 0
	var visit func(index, bus int)
	visit = func(index, bus int) {
		for _, address := range devices {
			if device := address.Parent(); number(address, "bus") != index {
				continue
			} else if device.Tag == "controller" && device.SelectAttrValue("type", "") == "pci" {
				if strings.Contains(device.SelectAttrValue("model", ""), "expander") {
					continue // its buses are numbered apart
				}
				last++
				visit(number(device, "index"), last)
			} else {
				places[fmt.Sprint(device.Tag, index, number(address, "slot"), number(address, "function"))] = strconv.Itoa(bus)
			}
		}
	}
	visit(0, 0)
	return places
}

func TestAddingDevicesMovesNoOther(t *testing.T) {
	t.Parallel()
	dumps, libvirt := installedDumps(t), libvirttest.Start(t)
	desired := Parse(t, "<domain>"+Devices(`<interface type='user'><mac address='52:54:00:77:77:77'/><model type='virtio'/></interface>`,
		`<interface type='user'><mac address='52:54:00:77:77:78'/><model type='e1000'/></interface>`)+"</domain>")
	tried, refused := 0, 0
	for _, j := range dumps {
		if !strings.Contains(string(j.Dump), "pcie-root") {
			continue
		}
		live := Parse(t, j.Dump)
		if _, err := reconcile.Apply(live, desired, reconcile.Options{Libvirt: j.Version}); err != nil {
			t.Log(j.Name, err)
			refused++
			continue
		}
		dump, err := libvirt.Dump(t, live.Bytes())
		if err != nil {
			t.Errorf("%s: %v", j.Name, err)
			continue
		}
		tried++
		now := busNumbers(t, dump)
		for device, bus := range busNumbers(t, j.Dump) {
			if now[device] != bus {
				t.Errorf("%s: %s was on bus %s, and is on %q", j.Name, device, bus, now[device])
			}
		}
	}
	t.Logf("FIGURE libvirt %s: two NICs were added to %d Express domains and moved nothing; %d more were refused", libvirt.Version, tried, refused)
	Same(t, tried > 100 && refused < tried/20, true)
}

func TestAMinimizedDumpDefinesAsTheDumpDoes(t *testing.T) {
	t.Parallel()
	dumps, libvirt := installedDumps(t), libvirttest.Start(t)
	lines := func(xml []byte) []string { return strings.Split(string(xml), "\n") }
	backwards := func(xml []byte) []byte {
		document := tree(t, xml)
		for _, e := range document.FindElements("/domain/devices//*") {
			slices.Reverse(e.Attr)
		}
		reversed, err := document.WriteToBytes()
		Must(t, err)
		return reversed
	}
	long, short, regrouped := 0, 0, 0
	for i, j := range dumps {
		d := Parse(t, j.Dump)
		if i%2 == 1 {
			d = Parse(t, backwards(j.Dump))
		}
		minimize := reconcile.MinimizeOptions{ShowSecrets: true}.Minimize
		_, err := minimize(d)
		Must(t, err)
		once := d.Bytes()
		if again, _ := minimize(d); len(again) > 0 {
			t.Errorf("%s: a second call changes: %v", j.Name, again)
		}
		long, short = long+len(lines(j.Dump)), short+len(lines(once))
		dump, err := libvirt.Dump(t, once)
		if err != nil {
			if _, own := libvirt.Dump(t, j.Dump); own == nil { // libvirt cannot read every dump of its own
				t.Errorf("%s: %v", j.Name, err)
			}
		} else if !bytes.Equal(dump, j.Dump) {
			again, err := libvirt.Dump(t, j.Dump) // libvirt's first dump is not always its last word
			Must(t, err)
			if regrouped++; !bytes.Equal(dump, again) {
				t.Errorf("%s comes back otherwise:\n%s", j.Name, diff.Compare(Parse(t, again), Parse(t, dump)))
			}
		}
	}
	t.Logf("FIGURE libvirt %s: %d dumps come back from %d%% of their lines, %d of them as the dump itself does",
		libvirt.Version, len(dumps), 100*short/long, regrouped)
}
