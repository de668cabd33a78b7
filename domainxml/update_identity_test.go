package domainxml_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/etreexml"
	"github.com/domkeep/domkeep/internal/launcher"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// Every disk has a mark that no struct holds. A plain model follows the disks through a few
// edits of the slice, and etree reads the result.

// modelDisk is what the model knows of an item of the slice.
type modelDisk struct {
	name            string
	origin          int // the disk of the document that it is, or was copied from; -1 if it is new
	copied, renamed bool
}

// diskView says how one kind of view holds the disks.
type diskView[D any] struct {
	update func(d *domainxml.Document, edit func([]D) []D) error
	create func(name string) D
	rename func(disk D, name string) D // as code would do it in place
	copyAs func(disk D, name string) D // leaves the original alone
	// showsAll says that the view holds the marks, so that a copy has one too.
	showsAll bool
}

func markedDisks(r *rand.Rand) (xml string, model []modelDisk) {
	for i := range 1 + r.IntN(5) {
		name := fmt.Sprintf("vd%c", 'a'+i)
		source := fmt.Sprintf("type='file'><source file='/%d'>", i)
		if r.IntN(3) == 0 {
			source = "type='network'><source protocol='rbd' name='p'>" // these differ in nothing but their names
		}
		// The reference is a mark in the spelling, which not even etree holds.
		xml += fmt.Sprintf("<disk device='disk' %s<mark of='%d'/></source><!--%[2]d--><target dev='%s'/><mark of='&#%d;'/></disk>", source, i, name, '0'+i)
		model = append(model, modelDisk{name: name, origin: i})
	}
	return "<domain type='qemu'><name>t</name><devices>" + xml + "</devices></domain>", model
}

// editAlike makes one edit in both the view's slice and the model.
func editAlike[D any](r *rand.Rand, v diskView[D], disks []D, model []modelDisk) ([]D, []modelDisk) {
	name := ""
	for name == "" || slices.ContainsFunc(model, func(m modelDisk) bool { return m.name == name }) {
		name = fmt.Sprintf("vd%c", 'a'+r.IntN(12)) // often one that a disk has just given up
	}
	i, k, op := r.IntN(max(1, len(disks))), r.IntN(max(1, len(disks))), r.IntN(8)
	switch {
	case op == 0 || len(disks) == 0:
		return append(disks, v.create(name)), append(model, modelDisk{name: name, origin: -1})
	case op == 1:
		return slices.Insert(disks, i, v.create(name)), slices.Insert(model, i, modelDisk{name: name, origin: -1})
	case op == 2:
		return slices.Delete(disks, i, i+1), slices.Delete(model, i, i+1)
	case op == 3:
		disks[i], disks[k], model[i], model[k] = disks[k], disks[i], model[k], model[i]
	case op == 4: // sort by falling name
		for i := range disks {
			for k := i; k > 0 && model[k-1].name < model[k].name; k-- {
				disks[k-1], disks[k], model[k-1], model[k] = disks[k], disks[k-1], model[k], model[k-1]
			}
		}
	case op == 5: // filter in place
		keptDisks, keptModel := disks[:0], model[:0]
		for i := range disks {
			if r.IntN(3) > 0 {
				keptDisks, keptModel = append(keptDisks, disks[i]), append(keptModel, model[i])
			}
		}
		return keptDisks, keptModel
	case op == 6:
		disks[i], model[i].name, model[i].renamed = v.rename(disks[i], name), name, true
	default:
		return append(disks, v.copyAs(disks[i], name)), append(model, modelDisk{name: name, origin: model[i].origin, copied: true, renamed: true})
	}
	return disks, model
}

// followDisks runs one callback. It returns the model of its outcome, and whether it was refused.
func followDisks[D any](t *testing.T, v diskView[D], seed uint64) (_ []modelDisk, refused bool) {
	r := rand.New(rand.NewPCG(seed, 11))
	input, model := markedDisks(r)
	d := Parse(t, input)
	err := v.update(d, func(disks []D) []D {
		for range 1 + r.IntN(5) {
			disks, model = editAlike(r, v, disks, model)
		}
		return disks
	})
	if err != nil {
		Same(t, errors.Is(err, domainxml.ErrAmbiguous) && d.String() == input, true)
		return model, true
	}
	result := etree.NewDocument()
	Must(t, result.ReadFromString(d.String()))
	written := strings.Split(d.String(), "<disk")[1:]
	if len(written) != len(model) {
		t.Fatalf("seed %d: want %+v\n%s\n%s", seed, model, input, d)
	}
	for i, disk := range result.FindElements("//disk") {
		m, marks := model[i], ""
		for _, mark := range disk.FindElements(".//mark") {
			marks += mark.SelectAttrValue("of", "")
		}
		own := strings.Contains(written[i], fmt.Sprintf("&#%d;", '0'+m.origin)) && strings.Contains(written[i], fmt.Sprintf("<!--%d-->", m.origin)) && marks == fmt.Sprintf("%d%[1]d", m.origin)
		bare := !strings.Contains(written[i], "&#") && (marks == "" && !strings.Contains(written[i], "<!--") || v.showsAll && m.copied)
		// Once the original has gone, its copy is the original moved: to Go the two are one.
		heir := m.copied && !slices.ContainsFunc(model, func(o modelDisk) bool { return o.origin == m.origin && !o.copied })
		original := m.origin >= 0 && !m.copied
		right := original && own || !original && bare || heir && own
		if disk.SelectElement("target").SelectAttrValue("dev", "") != m.name || !right {
			t.Fatalf("seed %d: disk %d should be %+v\n%s\n%s", seed, i, m, input, d)
		}
	}
	return model, false
}

var viewOfLibvirtxml = diskView[libvirtxml.DomainDisk]{
	update: func(d *domainxml.Document, edit func([]libvirtxml.DomainDisk) []libvirtxml.DomainDisk) error {
		return viaLibvirtxml(func(v *libvirtxml.Domain) { v.Devices.Disks = edit(v.Devices.Disks) })(d)
	},
	create: func(name string) libvirtxml.DomainDisk {
		return libvirtxml.DomainDisk{Device: "disk", Target: &libvirtxml.DomainDiskTarget{Dev: name}, Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: "/new"}}}
	},
	rename: func(disk libvirtxml.DomainDisk, name string) libvirtxml.DomainDisk {
		disk.Target.Dev = name
		return disk
	},
	copyAs: func(disk libvirtxml.DomainDisk, name string) libvirtxml.DomainDisk {
		disk.Target = &libvirtxml.DomainDiskTarget{Dev: name}
		return disk
	},
}

func renameDisk(disk launcher.Disk, name string) launcher.Disk { disk.Target.Dev = name; return disk }

var viewOfLauncher = diskView[launcher.Disk]{
	update: func(d *domainxml.Document, edit func([]launcher.Disk) []launcher.Disk) error {
		return viaSpec(func(s *launcher.Spec) { s.Devices.Disks = edit(s.Devices.Disks) })(d)
	},
	create: func(name string) launcher.Disk { return renameDisk(freshDisk(), name) },
	rename: renameDisk, copyAs: renameDisk,
}

// tinyDisk holds only a source's file and the target.
type tinyDisk struct {
	Source struct {
		File string `xml:"file,attr,omitempty"`
	} `xml:"source"`
	Target struct {
		Dev string `xml:"dev,attr"`
	} `xml:"target"`
}

type tinyDomain struct {
	XMLName struct{}   `xml:"domain"`
	Disks   []tinyDisk `xml:"devices>disk"`
}

func renameTiny(disk tinyDisk, name string) tinyDisk { disk.Target.Dev = name; return disk }

var viewOfTiny = diskView[tinyDisk]{
	update: func(d *domainxml.Document, edit func([]tinyDisk) []tinyDisk) error {
		return domainxml.Update(d, func(v *tinyDomain) error { v.Disks = edit(v.Disks); return nil })
	},
	create: func(name string) (disk tinyDisk) { disk.Source.File = "/new"; return renameTiny(disk, name) },
	rename: renameTiny, copyAs: renameTiny,
}

func renameElement(disk *etree.Element, name string) *etree.Element {
	disk.SelectElement("target").CreateAttr("dev", name)
	return disk
}

var viewOfEtree = diskView[*etree.Element]{
	update: func(d *domainxml.Document, edit func([]*etree.Element) []*etree.Element) error {
		return etreexml.Update(d, func(tree *etree.Document) error {
			devices := tree.FindElement("//devices")
			disks := devices.ChildElements()
			for _, disk := range disks {
				devices.RemoveChild(disk)
			}
			for _, disk := range edit(disks) {
				devices.AddChild(disk)
			}
			return nil
		})
	},
	create: func(name string) *etree.Element {
		disk := etree.NewElement("disk")
		disk.CreateAttr("type", "file")
		disk.CreateElement("target")
		return renameElement(disk, name)
	},
	rename:   renameElement,
	copyAs:   func(disk *etree.Element, name string) *etree.Element { return renameElement(disk.Copy(), name) },
	showsAll: true,
}

// tied reports whether two items come from one disk and none of them has its name still. Either may then be the original.
func tied(model []modelDisk) bool {
	renamed, intact := map[int]int{}, map[int]bool{}
	for _, m := range model {
		if intact[m.origin] = intact[m.origin] || !m.renamed; m.renamed && m.origin >= 0 {
			renamed[m.origin]++
		}
	}
	return slices.ContainsFunc(model, func(m modelDisk) bool { return renamed[m.origin] > 1 && !intact[m.origin] })
}

// reusesAName reports whether a new disk has the name of one that has gone. A deep copy of that one with another source looks the same.
func reusesAName(model []modelDisk) bool {
	return slices.ContainsFunc(model, func(m modelDisk) bool {
		had := int(m.name[2] - 'a')
		return m.origin < 0 && had < 5 && !slices.ContainsFunc(model, func(o modelDisk) bool { return o.origin == had && !o.copied })
	})
}

func followMany[D any](t *testing.T, v diskView[D], percent int) {
	const callbacks = 3000
	refusals, oldNames := map[bool]int{}, 0
	for seed := range uint64(callbacks) {
		if model, refused := followDisks(t, v, seed); refused && !tied(model) && reusesAName(model) {
			oldNames++
		} else if refused {
			refusals[tied(model)]++
		}
	}
	t.Logf("FIGURE %s: of %d callbacks none is wrong; %d are refused for a tie between copies, %d for a new disk under an old name, and %d others",
		t.Name(), callbacks, refusals[true], oldNames, refusals[false])
	if refusals[false] > callbacks*percent/100 {
		t.Errorf("that is over %d%%", percent)
	}
}

func TestMarksStayWithTheirDisks(t *testing.T) {
	t.Parallel()
	t.Run("libvirtxml", func(t *testing.T) { followMany(t, viewOfLibvirtxml, 2) })
	t.Run("launcher", func(t *testing.T) { followMany(t, viewOfLauncher, 2) })
	t.Run("etree", func(t *testing.T) { followMany(t, viewOfEtree, 2) })
	// With two strings, a new disk in an old one's place is just like that one with both set.
	t.Run("tiny", func(t *testing.T) { followMany(t, viewOfTiny, 15) })
}

func TestUpdateCases(t *testing.T) {
	dropAndRename := func(name string) func([]tinyDisk) []tinyDisk {
		return func(disks []tinyDisk) []tinyDisk { return []tinyDisk{renameTiny(disks[1], name)} }
	}
	without := func(d *domainxml.Document, line string) string {
		return strings.Join(slices.DeleteFunc(strings.Split(d.String(), "\n"), func(l string) bool { return strings.Contains(l, line) }), "\n")
	}
	d := Case(t, "update-deletes-wrong-disk/before")
	want := strings.Replace(without(d, "pool/scratch"), "vdc", "vdb", 1)
	Must(t, viewOfTiny.update(d, dropAndRename("vdb")))
	Same(t, d.String(), want)

	d = Case(t, "update-moves-comment/before")
	want = strings.Replace(without(d, "SCRATCH"), "vdb", "vda", 1)
	Must(t, viewOfTiny.update(d, dropAndRename("vda")))
	Same(t, d.String(), want)

	d = Case(t, "update-disk-inherits/before")
	want = strings.Replace(without(d, "luks"), "  </devices>", "    <disk><source file='/new'/><target dev='vda'/></disk>\n  </devices>", 1)
	Must(t, viewOfTiny.update(d, func(disks []tinyDisk) []tinyDisk { return append(disks[1:], viewOfTiny.create("vda")) }))
	Same(t, strings.Join(strings.Fields(d.String()), ""), strings.Join(strings.Fields(want), ""))
}

func TestAnItemWhoseStringsAreAllSetIsNotTakenForANewOne(t *testing.T) {
	type nic struct {
		Type   string         `xml:"type,attr"`
		MAC    launcher.MAC   `xml:"mac"`
		Target launcher.Typed `xml:"model"`
	}
	type domain struct {
		XMLName struct{} `xml:"domain"`
		Name    string   `xml:"name"`
		NICs    []nic    `xml:"devices>interface"`
	}
	d := Parse(t, Domain(Devices("<interface type='bridge'><mac address='1'/><model type='virtio'/><vlan/></interface>")))
	for _, edited := range []nic{{"bridge", launcher.MAC{Address: "2"}, launcher.Typed{Type: "virtio"}}, {"user", launcher.MAC{Address: "2"}, launcher.Typed{Type: "e1000"}}} {
		Fails(t, domainxml.Update(d, func(v *domain) error { v.NICs[0] = edited; return nil }), "ambiguous", "<vlan>")
	}
}

func TestUpdateKeepsADeclarationThatHiddenContentNeeds(t *testing.T) {
	const override = "<qemu:override><qemu:device alias='a'/></qemu:override>"
	d := Parse(t, Domain(Args("-S"), override))
	Must(t, viaSpec(func(s *launcher.Spec) { s.QEMUPrefix, s.CommandLine = "", nil })(d))
	Same(t, d.String(), Domain(override))

	const metadata = "<domain><metadata xmlns:a='urn:a'><a:x/></metadata></domain>"
	d = Parse(t, metadata)
	_ = etreexml.Update(d, func(tree *etree.Document) error { tree.FindElement("//metadata").RemoveAttr("xmlns:a"); return nil })
	Same(t, d.String(), metadata)
}
