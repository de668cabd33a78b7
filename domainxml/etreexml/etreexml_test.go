package etreexml_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"github.com/domkeep/domkeep/domainxml/etreexml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

const input = `<domain>
  <name>a</name> <!-- c -->
  <clock>
    <timer name='rtc'/>
  </clock>
  <commandline xmlns='http://libvirt.org/schemas/domain/qemu/1.0'>
    <arg value='x&#10;y'/>
  </commandline>
</domain>`

func TestUpdate(t *testing.T) {
	for _, c := range []struct {
		edit     func(*etree.Document)
		old, new string
	}{
		{func(tree *etree.Document) { a := tree.FindElement("//qemu:arg").SelectAttr("value"); a.Value += "\tz" }, "x&#10;y", "x&#10;y&#9;z"},
		{func(tree *etree.Document) { tree.FindElement("//qemu:commandline").CreateElement("qemu:arg") }, "y'/>", "y'/>\n    <arg/>"},
		{func(tree *etree.Document) { e := tree.FindElement("//timer"); e.Parent().RemoveChild(e) }, "\n    <timer name='rtc'/>", ""},
		{func(tree *etree.Document) { tree.FindElement("//name").SetText("<b>\r") }, ">a<", ">&lt;b&gt;&#13;<"},
		{func(tree *etree.Document) { tree.Indent(7) }, "", ""},
	} {
		d := Parse(t, input)
		Must(t, etreexml.Update(d, func(tree *etree.Document) error { c.edit(tree); return nil }))
		Same(t, d.String(), strings.Replace(input, c.old, c.new, 1))
	}
}

func TestUpdateRefuses(t *testing.T) {
	d := Parse(t, input)
	for want, edit := range map[string]func(*etree.Element){
		"comments cannot be changed": func(root *etree.Element) { root.CreateComment("x") },
		"cannot be renamed":          func(root *etree.Element) { root.Tag = "network" },
		"U+0001":                     func(root *etree.Element) { root.CreateAttr("a", "\x01") },
	} {
		Fails(t, etreexml.Update(d, func(tree *etree.Document) error { edit(tree.Root()); return nil }), want)
		Same(t, d.String(), input)
	}
}

func TestFind(t *testing.T) {
	d := Parse(t, input)
	found, err := etreexml.Find(d, "//qemu:arg[@value]")
	Must(t, err)
	Same(t, found[0], d.Root().Child("qemu:commandline").Child("qemu:arg"))
	for _, path := range []string{"//a[", "//a[@='']", "//a[=']"} {
		if found, err := etreexml.Find(d, path); len(found) > 0 || path == "//a[" && err == nil {
			t.Errorf("%s: %v, %v", path, found, err)
		}
	}
}

func TestAnEditOfTheCorpusChangesOnlyItsField(t *testing.T) {
	for _, file := range Corpus(t) {
		d, want := Parse(t, file.Data), Parse(t, file.Data)
		Must(t, errors.Join(want.Root().SetAttr("type", "x"), etreexml.Update(d, func(tree *etree.Document) error {
			tree.Root().CreateAttr("type", "x")
			return nil
		})))
		Same(t, d.String(), want.String())
	}
}
