package domainxml_test

import (
	"encoding/xml"
	"errors"
	"slices"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/launcher"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func viaSpec(edit func(*launcher.Spec)) func(*domainxml.Document) error {
	return func(d *domainxml.Document) error {
		return domainxml.Update(d, func(s *launcher.Spec) error { edit(s); return nil })
	}
}

// viaKeys is viaSpec without a way to follow elements through the edit.
func viaKeys(edit func(*launcher.Spec)) func(*domainxml.Document) error {
	type box [1]*launcher.Spec
	decode := func(data []byte) (box, error) {
		s := new(launcher.Spec)
		return box{s}, domainxml.Unmarshal(data, s)
	}
	return func(d *domainxml.Document) error {
		return domainxml.UpdateWith(d, decode, func(b box) ([]byte, error) { return b[0].Marshal() }, func(b box) error { edit(b[0]); return nil })
	}
}

func viaLibvirtxml(edit func(*libvirtxml.Domain)) func(*domainxml.Document) error {
	return func(d *domainxml.Document) error {
		return domainxml.Update(d, func(s *libvirtxml.Domain) error { edit(s); return nil })
	}
}

const (
	sealed   = "<disk type='file' device='disk'><source file='/a'/><target dev='vda'/><encryption format='luks'/></disk>"
	bare     = "<disk type='file' device='disk'><source file='/b'/><target dev='vdb'/></disk>"
	fresh    = "<disk device='disk' type='file'><source file='/n'/><target dev='vdn'/></disk>"
	mirrored = "<disk type='network'><source protocol='rbd' name='p'><host name='a' port='1'/><host name='b'/></source><target dev='vda'/></disk>"
	twin1    = "<video><model type='vga' vram='1'/></video>"
	twin2    = "<video><model type='vga' vram='2'/></video>"
	qxl      = "<video><model type='qxl'/></video>"
)

func freshDisk() launcher.Disk {
	return launcher.Disk{Kind: "disk", Type: "file", Source: launcher.Source{File: "/n"}, Target: launcher.DiskTarget{Dev: "vdn"}}
}

// Each case gives the content of <domain> before and after, or the refusal.
var updates = []struct {
	name, input string
	update      func(*domainxml.Document) error
	want        string
	refusal     error
}{
	{"position: hex spelling cancels out", Devices("<disk><target dev='vda'/><address type='pci' bus='1' slot='010'/></disk>"),
		viaLibvirtxml(func(d *libvirtxml.Domain) { d.Devices.Disks[0].Target.Dev = "vdb" }),
		Devices("<disk><target dev='vdb'/><address type='pci' bus='1' slot='010'/></disk>"), nil},
	{"position: a ua- alias cancels out", Devices("<input type='mouse' bus='usb'><alias name='input0'/></input>"),
		viaSpec(func(s *launcher.Spec) { s.Devices.Inputs[0].Type = "tablet" }), Devices("<input type='tablet' bus='usb'><alias name='input0'/></input>"), nil},
	{"equal subtrees pair first", Devices(twin1, qxl), viaSpec(func(s *launcher.Spec) { s.Devices.Videos = s.Devices.Videos[1:] }), Devices(qxl), nil},
	{"the sole leftover pairs without a key", Devices(qxl, twin1), viaSpec(func(s *launcher.Spec) { s.Devices.Videos[1].Model.Type = "bochs" }),
		Devices(qxl, "<video><model type='bochs' vram='1'/></video>"), nil},
	{"several keyless leftovers that hide different things", Devices(qxl, twin1),
		viaSpec(func(s *launcher.Spec) { s.Devices.Videos[0].Model.Type, s.Devices.Videos[1].Model.Type = "a", "b" }), "/domain/devices/video[2]", domainxml.ErrAmbiguous},

	{"1 of N untouched", Devices(mirrored), viaSpec(func(s *launcher.Spec) { s.Devices.Disks[0].Source.Name = "q" }), Devices(strings.Replace(mirrored, "'p'", "'q'", 1)), nil},
	{"1 of N edited", Devices(mirrored), viaSpec(func(s *launcher.Spec) { s.Name, s.Devices.Disks[0].Source.Host.Port = "x", "2" }),
		"/domain/devices/disk[target/@dev='vda']/source/host[1]: ambiguous edit: the struct holds 1 of 2 <host> elements; edit them through Element", domainxml.ErrAmbiguous},
	{"1 of N removed", Devices("<rng model='a'/><rng model='b'/>"), viaSpec(func(s *launcher.Spec) { s.Devices.RNG = nil }), "1 of 2", domainxml.ErrAmbiguous},

	{"identity edited: another key agrees", Devices(sealed, bare), viaSpec(func(s *launcher.Spec) { s.Devices.Disks[0].Target.Dev = "vdz" }),
		Devices(strings.Replace(sealed, "vda", "vdz", 1), bare), nil},
	{"identity edited: nothing hidden", Devices(sealed, bare), viaSpec(func(s *launcher.Spec) { s.Devices.Disks[1] = freshDisk() }),
		Devices(sealed, "<disk type='file' device='disk'><source file='/n'/><target dev='vdn'/></disk>"), nil},
	{"identity edited: a new disk inherits no encryption", Devices(sealed, bare), viaSpec(func(s *launcher.Spec) { s.Devices.Disks[0] = freshDisk() }), Devices(fresh, bare), nil},
	{"identity edited: nor does one in the same slot", Devices("<disk><source file='/a'/><target dev='vdn'/><alias name='ua-a'/><encryption/></disk>"),
		viaSpec(func(s *launcher.Spec) { s.Devices.Disks[0] = freshDisk() }), Devices(fresh), nil},
	{"identity edited: no key in common", Devices("<interface><alias name='ua-a'/><mtu size='9000'/></interface>"),
		viaSpec(func(s *launcher.Spec) { s.Devices.Interfaces[0] = launcher.Interface{MAC: &launcher.MAC{Address: "1"}} }),
		Devices("<interface type=''><source/><mac address='1'/></interface>"), nil},
	{"identity edited: keys that contradict each other", Devices(sealed, bare),
		viaSpec(func(s *launcher.Spec) { s.Devices.Disks[0].Target.Dev, s.Devices.Disks[1].Target.Dev = "vdb", "vda" }),
		Devices(strings.Replace(sealed, "vda", "vdb", 1), strings.Replace(bare, "vdb", "vda", 1)), nil},
	{"identity edited: sources swapped", Devices(sealed, bare),
		viaSpec(func(s *launcher.Spec) { d := s.Devices.Disks; d[0].Source, d[1].Source = d[1].Source, d[0].Source }), "<encryption>", domainxml.ErrAmbiguous},
	{"identity edited: rebuilt from a part of the old one", Devices(sealed, bare),
		viaSpec(func(s *launcher.Spec) { s.Devices.Disks[0] = launcher.Disk{Target: s.Devices.Disks[0].Target} }), "separate updates", domainxml.ErrAmbiguous},
	{"by keys: a new disk inherits no encryption", Devices(sealed, bare), viaKeys(func(s *launcher.Spec) { s.Devices.Disks[0] = freshDisk() }), "<encryption>", domainxml.ErrAmbiguous},
	{"by keys: keys that contradict each other", Devices(sealed, bare),
		viaKeys(func(s *launcher.Spec) { s.Devices.Disks[0].Target.Dev, s.Devices.Disks[1].Target.Dev = "vdb", "vda" }), "<encryption>", domainxml.ErrAmbiguous},
	{"by keys: one twin removed", Devices(twin1, twin2), viaKeys(func(s *launcher.Spec) { s.Devices.Videos = s.Devices.Videos[1:] }), "alike", domainxml.ErrAmbiguous},
	{"by keys: all twins removed", Devices(twin1, qxl, twin2), viaKeys(func(s *launcher.Spec) { s.Devices.Videos = s.Devices.Videos[1:2] }), Devices(qxl), nil},

	{"twins: all removed", Devices(twin1, twin2, bare), viaSpec(func(s *launcher.Spec) { s.Devices.Videos = nil }), Devices(bare), nil},
	{"twins: one removed", Devices(twin1, twin2), viaSpec(func(s *launcher.Spec) { s.Devices.Videos = s.Devices.Videos[1:] }), Devices(twin2), nil},
	{"twins: one moved", Devices(twin1, qxl, twin2), viaSpec(func(s *launcher.Spec) { v := s.Devices.Videos; v[1], v[2] = v[2], v[1] }), Devices(twin1, twin2, qxl), nil},
	{"twins: one edited", Devices(twin1, twin2), viaSpec(func(s *launcher.Spec) { s.Devices.Videos[0].Model.Type = "qxl" }), Devices(strings.Replace(twin1, "vga", "qxl", 1), twin2), nil},
	{"twins: equal in the document too", Devices(twin1, twin1), viaSpec(func(s *launcher.Spec) { s.Devices.Videos = s.Devices.Videos[1:] }), Devices(twin1), nil},

	{"invented: ignored", "<name>a</name>", viaSpec(func(s *launcher.Spec) { s.Name = "b" }), "<name>b</name>", nil},
	{"invented: only the change is written", "<name>a</name>", viaSpec(func(s *launcher.Spec) { s.OS.Type.Arch, s.Metadata.KubeVirt.UID = "s390x", "7" }),
		"<name>a</name><metadata><kubevirt xmlns='http://kubevirt.io'><uid>7</uid></kubevirt></metadata><os><type arch='s390x'/></os>", nil},
	{"left out by the encoder: not added twice", "<uuid/>", viaSpec(func(s *launcher.Spec) { s.UUID = "1" }), "<uuid>1</uuid>", nil},

	{"reordering stays within the name's slots", Devices(sealed, "<!--c--><hub/>", bare), viaSpec(func(s *launcher.Spec) { slices.Reverse(s.Devices.Disks) }),
		Devices(bare, "<!--c--><hub/>", sealed), nil},
	{"an addition goes where the slice has it", Devices(sealed, "<hub/>", bare), viaSpec(func(s *launcher.Spec) { s.Devices.Disks = slices.Insert(s.Devices.Disks, 0, freshDisk()) }),
		Devices(fresh, sealed, "<hub/>", bare), nil},
	{"a device goes with its hidden content", Devices(sealed, bare), viaSpec(func(s *launcher.Spec) { s.Devices.Disks = s.Devices.Disks[1:] }), Devices(bare), nil},
	{"a nil field goes", "<name>a</name><clock offset='utc' x='1'/>", viaSpec(func(s *launcher.Spec) { s.Clock = nil }), "<name>a</name>", nil},

	{"container removed: hidden content stays", "<features><acpi/><vmport/></features>", viaSpec(func(s *launcher.Spec) { s.Features = nil }), "<features><vmport/></features>", nil},
	{"container removed: nothing left", "<name>a</name><features><acpi/></features>", viaSpec(func(s *launcher.Spec) { s.Features = nil }), "<name>a</name>", nil},
	{"container emptied", Devices(bare, "<hub/>"), viaSpec(func(s *launcher.Spec) { s.Devices = launcher.Devices{} }), Devices("<hub/>"), nil},
	{"container removed: a block with something unknown", "<qemu:commandline><qemu:arg value='a'/><qemu:x/></qemu:commandline>",
		viaSpec(func(s *launcher.Spec) { s.CommandLine = nil }), "<qemu:commandline><qemu:x/></qemu:commandline>", nil},

	{"type changed: its source hides something", Devices("<disk type='file'><source file='/a' startupPolicy='optional'/><target dev='vda'/></disk>"),
		viaSpec(func(s *launcher.Spec) {
			d := &s.Devices.Disks[0]
			d.Type, d.Source = "block", launcher.Source{Dev: "/dev/a"}
		}), "startupPolicy", domainxml.ErrAmbiguous},
	{"type changed: what is hidden does not depend on it", Devices(sealed),
		viaSpec(func(s *launcher.Spec) {
			d := &s.Devices.Disks[0]
			d.Type, d.Source = "block", launcher.Source{Dev: "/dev/a"}
		}),
		Devices("<disk type='block' device='disk'><source dev='/dev/a'/><target dev='vda'/><encryption format='luks'/></disk>"), nil},

	{"metadata: by namespace URI", "<metadata><k:kubevirt xmlns:k='urn:other'><k:uid>1</k:uid></k:kubevirt><v:kubevirt xmlns:v='http://kubevirt.io'><v:uid>1</v:uid></v:kubevirt></metadata>",
		viaSpec(func(s *launcher.Spec) { s.Metadata.KubeVirt.UID = "2" }),
		"<metadata><k:kubevirt xmlns:k='urn:other'><k:uid>1</k:uid></k:kubevirt><v:kubevirt xmlns:v='http://kubevirt.io'><v:uid>2</v:uid></v:kubevirt></metadata>", nil},
	{"metadata: raw XML under a prefix from outside, with no libvirt rules", "<metadata xmlns:a='urn:a'><a:x><memory unit='KiB'>1024</memory></a:x></metadata>",
		viaLibvirtxml(func(d *libvirtxml.Domain) { d.Metadata.XML = "<a:x><memory unit='MiB'>1</memory></a:x><a:y/>" }),
		"<metadata xmlns:a='urn:a'><a:x><memory unit='MiB'>1</memory></a:x><a:y/></metadata>", nil},
	{"metadata: mixed content", "<metadata><a xmlns='urn:a'>x<b/>y</a></metadata>",
		viaLibvirtxml(func(d *libvirtxml.Domain) { d.Metadata.XML = "<a xmlns='urn:a'>x<b/>z</a>" }), "<metadata><a xmlns='urn:a'>x<b/>z</a></metadata>", nil},
	{"metadata: the order across names", "<metadata><a xmlns='u'><k>a</k><v>1</v></a></metadata>",
		viaLibvirtxml(func(d *libvirtxml.Domain) { d.Metadata.XML = "<a xmlns='u'><v>1</v><k>a</k><k>b</k><v>2</v></a>" }), "<metadata><a xmlns='u'><v>1</v><k>a</k><k>b</k><v>2</v></a></metadata>", nil},
	{"metadata: text that moves", "<metadata><a xmlns='u'>x<b/>y</a></metadata>",
		viaLibvirtxml(func(d *libvirtxml.Domain) { d.Metadata.XML = "<a xmlns='u'>xy<b/></a>" }), "<metadata><a xmlns='u'>xy<b/></a></metadata>", nil},
	{"a decoder's default is no mismatch: eject a CD, add a serial port", Devices("<disk type='file' device='cdrom'><source file='/a'/><target dev='sda'/></disk>"),
		viaLibvirtxml(func(d *libvirtxml.Domain) {
			d.Devices.Disks[0].Source, d.Devices.Serials = nil, []libvirtxml.DomainSerial{{}}
		}),
		Devices("<disk device='cdrom'><target dev='sda'/></disk><serial/>"), nil},
	{"metadata: malformed raw XML", "<metadata/>", viaLibvirtxml(func(d *libvirtxml.Domain) { d.Metadata.XML = "<a>" }), "malformed", domainxml.ErrNotApplied},

	{"arguments are one list across blocks", Args("a", "b") + "<name>n</name>" + Args("c") + Args("d"),
		viaSpec(func(s *launcher.Spec) {
			s.CommandLine.Args = []launcher.Arg{{Value: "d"}, {Value: "b"}, {Value: "a"}, {Value: "e"}}
		}),
		Args("d", "b") + "<name>n</name>" + Args("a") + Args("e"), nil},
	{"libvirtxml's block takes the document's prefix", "<name>n</name>",
		viaLibvirtxml(func(d *libvirtxml.Domain) {
			d.QEMUCommandline = &libvirtxml.DomainQEMUCommandline{Args: []libvirtxml.DomainQEMUCommandlineArg{{Value: "a\nb"}}}
		}), "<name>n</name>" + Args("a&#10;b"), nil},
	{"a raw line end in a value is a space", Args("a\nb", "c&#10;d"),
		viaLibvirtxml(func(d *libvirtxml.Domain) { a := d.QEMUCommandline.Args; a[0].Value += "!"; a[1].Value += "!" }), Args("a b!", "c&#10;d!"), nil},
	{"a field that the decoder never reads", Args("a"), func(d *domainxml.Document) error {
		decode := func(data []byte) (*launcher.Spec, error) { s := new(launcher.Spec); return s, xml.Unmarshal(data, s) }
		return domainxml.UpdateWith(d, decode, (*launcher.Spec).Marshal, func(s *launcher.Spec) error {
			s.CommandLine = &launcher.CommandLine{Args: []launcher.Arg{{Value: "a"}}}
			return nil
		})
	}, "/domain/qemu:commandline/qemu:arg: edit not applied", domainxml.ErrNotApplied},
}

func TestUpdateRules(t *testing.T) {
	wrap := func(content string) string { return "<domain " + QEMU + ">" + content + "</domain>" }
	for _, c := range updates {
		t.Run(c.name, func(t *testing.T) {
			d := Parse(t, wrap(c.input))
			err := c.update(d)
			if c.refusal == nil {
				Must(t, err)
				Same(t, d.String(), wrap(c.want))
				return
			}
			Fails(t, err, c.want)
			Same(t, errors.Is(err, c.refusal), true)
			Same(t, d.String(), wrap(c.input))
		})
	}
}

func TestUpdateKeepsHandles(t *testing.T) {
	d := Parse(t, "<domain>"+Devices(sealed, bare)+"</domain>")
	disks := d.Root().Child("devices").Children("disk")
	Fails(t, viaKeys(func(s *launcher.Spec) { s.Name, s.Devices.Disks[0] = "x", freshDisk() })(d), "ambiguous")
	Must(t, viaSpec(func(s *launcher.Spec) { slices.Reverse(s.Devices.Disks); s.Devices.Disks[1].Serial = "S" })(d))
	Same(t, disks[0].Child("serial").Text(), "S")
	Must(t, disks[1].Remove())
	Same(t, strings.Count(d.String(), "<disk "), 1)
}

func TestUpdateFailuresChangeNothing(t *testing.T) {
	const input = "<domain><name>a</name></domain>"
	own := errors.New("mine")
	d := Parse(t, input)
	Same(t, domainxml.Update(d, func(s *launcher.Spec) error { s.Name = "b"; return own }), own)
	Fails(t, viaSpec(func(s *launcher.Spec) { s.Name = "\x1b" })(d), "Name", "U+001B")
	Fails(t, viaSpec(func(*launcher.Spec) { _ = d.Root().SetAttr("a", "b") })(d), "changed during Update")
	Fails(t, domainxml.Update[launcher.Spec](d, nil), "not nil")
	Fails(t, domainxml.UpdateWith(d, func([]byte) (int, error) { panic("odd") }, func(int) ([]byte, error) { return nil, nil }, func(int) error { return nil }), "cannot decode", "odd")
	Same(t, d.String(), input)

	const undecodable = "<domain><memory>lots</memory></domain>"
	d = Parse(t, undecodable)
	Fails(t, viaSpec(func(s *launcher.Spec) { s.Name = "b" })(d), "cannot decode")
	Fails(t, viaLibvirtxml(func(s *libvirtxml.Domain) { s.Name = "b" })(d), "cannot decode")
	Same(t, d.String(), undecodable)
}
