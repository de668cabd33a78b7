package domainxml_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

type element = domainxml.Element

func add(name string, attrs ...domainxml.Attr) func(*element) error {
	return func(e *element) error {
		_, err := e.Add(name, attrs...)
		return err
	}
}

func addXML(xml string) func(*element) error {
	return func(e *element) error {
		_, err := e.AddXML(xml)
		return err
	}
}

func in(name string, edit func(*element) error) func(*element) error {
	return func(e *element) error { return edit(e.Child(name)) }
}

func setAttr(name, value string) func(*element) error {
	return func(e *element) error { return e.SetAttr(name, value) }
}

func removeAttr(name string) func(*element) error {
	return func(e *element) error { return e.RemoveAttr(name) }
}

func setText(text string) func(*element) error {
	return func(e *element) error { return e.SetText(text) }
}

var remove = (*element).Remove

const latin1 = "<?xml version='1.0' encoding='ISO-8859-1'?>"

var long = strings.Repeat("/> ", 22_000)

var edits = []struct {
	name, input string
	edit        func(*element) error
	want        string
}{
	{"set an attribute", `<domain  a = "1" b='2' />`, setAttr("a", `'"<&`+"\n\t"), `<domain  a = "'&quot;&lt;&amp;&#10;&#9;" b='2' />`},
	{"an equal value keeps its spelling", `<domain a='&#x41;'/>`, setAttr("a", "A"), `<domain a='&#x41;'/>`},
	{"a new attribute follows the last", "<domain a='1'\n        b=\"2\"/>", setAttr("c", "3"), "<domain a='1'\n        b=\"2\"\n        c=\"3\"/>"},
	{"a first attribute takes the parent's quotes", `<domain a="1"><b/></domain>`, in("b", setAttr("c", "3")), `<domain a="1"><b c="3"/></domain>`},
	{"an attribute in a new namespace", `<domain/>`, setAttr("{urn:x}a", "1"), `<domain xmlns:ns0='urn:x' ns0:a='1'/>`},
	{"an attribute under the document's prefix", `<domain xmlns:p='urn:x' p:a='1' a='1'/>`, setAttr("{urn:x}a", "2"), `<domain xmlns:p='urn:x' p:a='2' a='1'/>`},
	{"declare a prefix", `<domain><qemu:a/></domain>`, setAttr("xmlns:qemu", "urn:x"), `<domain xmlns:qemu='urn:x'><qemu:a/></domain>`},
	{"remove an attribute", `<domain a='1' b='2' c='3'/>`, removeAttr("b"), `<domain a='1' c='3'/>`},
	{"remove an unused declaration", `<domain ` + QEMU + `/>`, removeAttr("xmlns:qemu"), `<domain/>`},
	{"set text", "<domain>\r\n<a /></domain>", in("a", setText("<&]]>\n\r")), "<domain>\r\n<a>&lt;&amp;]]&gt;\r\n&#13;</a></domain>"},
	{"text keeps comments", `<domain><!--a-->x<!--b-->y</domain>`, setText("z"), `<domain><!--a-->z<!--b--></domain>`},
	{"text keeps CDATA", `<domain><![CDATA[x]]></domain>`, setText("<y>"), `<domain><![CDATA[<y>]]></domain>`},
	{"text that CDATA cannot hold", `<domain><![CDATA[x]]></domain>`, setText("]]>"), `<domain>]]&gt;</domain>`},
	{"references in a single-byte encoding", latin1 + "<domain a='\xe9'/>", setAttr("b", "é€"), latin1 + "<domain a='\xe9' b='&#233;&#8364;'/>"},
	{"add beside its kind, behind a trailing comment", "<domain>\n\t<a/> <!-- a -->\n\t<!-- b -->\n\t<b/>\n</domain>", add("a"), "<domain>\n\t<a/> <!-- a -->\n\t<a/>\n\t<!-- b -->\n\t<b/>\n</domain>"},
	{"add where libvirt would", "<domain>\n <name/>\n <devices/>\n</domain>", add("vcpu"), "<domain>\n <name/>\n <vcpu/>\n <devices/>\n</domain>"},
	{"add to an empty element", "<domain>\r\n    <a/>\r\n</domain>", in("a", add("b", domainxml.Attr{Name: "c", Value: "1"})), "<domain>\r\n    <a>\r\n        <b c='1'/>\r\n    </a>\r\n</domain>"},
	{"add to an element with only a comment", "<domain>\n  <a>\n    <!-- c -->\n  </a>\n</domain>", in("a", add("b")), "<domain>\n  <a>\n    <b/>\n    <!-- c -->\n  </a>\n</domain>"},
	{"add on one line", `<domain><a/></domain>`, in("a", addXML("<b>\n  <c/>\n</b>")), `<domain><a><b><c/></b></a></domain>`},
	{"add to mixed content", "<domain>\n  <a>text</a>\n</domain>", in("a", add("b")), "<domain>\n  <a><b/>text</a>\n</domain>"},
	{"added XML is restyled", "<domain type=\"kvm\">\r\n\t<a/>\r\n</domain>", addXML("<b c='1'><!--x--><d>\n t</d></b>"),
		"<domain type=\"kvm\">\r\n\t<a/>\r\n\t<b c=\"1\">\r\n\t\t<!--x-->\r\n\t\t<d>\r\n t</d>\r\n\t</b>\r\n</domain>"},
	{"a well-known namespace is declared on the root", "<domain><a/></domain>", addXML("<qemu:commandline><qemu:arg/></qemu:commandline>"), "<domain " + QEMU + "><a/><qemu:commandline><qemu:arg/></qemu:commandline></domain>"},
	{"the document's prefix is used", "<domain " + strings.Replace(QEMU, ":qemu", ":q", 1) + "><a/></domain>", add("qemu:override"), "<domain " + strings.Replace(QEMU, ":qemu", ":q", 1) + "><a/><q:override/></domain>"},
	{"a prefix that is taken is not", "<domain xmlns:qemu='urn:x'><a/></domain>", add("qemu:override"), "<domain xmlns:qemu='urn:x'><a/><ns0:override " + strings.Replace(QEMU, ":qemu", ":ns0", 1) + "/></domain>"},
	{"an ignored block is not woken", "<domain><qemu:a/></domain>", add("qemu:b"), "<domain><qemu:a/><qemu:b " + QEMU + "/></domain>"},
	{"any namespace", "<domain><a/></domain>", add("{urn:x}b"), "<domain><a/><b xmlns='urn:x'/></domain>"},
	{"no namespace inside a default one", "<domain><a xmlns='urn:x'/></domain>", in("{urn:x}a", add("b")), "<domain><a xmlns='urn:x'><b xmlns=''/></a></domain>"},
	{"remove with its line", "<domain>\n  <!-- c -->\n\n  <a>\n  </a>\n  <b/>\n</domain>", in("a", remove), "<domain>\n  <!-- c -->\n\n  <b/>\n</domain>"},
	{"remove keeps a trailing comment's line", "<domain>\n  <b/>\n  <a/> <!-- c -->\n</domain>", in("a", remove), "<domain>\n  <b/>\n  <!-- c -->\n</domain>"},
	{"remove from mixed content", "<domain>x <a/> y</domain>", in("a", remove), "<domain>x  y</domain>"},
	{"remove must not make ]]>", "<domain>]<a/>]></domain>", in("a", remove), "<domain>]]&gt;</domain>"},
	{"an end tag with white space", "<domain><a>x</a \n></domain\t>", in("a", setText("y")), "<domain><a>y</a \n></domain\t>"},
	{"a start tag of over 64 KiB", "<domain><a b='" + long + "' ><c/></a></domain>", in("a", add("d")), "<domain><a b='" + long + "' ><c/><d/></a></domain>"},
	{"a start tag grows past 64 KiB", "<domain><a>x</a></domain>", in("a", setAttr("b", long)), "<domain><a b='" + strings.ReplaceAll(long, ">", "&gt;") + "'>x</a></domain>"},
	{"a declaration reaches what was there", "<domain><a><p:b/></a><p:c/></domain>", func(e *element) error {
		return errors.Join(e.SetAttr("xmlns:p", "urn:x"), e.Child("a").Child("{urn:x}b").Remove(), e.Child("{urn:x}c").SetText("t"))
	}, "<domain xmlns:p='urn:x'><a></a><p:c>t</p:c></domain>"},
	{"move", "<domain>\n  <a/>\n  <b/>\n  <c>1</c>\n</domain>", func(e *element) error { return e.Child("c").MoveBefore(e.Child("a")) }, "<domain>\n  <c>1</c>\n  <a/>\n  <b/>\n</domain>"},
}

func TestEdits(t *testing.T) {
	for _, c := range edits {
		t.Run(c.name, func(t *testing.T) {
			d := Parse(t, c.input)
			clone := d.Clone()
			Must(t, c.edit(d.Root()))
			Same(t, string(d.Bytes()), c.want)
			Same(t, string(clone.Bytes()), c.input)
		})
	}
}

func TestARefusedEditChangesNothing(t *testing.T) {
	const input = latin1 + "<domain " + QEMU + "><a><b/></a><qemu:commandline/></domain>"
	for want, edit := range map[string]func(*element) error{
		"does not exist":                   in("missing", setText("x")),
		"/domain: attribute x: offset 1":   setAttr("x", "a\x1b"),
		"byte 0xFF is not UTF-8":           in("a", in("b", setText("\xff"))),
		`"x y='1'" is not an XML name`:     setAttr("x y='1'", "2"),
		`"a><b" is not an XML name`:        add("a><b"),
		"write the name as {uri}local":     add("app:x"),
		"/domain/a: the element has child": in("a", setText("x")),
		"depend on this namespace":         removeAttr("xmlns:qemu"),
		"remove those elements first":      setAttr("xmlns", "urn:x"),
		"root element cannot be removed":   remove,
		"only move before a sibling":       func(e *element) error { return e.Child("a").MoveBefore(e.Child("a").Child("b")) },
		"line 1, column 4":                 addXML("<x></y>"),
		"second root element":              addXML("<x/><y/>"),
		`the prefix "p" is not declared`:   addXML("<x><p:y/></x>"),
		"must be ASCII":                    addXML("<x><!--é--></x>"),
		"nested more than 256":             addXML(strings.Repeat("<x>", 256) + strings.Repeat("</x>", 256)),
	} {
		d := Parse(t, input)
		Fails(t, edit(d.Root()), want)
		Same(t, string(d.Bytes()), input)
	}
}

func TestARemovedElementCanBeReadButNotEdited(t *testing.T) {
	a := Parse(t, "<domain><a b='1'><c/></a></domain>").Root().Child("a")
	Must(t, a.Remove())
	Same(t, a.Attr("b"), "1")
	Fails(t, a.Child("c").SetText("x"), "not part of a document")
}

func TestReaders(t *testing.T) {
	root := Parse(t, `<domain xmlns:x='http://libvirt.org/schemas/domain/qemu/1.0' type='kvm' x:y=''>
		<devices><disk><target dev="v'd&quot;a"/></disk><disk/></devices><x:commandline/><qemu:commandline/><m xmlns='urn:m'/></domain>`).Root()
	var names []string
	for _, e := range root.Children("") {
		names = append(names, e.Name())
		Same(t, root.Child(e.Name()), e)
	}
	Same(t, strings.Join(names, " "), "devices qemu:commandline {}qemu:commandline {urn:m}m")
	Same(t, len(root.Attrs()), 2)
	Same(t, root.Attrs()[1], domainxml.Attr{Name: "qemu:y"})
	_, present := root.LookupAttr("qemu:y")
	Same(t, present, true)
	disks := root.Child("devices").Children("disk")
	Same(t, disks[0].Path(), `/domain/devices/disk[target/@dev=concat('v', "'", 'd"a')]`)
	Same(t, disks[1].Path(), "/domain/devices/disk[2]")
	Same(t, disks[1].Parent().Parent(), root)

	for _, none := range []*element{root.Child("x:commandline"), root.Parent(), new(domainxml.Document).Root(), new(element)} {
		Same(t, none.Child("a").Name()+none.Text()+none.Attr("a")+none.String(), "")
		Same(t, len(none.Children(""))+len(none.Attrs()), 0)
	}
}

func TestParseErrors(t *testing.T) {
	_, err := domainxml.Parse([]byte("<domain>\n  <a></b>"))
	var syntax *domainxml.SyntaxError
	if !errors.As(err, &syntax) || syntax.Line != 2 || syntax.Column != 6 {
		t.Errorf("got %v", err)
	}
	for input, want := range map[string]string{
		"<network><domain name='x'/></network>":      "<network>; give the output of virsh dumpxml",
		"<domainsnapshot><domain/></domainsnapshot>": "<domainsnapshot>; read it with ParseAny",
		"<domain xmlns='urn:x'/>":                    "must be in no namespace",
	} {
		_, err := domainxml.Parse([]byte(input))
		Fails(t, err, want)
		Same(t, errors.Is(err, domainxml.ErrNotDomain), true)
	}
}

func TestParseCopiesItsInput(t *testing.T) {
	data := []byte("<domain/>")
	d := Parse(t, data)
	clear(data)
	clear(d.Bytes())
	Same(t, d.String(), "<domain/>")
}

func TestLeadingCommentCase(t *testing.T) {
	d := Case(t, "leading-comment/before")
	before := d.String()
	Must(t, d.Root().Child("devices").Child("disk").Child("source").SetAttr("file", "/srv/vm/new.img"))
	Same(t, d.String(), strings.Replace(before, "sys.img", "new.img", 1))
}

func TestCorpusAndCasesComeBackByteForByte(t *testing.T) {
	check := func(files []File) {
		for _, file := range files {
			d := Parse(t, file.Data)
			Same(t, string(d.Bytes()), string(file.Data))
			// An untouched document prints with one copy, so touch every element too.
			for _, e := range descendants(d.Root()) {
				Must(t, errors.Join(e.SetAttr("probe", "1"), e.RemoveAttr("probe")))
			}
			Same(t, string(d.Bytes()), string(file.Data))
		}
		t.Logf("%d domains", len(files))
	}
	check(Files(t, Path("testdata/cases")))
	check(Corpus(t))
}

func descendants(e *element) []*element {
	all := []*element{e}
	for _, child := range e.Children("") {
		all = append(all, descendants(child)...)
	}
	return all
}

func TestConcurrentReads(t *testing.T) {
	d := Parse(t, Read(t, "node.xml"))
	Must(t, d.Root().Child("name").SetText("edited"))
	read := func() (text string) {
		for _, e := range descendants(d.Root()) {
			text += e.Path() + e.Text() + e.Attr("type") + e.String()
		}
		return text + d.Clone().String()
	}
	results := make([]string, 8)
	var readers sync.WaitGroup
	for i := range results {
		readers.Add(1)
		go func() {
			defer readers.Done()
			results[i] = read()
		}()
	}
	readers.Wait()
	for _, got := range results {
		Same(t, got, read())
	}
}
