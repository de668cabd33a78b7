package laws

import (
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/etreexml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	"github.com/domkeep/domkeep/fwcfg"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/lint"
	"github.com/domkeep/domkeep/qemuns"
)

// After each edit by XPath, by Element or by a setter, the domain has the facts that the model has.
func FuzzEditors(f *testing.F) {
	fuzzScripts(f, func(t *testing.T, s *script) {
		want := s.facts(5)
		before := want.xml(s)
		d := Parse(t, before)
		for range 2 + s.pick(4) {
			key, value, remove := oneOf(s, keys...), oneOf(s, "x", "é", "<&>", `'"]]>`), s.pick(3) == 0
			_, present := want[key]
			applies, err := edit(d, key, value, present, remove)
			if Must(t, err); applies && remove {
				delete(want, key)
			} else if applies {
				want[key] = value
			}
		}
		Same(t, factsIn(t, d.String()).String(), want.String())
		Same(t, strings.Count(d.String(), "<!--"), strings.Count(before, "<!--"))
	})
}

func edit(d *domainxml.Document, key, value string, present, remove bool) (applies bool, err error) {
	kind, name, _ := strings.Cut(key, " ")
	vars, disk := xpath.Vars{"name": name}, "/domain/devices/disk[target/@dev=$name]"
	switch {
	case kind == "title" && !remove:
		err = xpath.Ensure(d, "/domain/title", value, nil)
	case kind == "title" && present:
		err = d.Root().Child("title").Remove()
	case kind == "disk" && present && remove:
		err = xpath.Remove(d, disk, vars)
	case kind == "disk" && present:
		err = xpath.Set(d, disk+"/source/@file", "/"+name+"/"+value, vars)
	case kind == "app" && present && !remove:
		err = d.Root().Child("metadata").Child("{urn:"+name+"}"+name).SetAttr("v", value)
	case kind == "entry" && remove:
		_, err = fwcfg.Remove(d, "opt/"+name)
	case kind == "entry":
		err = fwcfg.Set(d, fwcfg.Entry{Name: "opt/" + name, Data: value})
	case kind == "env":
		env := slices.DeleteFunc(qemuns.Env(d), func(v qemuns.EnvVar) bool { return v.Name == name })
		if !remove {
			env = append(env, qemuns.EnvVar{Name: name, Value: value})
		}
		err = qemuns.SetEnv(d, env)
	case kind == "device":
		args := []string{"-device", "d,id=" + name + ",v=" + value}[:map[bool]int{false: 2}[remove]]
		for option := range slices.Chunk(qemuns.Args(d), 2) {
			if !strings.HasPrefix(option[1], "d,id="+name) {
				args = append(args, option...)
			}
		}
		err = qemuns.SetArgs(d, args)
	default:
		return false, nil
	}
	return true, err
}

type (
	view struct {
		XMLName xml.Name   `xml:"domain"`
		Disks   []viewDisk `xml:"devices>disk"`
	}
	viewDisk struct {
		Type   string `xml:"type,attr"`
		Target struct {
			Dev string `xml:"dev,attr"`
		} `xml:"target"`
	}
	markedDisk struct {
		Target attrs  `xml:"target"`
		Mark   string `xml:"serial"`
	}
)

// Each disk has a mark that the struct does not hold. However the list is edited, a mark stays with its disk, or the edit is refused.
func FuzzUpdate(f *testing.F) {
	fuzzScripts(f, func(t *testing.T, s *script) {
		var text string
		var want []markedDisk
		for i := range 1 + s.pick(3) {
			want = append(want, markedDisk{attrs{Dev: "vd" + "abc"[i:i+1]}, fmt.Sprint("m", i)})
			text += fmt.Sprintf("<disk type='file'><target dev='%s'/><serial>%s</serial></disk>", want[i].Target.Dev, want[i].Mark)
		}
		before := "<domain><devices>" + text + "</devices></domain>"
		d := Parse(t, before)
		var err error
		if s.pick(3) > 0 {
			err = domainxml.Update(d, func(v *view) error {
				v.Disks = editList(s, v.Disks, &want, func() viewDisk { return viewDisk{Type: "block"} }, func(disk *viewDisk, dev string) { disk.Target.Dev = dev })
				return nil
			})
		} else {
			err = etreexml.Update(d, func(tree *etree.Document) error {
				devices := tree.FindElement("/domain/devices")
				disks := editList(s, devices.ChildElements(), &want, func() *etree.Element { return etree.NewElement("disk").CreateElement("target").Parent() },
					func(disk **etree.Element, dev string) { (*disk).SelectElement("target").CreateAttr("dev", dev) })
				for _, disk := range devices.ChildElements() {
					devices.RemoveChild(disk)
				}
				for _, disk := range disks {
					devices.AddChild(disk)
				}
				return nil
			})
		}
		if errors.Is(err, domainxml.ErrAmbiguous) {
			Same(t, d.String(), before)
			return
		}
		Must(t, err)
		got := decode[struct {
			Disks []markedDisk `xml:"devices>disk"`
		}](t, d.String()).Disks
		if !slices.EqualFunc(got, want, func(a, b markedDisk) bool { return a.Mark == b.Mark && a.Target.Dev == b.Target.Dev }) {
			t.Errorf("got %s\nwant %v", d, want)
		}
	})
}

// editList makes the same edits of a list and of its model.
func editList[T any](s *script, list []T, model *[]markedDisk, fresh func() T, rename func(*T, string)) []T {
	for range 2 + s.pick(4) {
		kind, dev := s.pick(4), oneOf(s, "vda", "vdb", "vdc", "vdd")
		if len(list) == 0 || kind == 0 {
			list, *model = append(list, fresh()), append(*model, markedDisk{Target: attrs{Dev: dev}})
			rename(&list[len(list)-1], dev)
			continue
		}
		switch i, j := s.pick(len(list)), s.pick(len(list)); kind {
		case 1:
			list, *model = slices.Delete(list, i, i+1), slices.Delete(*model, i, i+1)
		case 2:
			list[i], list[j], (*model)[i], (*model)[j] = list[j], list[i], (*model)[j], (*model)[i]
		default:
			rename(&list[i], dev)
			(*model)[i].Target.Dev = dev
		}
	}
	return list
}

// Blocks have mistakes of several kinds. After the fix, what was in effect still is, and a block that
// libvirt ignored is in effect exactly if no other has its device.
func FuzzFix(f *testing.F) {
	fuzzScripts(f, func(t *testing.T, s *script) {
		var text string
		working, ignored := facts{}, map[string][]string{}
		for range 1 + s.pick(3) {
			id, value := oneOf(s, "a", "b", "c"), s.value()
			option := "d,id=" + id + ",v=" + value
			switch typo := s.pick(5); {
			case typo < 2 && working["device "+id] == "":
				working["device "+id] = value
				text += []string{Args("-device", option), Args("-device " + option)}[typo]
			case typo >= 2:
				ignored["device "+id] = append(ignored["device "+id], value)
				block := Args("-device", option)
				text += []string{Devices(block), strings.ReplaceAll(block, "qemu:", ""),
					strings.Replace(block, "line>", "line xmlns:qemu='https://libvirt.org/schemas/domain/qemu/1.0'>", 1)}[typo-2]
			}
		}
		d := Parse(t, "<domain type='qemu' "+QEMU+"><name>t</name>"+text+"</domain>")
		lint.Fix(d)
		got := factsIn(t, d.String())
		for _, id := range []string{"device a", "device b", "device c"} {
			if values := ignored[id]; working[id] != "" || len(values) == 0 {
				Same(t, got[id], working[id])
			} else if !slices.Contains(values, got[id]) && (len(values) == 1 || got[id] != "") {
				t.Errorf("%s is %q in %s", id, got[id], d)
			}
		}
	})
}
