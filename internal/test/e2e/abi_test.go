//go:build linux

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/internal/libvirt/vocabulary"
	"github.com/domkeep/domkeep/internal/test/libvirttest"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// valuesBeside returns values that an attribute or text might have in place of one.
func valuesBeside(term *vocabulary.Term, old string) (values []string) {
	if term != nil {
		for _, v := range term.Values {
			values = append(values, v.Text)
		}
	}
	number, err := strconv.ParseUint(old, 0, 64)
	switch last := len(old) - 1; {
	case term != nil && term.Types == nil:
		break
	case old == "":
		values = append(values, "2", "512", "/dev/null")
	case err == nil && strings.HasPrefix(old, "0x"):
		values = append(values, fmt.Sprintf("%#x", number+1), fmt.Sprintf("%#x", number+9))
	case err == nil:
		values = append(values, fmt.Sprint(number+1), fmt.Sprint(number*2))
	default:
		values = append(values, old[:last]+"1", old[:last]+"2", "e1000")
	}
	if term == nil || term.Types != nil {
		values = append(values, " ", strings.Replace(strings.ToUpper(old), "0X", "0x", 1))
	}
	return slices.DeleteFunc(values, func(v string) bool { return v == old })
}

// singleChanges yields a domain with each of its values changed or removed, each element removed, doubled or
// moved, and each attribute and child of libvirt's schema added. The first result describes the change.
func singleChanges(t *testing.T, xml []byte) iter.Seq2[string, func() []byte] {
	original := etree.NewDocument()
	Must(t, original.ReadFromBytes(xml))
	return func(yield func(string, func() []byte) bool) {
		var visit func(e *etree.Element, content *vocabulary.Content, path string)
		visit = func(e *etree.Element, content *vocabulary.Content, path string) {
			try := func(what string, change func(*etree.Element)) {
				yield(path+" "+what, func() []byte {
					changed := original.Copy()
					change(changed.FindElement(path))
					out, err := changed.WriteToBytes()
					Must(t, err)
					return out
				})
			}
			if e != original.Root() {
				try("removed", func(e *etree.Element) { e.Parent().RemoveChild(e) })
				try("doubled", func(e *etree.Element) { e.Parent().AddChild(e.Copy()) })
				try("moved last", func(e *etree.Element) { e.Parent().AddChild(e) })
			}
			for _, a := range e.Attr {
				try("without "+a.Key, func(e *etree.Element) { e.RemoveAttr(a.Key) })
			}
			for i := 0; content != nil && i < len(content.Terms); i++ {
				switch term := content.Terms[i]; {
				case term.Content == nil:
					trySetting(term, e, try)
				case e.SelectElement(term.Name) == nil && !strings.Contains(term.Name, ":"):
					add := func(what string, change func(*etree.Element)) {
						try("gains "+term.Name+" "+what, func(e *etree.Element) { change(e.CreateElement(term.Name)) })
					}
					add("", func(*etree.Element) {})
					for _, inner := range term.Content.Terms {
						if inner.Content == nil {
							trySetting(inner, etree.NewElement(term.Name), add)
						}
					}
				}
			}
			counts := map[string]int{}
			for _, child := range e.ChildElements() {
				if counts[child.Tag]++; content.Term(child.Tag) != nil {
					visit(child, content.Term(child.Tag).Content, fmt.Sprintf("%s/%s[%d]", path, child.Tag, counts[child.Tag]))
				}
			}
		}
		tag := original.Root().Tag
		visit(original.Root(), map[string]*vocabulary.Vocabulary{"domain": vocabulary.Domain(), "network": vocabulary.Network(), "pool": vocabulary.Pool()}[tag].Root, "/"+tag)
	}
}

func trySetting(term *vocabulary.Term, e *etree.Element, try func(string, func(*etree.Element))) {
	if attr, isAttr := strings.CutPrefix(term.Name, "@"); isAttr {
		for _, value := range valuesBeside(term, e.SelectAttrValue(attr, "")) {
			try(attr+"="+value, func(e *etree.Element) { e.CreateAttr(attr, value) })
		}
		return
	}
	for _, value := range valuesBeside(term, strings.TrimSpace(e.Text())) {
		try("text="+value, func(e *etree.Element) { e.SetText(value) })
	}
}

var (
	abiRefusal = regexp.MustCompile(`(?i)match (the )?source|source.* target|target.* source`)
	removal    = regexp.MustCompile(` (removed|without|moved)`)
)

// knownStricter matches the changes that fail the check though QEMU's command line shows the same hardware.
var knownStricter = regexp.MustCompile(strings.Join([]string{
	// The NIC's boot ROM is a part of the saved state. The NICs are left out of the command lines.
	`/interface\[\d\] gains rom `,
	// libvirt chooses the same again here, but another version or host may not.
	`^(arm|s390x) .*/interface\[\d\]/model\[1\] removed`,
	`^s390x .*(/cpu\[1\]|/cpu\[1\]/model\[1\]|/address\[1\]) removed`,
	`^pc .*/disk\[3\]/address\[1\] removed`,
	`^q35 .*(/controller\[14\]/model\[1\]|/ioapic\[1\]) removed`,
}, "|"))

// nic matches the NICs, for which an unprivileged libvirt 9.0 builds no command line without starting the VM.
var nic = regexp.MustCompile(`(?s)<interface .*?</interface>`)

// changesHardware reports whether QEMU's command line gives the guest other hardware after a change, or cannot be built.
func changesHardware(t *testing.T, libvirt *libvirttest.Driver, before, after []byte) bool {
	var machines [2][]string
	for i, xml := range [][]byte{before, after} {
		commandLine, err := libvirt.Run("domxml-to-native qemu-argv --xml " + libvirt.Write(t, "native.xml", nic.ReplaceAll(xml, nil)))
		if err != nil && i == 1 {
			return true
		}
		Must(t, err)
		machines[i] = hardware(t, commandLine)
	}
	return !slices.Equal(machines[0], machines[1])
}

// save-image-define makes the check that libvirt makes before a migration. DOMKEEP_ABI_EVERY=1 tries every change.
func TestTheABICheckAgreesWithLibvirt(t *testing.T) {
	t.Parallel()
	every, err := strconv.ParseUint(os.Getenv("DOMKEEP_ABI_EVERY"), 10, 32)
	if err != nil {
		every = 12
	}
	libvirt := libvirttest.Start(t)
	libvirt.Write(t, "a.img", make([]byte, 1<<16))
	libvirt.Write(t, "b.img", make([]byte, 1<<16))
	var bothPass, bothFail, stricter int
	for _, file := range Files(t, Path("testdata/abi")) {
		short := bytes.ReplaceAll(file.Data, []byte("DIR"), []byte(libvirt.Dir))
		name, err := libvirt.Create(t, short, "--paused")
		Must(t, err)
		migratable, err := libvirt.Run("dumpxml --migratable " + name)
		Must(t, err)
		_, err = libvirt.Run("save " + name + " image")
		Must(t, err)
		dump, err := libvirt.Run("save-image-dumpxml image")
		Must(t, err)
		judge := func(xml []byte) error {
			_, err := libvirt.Run("save-image-define image " + libvirt.Write(t, "new.xml", xml))
			return err
		}
		Must(t, errors.Join(judge([]byte(migratable)), diff.Policy{ABI: true}.Check([]byte(migratable), []byte(dump))))
		for form, before := range map[string][]byte{"dump": []byte(dump), "short": short} {
			Must(t, judge(before))
			image, err := os.ReadFile(libvirt.Dir + "/image")
			Must(t, err)
			for what, change := range singleChanges(t, before) {
				if crc32.ChecksumIEEE([]byte(what))%uint32(every) != 0 && !strings.HasSuffix(what, "removed") {
					continue
				}
				after := change()
				theirs := judge(after)
				if theirs == nil {
					now, err := os.ReadFile(libvirt.Dir + "/image")
					Must(t, err)
					if libvirt.Write(t, "image", image); bytes.Equal(now, image) && !removal.MatchString(what) {
						continue // libvirt has not read the addition
					}
				} else if !abiRefusal.MatchString(theirs.Error()) || strings.Contains(theirs.Error(), "current memory") {
					continue // it is no domain at all, or differs in what a migration ignores and a saved image does not
				}
				var ours *diff.LossError
				switch failed := errors.As(diff.Policy{ABI: true}.Check(before, after), &ours); {
				case theirs != nil && failed:
					bothFail++
				case theirs == nil && !failed:
					bothPass++
				case theirs != nil:
					t.Errorf("%s %s %s: PASSES, but libvirt says: %s", name, form, what, theirs.Error()[strings.LastIndex(theirs.Error(), "error: "):])
				case knownStricter.MatchString(name + " " + what), changesHardware(t, libvirt, before, after):
					stricter++
				default:
					if _, invalid := libvirt.Dump(t, after, "--validate"); invalid == nil { // Otherwise the schema has no such domain.
						t.Errorf("%s %s %s: libvirt takes it and QEMU gets the same hardware, but it fails: %s",
							name, form, what, strings.ReplaceAll(ours.Lost.String(), "\n", " | "))
					}
				}
			}
		}
	}
	t.Logf("FIGURE of single changes, libvirt %s and check --abi both refuse %d and both pass %d; %d more fail only here", libvirt.Version, bothFail, bothPass, stricter)
	Same(t, bothFail > 200 && bothPass > 200, true)
}
