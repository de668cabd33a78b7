package laws

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/diff"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/reconcile"
)

// branch is the model of one version of a file. Each item, such as "disk sda", has fields such as "disk sda/cache".
type branch struct {
	facts
	order     []string // of the items, as the file has them
	inSysinfo bool     // where its fw_cfg entries stand
}

var (
	items  = strings.Split("disk sda,disk sdb,disk sdc,disk sdd,nic 11,nic 12,nic 13,app a,app b,device a,device b,entry a,entry b,env A,title t", ",")
	fields = map[string][]string{"disk": {"note", "cache", "boot"}, "nic": {"note", "boot"}}
)

func (b branch) clone() branch {
	return branch{maps.Clone(b.facts), slices.Clone(b.order), b.inSysinfo}
}

// edit makes one change that leaves the file sound.
func (b *branch) edit(s *script) {
	item := oneOf(s, items...)
	kind, _, _ := strings.Cut(item, " ")
	_, present := b.facts[item]
	field := oneOf(s, append([]string{"", "", "remove", "vcpus"}, fields[kind]...)...)
	switch {
	case field == "vcpus":
		b.facts["vcpus"] = oneOf(s, "2", "4", "8")
		if b.facts["sockets"] != "" || s.pick(3) == 0 {
			b.facts["sockets"] = b.facts["vcpus"]
		}
	case !present:
		b.facts[item], b.order = s.value(), slices.Insert(b.order, s.pick(len(b.order)+1), item)
		if fields[kind] != nil && s.pick(2) == 0 {
			b.facts[item+"/note"] = s.value()
		}
	case field == "":
		b.facts[item] = s.value()
	case field == "remove":
		maps.DeleteFunc(b.facts, func(key, _ string) bool { return strings.HasPrefix(key, item) })
		b.order = slices.DeleteFunc(b.order, func(other string) bool { return other == item })
	case field == "cache":
		b.facts[item+"/cache"] = oneOf(s, "none", "unsafe")
	case field == "note" && b.facts[item+"/note"] != "":
		b.facts[item+"/note"] = s.value()
	case field == "boot":
		edited := maps.Clone(b.facts)
		if edited[item+"/boot"] = oneOf(s, "1", "2"); isSound(edited) {
			b.facts = edited
		}
	}
}

func isSound(f facts) bool {
	taken := map[string]bool{}
	for key, value := range f {
		if strings.HasSuffix(key, "/boot") && taken[value] {
			return false
		}
		taken[value] = taken[value] || strings.HasSuffix(key, "/boot")
	}
	return f["sockets"] == "" || f["sockets"] == f["vcpus"]
}

func (b branch) xml() string {
	part := map[string]string{}
	optional := func(key, format string) string {
		return map[bool]string{true: fmt.Sprintf(format, b.facts[key])}[b.facts[key] != ""]
	}
	for _, item := range b.order {
		kind, name, _ := strings.Cut(item, " ")
		note, boot := optional(item+"/note", "    <!-- "+item+": %s -->\n"), optional(item+"/boot", "      <boot order='%s'/>\n")
		switch value := b.facts[item]; {
		case kind == "disk":
			part["devices"] += note + "    <disk type='file'>\n      <driver name='qemu'" + optional(item+"/cache", " cache='%s'") + "/>\n" +
				"      <source file='/" + name + "/" + value + "'/>\n      <target dev='" + name + "' bus='scsi'/>\n" + boot + "    </disk>\n"
		case kind == "nic":
			part["devices"] += note + "    <interface type='bridge'>\n      <mac address='52:54:00:00:00:" + name + "'/>\n      <source bridge='" + value + "'/>\n" +
				boot + "      <address type='pci' bus='0' slot='" + name + "'/>\n    </interface>\n"
		case kind == "app":
			part["metadata"] += "    <" + name + " xmlns='urn:" + name + "' v='" + value + "'/>\n"
		case kind == "title":
			part["top"] += "  <title>" + value + "</title>\n"
		case kind == "entry" && b.inSysinfo:
			part["sysinfo type='fwcfg'"] += "    <entry name='opt/" + name + "'>" + value + "</entry>\n"
		default:
			part["qemu:commandline"] += fmt.Sprintf(map[string]string{
				"device": "    <qemu:arg value='-object'/>\n    <qemu:arg value='d,id=%s,v=%s'/>\n",
				"entry":  "    <qemu:arg value='-fw_cfg'/>\n    <qemu:arg value='name=opt/%s,string=%s'/>\n",
				"env":    "    <qemu:env name='%s' value='%s'/>\n",
			}[kind], name, value)
		}
	}
	block := func(tag, fixed string) string {
		return map[bool]string{true: "  <" + tag + ">\n" + fixed + part[tag] + "  </" + strings.Fields(tag)[0] + ">\n"}[fixed+part[tag] != ""]
	}
	declaration := map[bool]string{true: " xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'"}[part["qemu:commandline"] != ""]
	return "<domain type='qemu'" + declaration + ">\n  <name>t</name>\n" + part["top"] + block("metadata", "") + "  <memory>65536</memory>\n" +
		optional("vcpus", "  <vcpu>%s</vcpu>\n") + block("sysinfo type='fwcfg'", "") + "  <os>\n    <type arch='x86_64' machine='pc'>hvm</type>\n  </os>\n" +
		"  <features>\n    <acpi/>\n  </features>\n" + optional("sockets", "  <cpu>\n    <topology sockets='%s' cores='1' threads='1'/>\n  </cpu>\n") +
		block("devices", "    <controller type='scsi' model='virtio-scsi'/>\n") + block("qemu:commandline", "") + "</domain>\n"
}

var (
	noteText   = regexp.MustCompile(`^ (\w+ \w+): (.*) $`)
	optionText = regexp.MustCompile(`^(?:d,id=(\w),v=|name=opt/(\w),string=)(.*)$`)
)

// read returns the facts of a file. It fails if the file says one twice, or a note is not above its item.
func read(text string) (facts, error) {
	d, f := etree.NewDocument(), facts{}
	err := d.ReadFromString(text)
	set := func(key, value string) {
		if f[key] != "" {
			err = errors.Join(err, errors.New(key+" is there twice"))
		}
		if value != "" {
			f[key] = value
		}
	}
	value := func(e *etree.Element, path, attr string) string {
		if found := e.FindElement(path); found != nil {
			return found.SelectAttrValue(attr, found.Text())
		}
		return ""
	}
	for _, e := range d.FindElements("//*") {
		item, name := "", e.SelectAttrValue("name", "")
		switch parts := optionText.FindStringSubmatch(e.SelectAttrValue("value", "")); {
		case e.Tag == "disk":
			item = "disk " + value(e, "target", "dev")
			set(item, filepath.Base(value(e, "source", "file")))
			set(item+"/cache", strings.TrimSpace(value(e, "driver", "cache")))
		case e.Tag == "interface":
			item = "nic " + strings.TrimPrefix(value(e, "mac", "address"), "52:54:00:00:00:")
			set(item, value(e, "source", "bridge"))
		case e.Tag == "title", e.Tag == "vcpu":
			set(map[string]string{"title": "title t", "vcpu": "vcpus"}[e.Tag], e.Text())
		case e.Tag == "topology":
			set("sockets", e.SelectAttrValue("sockets", ""))
		case e.Tag == "entry":
			set("entry "+strings.TrimPrefix(name, "opt/"), e.Text())
		case e.Tag == "env" && e.NamespaceURI() != "":
			set("env "+name, e.SelectAttrValue("value", ""))
		case e.Parent().Tag == "metadata":
			set("app "+e.Tag, e.SelectAttrValue("v", ""))
		case parts != nil && e.NamespaceURI() != "":
			set(map[bool]string{true: "device ", false: "entry "}[parts[1] != ""]+parts[1]+parts[2], parts[3])
		}
		if item != "" {
			set(item+"/boot", value(e, "boot", "order"))
			if c, above := e.Parent().Child[max(e.Index()-2, 0)].(*etree.Comment); above && strings.HasPrefix(c.Data, " "+item) {
				set(item+"/note", noteText.FindStringSubmatch(c.Data)[2])
			}
		}
	}
	if notes := strings.Count(f.String(), "/note="); notes != strings.Count(text, "<!--") {
		err = errors.Join(err, errors.New("a note has lost its item"))
	}
	return f, err
}

// expected merges the flat tables, and reports whether that has no conflict.
func expected(base, ours, theirs facts) (merged facts, clean bool) {
	merged, clean = facts{}, true
	of := func(f facts, item string) string {
		f = maps.Clone(f)
		maps.DeleteFunc(f, func(key, _ string) bool { return !strings.HasPrefix(key, item) })
		return f.String()
	}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(ours)), slices.Collect(maps.Keys(theirs))) {
		item, _, _ := strings.Cut(key, "/")
		was, a, b := base[key], ours[key], theirs[key]
		if base[item] == "" || ours[item] == "" || theirs[item] == "" { // An item comes and goes whole.
			was, a, b = of(base, item), of(ours, item), of(theirs, item)
		}
		value := ours[key]
		if a == was {
			value = theirs[key]
		}
		if clean = clean && (a == was || b == was || a == b); value != "" {
			merged[key] = value
		}
	}
	return merged, clean && isSound(merged)
}

func branches(s *script) (base, ours, theirs branch) {
	base = branch{facts: facts{"vcpus": "2"}, inSysinfo: s.pick(2) == 0}
	for range 4 + s.pick(12) {
		base.edit(s)
	}
	ours, theirs = base.clone(), base.clone()
	for _, side := range []*branch{&ours, &theirs} {
		side.inSysinfo = side.inSysinfo != (s.pick(8) == 0)
		for range 1 + s.pick(4) {
			side.edit(s)
		}
	}
	return base, ours, theirs
}

// isUndecided reports whether the model has no one answer. Both sides add an item and only one
// has a note, or one side removes an entry that the other has only moved.
func isUndecided(base, ours, theirs branch) bool {
	return slices.ContainsFunc(items, func(item string) bool {
		was, a, b := base.facts[item] != "", ours.facts[item] != "", theirs.facts[item] != ""
		moved := ours.inSysinfo != base.inSysinfo || theirs.inSysinfo != base.inSysinfo
		lost := func(side branch) bool { return (side.facts[item+"/note"] == "") != (base.facts[item+"/note"] == "") }
		return !was && a && b && ours.facts[item+"/note"] != theirs.facts[item+"/note"] ||
			was && a != b && moved && strings.HasPrefix(item, "entry") || was && (a && lost(ours) || b && lost(theirs))
	})
}

var hunk = regexp.MustCompile(`(?ms)^<{7} ours\n(.*?)^={7}\n(.*?)^>{7} theirs\n`)

func FuzzMerge(f *testing.F) {
	r := rand.New(rand.NewPCG(26, 1))
	for range 1000 {
		f.Add(randomBytes(r))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := script(data)
		base, ours, theirs := branches(&s)
		merge := func(a, b branch) *reconcile.Merged {
			m, err := reconcile.Merge(Parse(t, base.xml()), Parse(t, a.xml()), Parse(t, b.xml()), reconcile.MergeOptions{})
			Must(t, err)
			return m
		}
		m, swapped := merge(ours, theirs), merge(theirs, ours)
		defer func() {
			if t.Failed() {
				t.Logf("base:\n%s\nours:\n%s\ntheirs:\n%s\nmerged:\n%s\n%v", base.xml(), ours.xml(), theirs.xml(), m.Marked, m.Conflicts)
			}
		}()
		Same(t, string(merge(ours, base).Marked), ours.xml())
		Same(t, string(merge(base, theirs).Marked), theirs.xml())
		Same(t, conflictsOf(swapped), conflictsOf(m))
		sides := [2]facts{}
		for i, d := range [...]string{m.Document.String(), m.Theirs.String()} {
			var err error
			sides[i], err = read(d)
			Same(t, isSound(sides[i]) && (err == nil || m.Conflicts != nil || isUndecided(base, ours, theirs)), true)
			taken, _ := read(hunk.ReplaceAllString(string(m.Marked), fmt.Sprint("$", i+1)))
			Same(t, taken.String(), sides[i].String())
		}
		for _, c := range diff.Compare(m.Document, swapped.Theirs) {
			// An entry that both sides add stays where ours has it.
			Same(t, c.Summary, map[bool]string{true: c.Summary}[ours.inSysinfo != theirs.inSysinfo])
		}
		Must(t, wellFormed(hunk.ReplaceAllStringFunc(string(m.Marked), func(found string) string { return hunk.FindStringSubmatch(found)[1+s.pick(2)] })))
		Same(t, hunk.Match(m.Marked), m.Conflicts != nil)
		want, clean := expected(base.facts, ours.facts, theirs.facts)
		if isUndecided(base, ours, theirs) {
			return
		}
		Same(t, m.Conflicts == nil, clean)
		if clean {
			Same(t, sides[0].String(), want.String())
		}
		for i, side := range [...]branch{ours, theirs} {
			for key, value := range side.facts {
				if value != base.facts[key] && !strings.HasSuffix(key, "/note") {
					Same(t, key+"="+sides[i][key], key+"="+value) // In its own result, a side loses no change.
				}
			}
		}
	})
}

func randomBytes(r *rand.Rand) []byte {
	data := make([]byte, 160)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func conflictsOf(m *reconcile.Merged) (text string) {
	for _, c := range m.Conflicts {
		text += fmt.Sprintln(c.Kind, c.Path)
	}
	return text
}

func wellFormed(text string) error {
	for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// A merge is right if it has the model's result, or a conflict where the model has one.
func TestSeededMergesBesideGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		Missing(t, "git")
	}
	dir, r, counts, total := t.TempDir(), rand.New(rand.NewPCG(26, 2)), map[string]int{}, 0
	for total < 1000 {
		s := script(randomBytes(r))
		base, ours, theirs := branches(&s)
		if isUndecided(base, ours, theirs) || ours.xml() == base.xml() || theirs.xml() == base.xml() {
			continue
		}
		total++
		want, clean := expected(base.facts, ours.facts, theirs.facts)
		verdict := func(text []byte) string {
			got, err := read(string(text))
			switch conflict := bytes.Contains(text, []byte("<<<<<<< ")); {
			case conflict && clean:
				return "a needless conflict"
			case conflict, clean && err == nil && got.String() == want.String():
				return "right"
			}
			return "wrong in silence"
		}
		for name, b := range map[string]branch{"base": base, "ours": ours, "theirs": theirs} {
			Must(t, os.WriteFile(filepath.Join(dir, name), []byte(b.xml()), 0o600))
		}
		git := exec.Command("git", "merge-file", "--stdout", "ours", "base", "theirs")
		git.Dir = dir
		text, _ := git.Output() // The status is the number of conflicts.
		counts["git merge-file: "+verdict(text)]++
		m, err := reconcile.Merge(Parse(t, base.xml()), Parse(t, ours.xml()), Parse(t, theirs.xml()), reconcile.MergeOptions{})
		Must(t, err)
		counts["Merge: "+verdict(m.Marked)]++
	}
	t.Logf("FIGURE of %d seeded merges: %v", total, counts)
	Same(t, counts["Merge: right"], total)
	Same(t, counts["git merge-file: right"] > 0, true)
}
