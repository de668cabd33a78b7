package domainxml_test

import (
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"
	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fuzz"
	"github.com/domkeep/domkeep/internal/launcher"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// The judge in this file uses etree and its own record of each edit, not domkeep's matcher.

// facts maps each path below an element, by position, to its value.
type facts map[string]string

func (f facts) gather(e *etree.Element, path string) facts {
	f[path] = strings.TrimSpace(e.Text())
	for _, a := range e.Attr {
		if a.Space != "xmlns" && a.Key != "xmlns" {
			f[path+"@"+a.Key] = a.Value
		}
	}
	count := map[string]int{}
	for _, child := range e.ChildElements() {
		if path != "" || child.Tag != "devices" {
			f.gather(child, fmt.Sprintf("%s/%s[%d]", path, child.Tag, count[child.Tag]))
			count[child.Tag]++
		}
	}
	return f
}

// survey lists the facts of each device by kind, and under "" those of the rest of the domain.
func survey(t *testing.T, data []byte) map[string][]facts {
	t.Helper()
	tree := etree.NewDocument()
	Must(t, tree.ReadFromBytes(data))
	all := map[string][]facts{"": {facts{}.gather(tree.Root(), "")}}
	for _, device := range tree.FindElements("/domain/devices/*") {
		all[device.Tag] = append(all[device.Tag], facts{}.gather(device, "."))
	}
	return all
}

// hiddenFacts returns what a document's element has and the struct's view of it lacks.
func hiddenFacts(doc, view map[string][]facts, kind string, i int) facts {
	hidden := maps.Clone(doc[kind][i])
	if len(view[kind]) == len(doc[kind]) {
		maps.DeleteFunc(hidden, func(path, _ string) bool { _, shown := view[kind][i][path]; return shown })
	}
	return hidden
}

// randomEdit is an edit, and for the kind of device that it touched the old index of each (-1 if new).
type randomEdit struct {
	op, kind string
	origins  []int
}

var newDevices = map[string][]string{
	"disk": {
		"<disk type='file' device='disk'><driver name='qemu' type='raw'/><source file='/new.img'/><target dev='vdzz' bus='virtio'/></disk>",
		"<disk type='block' device='disk'><source dev='/dev/new'/><target dev='sdzz' bus='scsi'/><serial>NEW</serial></disk>",
	},
	"interface": {
		"<interface type='network'><source network='new'/><mac address='52:54:00:ee:ee:01'/><model type='virtio'/></interface>",
		"<interface type='bridge'><source bridge='new'/><mac address='52:54:00:ee:ee:02'/></interface>",
	},
	"controller": {"<controller type='scsi' index='77' model='virtio-scsi'/>"},
	"input":      {"<input type='tablet' bus='virtio'/>"},
	"video":      {"<video><model type='bochs'/></video>"},
	"channel":    {"<channel type='pty'><target type='virtio' name='org.example.new'/></channel>"},
}

func scalars(v reflect.Value) (found []reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		return scalars(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			found = append(found, scalars(v.Index(i))...)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Type().Field(i)
			if tag := field.Tag.Get("xml"); field.IsExported() && field.Name != "XMLName" && !strings.Contains(tag, "innerxml") && !strings.Contains(tag, "xmlns") {
				found = append(found, scalars(v.Field(i))...)
			}
		}
	case reflect.String, reflect.Uint, reflect.Uint32, reflect.Uint64:
		if !v.IsZero() && (v.Kind() != reflect.String || strings.TrimSpace(v.String()) != "") {
			found = append(found, v)
		}
	default:
	}
	return found
}

var editKinds = []string{"set", "add", "remove", "reorder", "replace", "retype"}

// editAtRandom edits a decoded domain. It returns nil if the domain has nothing for that kind of edit.
func editAtRandom(t *testing.T, r *rand.Rand, op string, domain any) *randomEdit {
	t.Helper()
	if op == "set" {
		fields := scalars(reflect.ValueOf(domain))
		if len(fields) == 0 {
			return nil
		}
		if field := fields[r.IntN(len(fields))]; field.Kind() == reflect.String {
			field.SetString(field.String() + "7")
		} else {
			field.SetUint(field.Uint() + 1)
		}
		return &randomEdit{op: op}
	}
	lists := reflect.Indirect(reflect.ValueOf(domain).Elem().FieldByName("Devices"))
	if !lists.IsValid() {
		return nil
	}
	for _, f := range r.Perm(lists.NumField()) {
		list, kind := lists.Field(f), strings.Split(lists.Type().Field(f).Tag.Get("xml"), ",")[0]
		least := map[string]int{"add": 0, "remove": 1, "reorder": 2, "replace": 1, "retype": 1}[op]
		if list.Kind() != reflect.Slice || list.Len() < least || op != "remove" && op != "reorder" && newDevices[kind] == nil || op == "retype" && len(newDevices[kind]) < 2 {
			continue
		}
		edit, items := &randomEdit{op: op, kind: kind}, slices.Collect(func(yield func(reflect.Value) bool) {
			for i := 0; i < list.Len() && yield(list.Index(i)); i++ {
			}
		})
		for i := range items {
			edit.origins = append(edit.origins, i)
		}
		device := reflect.New(list.Type().Elem())
		if options := newDevices[kind]; options != nil {
			Must(t, xml.Unmarshal([]byte(options[r.IntN(len(options))]), device.Interface()))
		}
		switch i := r.IntN(max(1, len(items))); op {
		case "add":
			i = r.IntN(len(items) + 1)
			items, edit.origins = slices.Insert(items, i, device.Elem()), slices.Insert(edit.origins, i, -1)
		case "remove":
			items, edit.origins = slices.Delete(items, i, i+1), slices.Delete(edit.origins, i, i+1)
		case "reorder":
			k := (i + 1 + r.IntN(len(items)-1)) % len(items)
			if reflect.DeepEqual(items[i].Interface(), items[k].Interface()) {
				return nil // the struct is as it was
			}
			items[i], items[k], edit.origins[i], edit.origins[k] = items[k], items[i], k, i
		case "replace":
			if items[i] = device.Elem(); items[i].NumField() > 1 {
				edit.origins[i] = -1 // to replace a struct of one field is to set that field
			}
		case "retype":
			for _, name := range []string{"Source", "Type"} {
				if field := items[i].FieldByName(name); field.IsValid() {
					field.Set(device.Elem().FieldByName(name))
				}
			}
		}
		list.Set(reflect.Append(reflect.Zero(list.Type()), items...))
		return edit
	}
	return nil
}

func view[T any](data []byte) ([]byte, error) {
	v := new(T)
	if err := domainxml.Unmarshal(data, v); err != nil {
		return nil, err
	}
	return xml.Marshal(v)
}

// tryEdit makes one random edit and judges it. It reports whether there was an edit, and any refusal.
func tryEdit[T any](t *testing.T, file File, r *rand.Rand, op string) (made bool, refusal error) {
	t.Helper()
	d := Parse(t, file.Data)
	source := []byte(d.String())
	var edit *randomEdit
	var base, edited []byte
	err := domainxml.Update(d, func(v *T) (err error) {
		base, _ = xml.Marshal(v)
		edit = editAtRandom(t, r, op, v)
		if edited, err = xml.Marshal(v); string(edited) == string(base) {
			edit = nil // the struct does not write that field
		}
		return err
	})
	if err != nil || edit == nil {
		Same(t, string(d.Bytes()), string(file.Data))
		if edit != nil && !errors.Is(err, domainxml.ErrAmbiguous) && !errors.Is(err, domainxml.ErrNotApplied) {
			t.Errorf("%s: %v", file.Name, err)
		}
		return edit != nil, err
	}
	result := []byte(d.String())
	fail := func(format string, args ...any) {
		t.Fatalf("%s: %+v: %s\n%s\n%s", file.Name, edit, fmt.Sprintf(format, args...), source, result)
	}
	readBack, err := view[T](result)
	Must(t, err)
	was, wasView, now, nowView := survey(t, source), survey(t, base), survey(t, result), survey(t, readBack)
	if !reflect.DeepEqual(nowView, survey(t, edited)) {
		fail("it reads back as\n%s\nnot\n%s", readBack, edited)
	}
	if edit.kind != "" && len(now[edit.kind]) != len(edit.origins) {
		fail("the document has %d <%s>", len(now[edit.kind]), edit.kind)
	}
	for kind, elements := range now {
		for i, element := range elements {
			origin := i
			if kind == edit.kind && kind != "" {
				origin = edit.origins[i]
			}
			if origin < 0 || origin >= len(was[kind]) {
				if inherited := hiddenFacts(now, nowView, kind, i); len(inherited) > 0 {
					fail("the new %s has %v", kind, inherited)
				}
				continue
			}
			for path, value := range hiddenFacts(was, wasView, kind, origin) {
				// What is inside a part that the struct showed, and the edit removed, goes with it.
				if got, ok := element[path]; (!ok || got != value) && (kind != edit.kind || !insideRemoved(path, wasView[kind][origin], nowView[kind][i])) {
					fail("%s %d lost %s", kind, i, path)
				}
			}
		}
	}
	for kind := range was {
		if kind != edit.kind && len(now[kind]) != len(was[kind]) {
			fail("the number of <%s> changed", kind)
		}
	}
	if op == "set" && !oneValueApart(string(source), string(result)) && reflect.DeepEqual(shape(was), shape(now)) {
		fail("more than the field's bytes changed")
	}
	return true, nil
}

func insideRemoved(path string, before, after facts) bool {
	for ; path != "."; path = path[:strings.LastIndexAny(path, "/@")] {
		_, was := before[path]
		if _, is := after[path]; was && !is {
			return true
		}
	}
	return false
}

// shape lists the paths, to tell when an edit had to create what the encoder invented.
func shape(all map[string][]facts) map[string]int {
	paths := map[string]int{}
	for kind, elements := range all {
		for _, element := range elements {
			for path := range element {
				paths[kind+path]++
			}
		}
	}
	return paths
}

// oneValueApart reports whether two texts differ only within one attribute value or text.
func oneValueApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return !strings.Contains(a+b, "<") && !strings.Contains(a+b, "='") && !strings.Contains(a+b, `="`)
}

func editCorpus[T any](t *testing.T, maxRefusals float64) {
	t.Parallel()
	tried, refused, undecodable := map[string]int{}, map[string]int{}, 0
	for i, file := range Corpus(t) {
		d := Parse(t, file.Data)
		err := domainxml.Update(d, func(*T) error { return nil })
		Same(t, string(d.Bytes()), string(file.Data))
		if err != nil {
			undecodable++
			continue
		}
		for k, op := range editKinds {
			if made, refusal := tryEdit[T](t, file, rand.New(rand.NewPCG(uint64(i), uint64(k))), op); made {
				tried[op]++
				tried["all"]++
				if refusal != nil {
					refused[op]++
					refused["all"]++
				}
			}
		}
	}
	rate := 100 * float64(refused["all"]) / float64(tried["all"])
	t.Logf("FIGURE %T: %d domains cannot be decoded; edits %v; refused %v: %.2f%%", *new(T), undecodable, tried, refused, rate)
	if rate > maxRefusals || undecodable > 20 {
		t.Errorf("the struct is refused too often")
	}
}

func TestRandomEditsThroughLibvirtxml(t *testing.T)  { editCorpus[libvirtxml.Domain](t, 0.5) }
func TestRandomEditsThroughTheLauncher(t *testing.T) { editCorpus[launcher.Spec](t, 2) }

func FuzzUpdateReadsBackOrRefuses(f *testing.F) {
	for i, c := range updates {
		f.Add([]byte(c.name), uint64(i))
	}
	f.Fuzz(func(t *testing.T, entropy []byte, seed uint64) {
		file, op := File{Name: "generated", Data: fuzz.Domain(entropy)}, editKinds[seed%uint64(len(editKinds))]
		_, _ = tryEdit[libvirtxml.Domain](t, file, rand.New(rand.NewPCG(seed, 0)), op)
		_, _ = tryEdit[launcher.Spec](t, file, rand.New(rand.NewPCG(seed, 0)), op)
	})
}
