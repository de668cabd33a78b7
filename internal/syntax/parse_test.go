package syntax

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"
)

func mustParse(t testing.TB, text string) Document {
	t.Helper()
	d, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return d
}

func utf16Of(text string, order binary.AppendByteOrder) string {
	return string(encodeUTF16([]byte(text), order))
}

var wellFormed = []string{
	"<a/>", "<a></a>", "<a \n/>", "<a></a\t>", " \n<a/>\n ", "\uFEFF<a/>",
	`<a b = "1"  c='"' d="'>"/>`, "<a b='x\ty\r\nz&#10;'/>", "<a b='&lt;&#x3C;&#60;'>&amp;&apos;&quot;&gt;</a>",
	"<a>]]&gt;]] ]></a>", "<a><![CDATA[<&]]]]><![CDATA[>]]></a>", "<!---->\n<a><!-- - --></a><!--x-->", "<?p?><a><?p-q x?y?></a><?xml-stylesheet x?>",
	`<?xml version="1.0"?><a/>`, `<?xml version = '1.1' encoding='utf-8' standalone="no" ?><a/>`,
	"<!DOCTYPE a><a/>", `<!DOCTYPE a SYSTEM "file:///x>y"><!--c--><a/>`, `<!DOCTYPE a PUBLIC "-//X//EN" 'y' ><a/>`,
	"<é·̀ ノ='😀'>\u0085\uFFFD</é·̀>", "<a:b c:d='1'/>", "<:a/>", "<a:/>", "<a:b:c/>", "<a xmlns:p=''><p:b/></a>",
	"<a>x<b/>y<!--c-->z<b>w</b>\r\n</a>", "<a xmlns:p='u' xmlns:q='u' p:x='1' q:x='2'/>", "<xmlns xmlnsx='1' x='2'/>",
	utf16Of("<?xml version='1.0' encoding='UTF-16'?>\r\n<a b='😀'/>", binary.LittleEndian), utf16Of("<a>é</a>", binary.BigEndian),
	"<?xml version='1.0' encoding='ISO-8859-1'?><a b='\xe9\x80'/>", "<?xml version='1.0' encoding='windows-1252'?><a>\x80\x81\x9f\xff</a>",
	"<?xml version='1.0' encoding='ISO-8859-1'?><a>é</a>", "<?xml version='1.0' encoding='us-ascii'?><a/>",
	strings.Repeat("<a>", MaxDepth) + strings.Repeat("</a>", MaxDepth),
}

// reprint prints every node from its parts, as if each had been edited.
func reprint(d Document) string {
	for n := range d.Root.Walk() {
		n.respell(n.lead(), n.startTag(), n.tail(), n.endTag())
	}
	return string(d.Bytes())
}

func TestPrintReturnsTheInput(t *testing.T) {
	for _, text := range wellFormed {
		d := mustParse(t, text)
		if got := string(d.Bytes()); got != text {
			t.Errorf("%q printed as %q", text, got)
		}
		if got := reprint(d); got != text {
			t.Errorf("%q printed from its parts as %q", text, got)
		}
	}
}

var malformed = []struct{ input, want string }{
	{"", "line 1, column 1: the input is empty"},
	{"\uFEFF \n", "the input is empty"},
	{"<!-- only -->", "holds no element"},
	{"error: no domain", "line 1, column 1: expected the root element"},
	{"</a>", "expected the root element"},
	{"<a>\r\n <b>\r\n</a>", "line 3, column 1: </a> does not match <b> on line 2"},
	{"<a>\r<b>é", "line 2, column 5: the input ends before <b> on line 2 is closed"},
	{"<a></a", "ends before <a>"},
	{"<a></ab>", "does not match"},
	{"<a></a x>", "expected >"},
	{"<a", "ends inside the start tag"},
	{"<a b='1'", "ends inside the start tag"},
	{"<a b='1", "column 6: the value of attribute b is never closed"},
	{"<a b>", "has no value"},
	{"<a b=1/>", "is not quoted"},
	{"<a b=“1”/>", "straight quotes"},
	{"<a b='1'c='2'/>", "column 9: expected a space"},
	{"<a / >", "expected a space"},
	{"<a 1='1'/>", "expected a space"},
	{"<a b='1' b='2'/>", "column 10: attribute b appears twice"},
	{"<a xmlns='u' xmlns='u'/>", "appears twice"},
	{"<a b='<'/>", "write it as &lt;"},
	{"<a>a < b</a>", "column 6: < is not followed by an element name"},
	{"<a><1/></a>", "not followed by an element name"},
	{"<a><\u0300/></a>", "not followed by an element name"},
	{"<a>a & b</a>", "write a literal & as &amp;"},
	{"<a b='&amp'/>", "does not begin a reference"},
	{"<a>&nbsp;</a>", "undefined entity"},
	{"<a>&#27;</a>", "character reference"},
	{"<a>&#xD800;</a>", "character reference"},
	{"<a>&#xFFFF;</a>", "character reference"},
	{"<a>&#X41;</a>", "character reference"},
	{"<a>&#;</a>", "character reference"},
	{"<a>&#1_0;</a>", "character reference"},
	{"<a>&#99999999999;</a>", "character reference"},
	{"<a>\x1b</a>", "cannot hold the character U+001B"},
	{"<a b='\x00'/>", "U+0000"},
	{"<a>\uFFFE</a>", "U+FFFE"},
	{"<a>\xe9</a>", "byte 0xE9 is not UTF-8"},
	{"<a><!--\x01--></a>", "U+0001"},
	{"<a>]]></a>", "]]> may not stand in text"},
	{"<a><![CDATA[x</a>", "CDATA section is never closed"},
	{"<a><![cdata[x]]></a>", "neither a comment nor"},
	{"<![CDATA[x]]><a/>", "expected the root element"},
	{"<a><!-- a -- b --></a>", "column 11: -- may not stand"},
	{"<a><!-- a ---></a>", "-- may not stand"},
	{"<a><!--></a>", "comment is never closed"},
	{"<a><? x?></a>", "needs a name"},
	{"<a><?x=?></a>", "needs a name"},
	{" <?xml version='1.0'?><a/>", "very first thing"},
	{"<?XML version='1.0'?><a/>", "very first thing"},
	{"<?xml?><a/>", "very first thing"},
	{"<?xml encoding='UTF-8'?><a/>", "malformed XML declaration"},
	{"<?xml version='2.0'?><a/>", "malformed XML declaration"},
	{"<?xml version='1.0' standalone='yes' encoding='UTF-8'?><a/>", "malformed XML declaration"},
	{"<?xml version='1.0'encoding='UTF-8'?><a/>", "malformed XML declaration"},
	{"<?xml version='1.0' standalone='maybe'?><a/>", "malformed XML declaration"},
	{"<?xml version", "malformed XML declaration"},
	{"<a/>\n<a/>", "line 2, column 1: a second root element, <a>"},
	{"<a/>\n<?xml version='1.0'?><a/>", "a second document"},
	{"<a/>x", "text follows the root element"},
	{"<a/>\x00", "text follows the root element"},
	{"<!DOCTYPE a [<!ENTITY e 'x'>]><a/>", "internal subset"},
	{"<!DOCTYPE><a/>", "malformed DOCTYPE"},
	{"<!DOCTYPE a PUBLIC 'x'><a/>", "malformed DOCTYPE"},
	{"<!DOCTYPE a PUBLIC '<' 'y'><a/>", "malformed DOCTYPE"},
	{"<!DOCTYPE a><!DOCTYPE a><a/>", "expected the root element"},
	{"<?xml version='1.0' encoding='Shift_JIS'?><a/>", "unsupported encoding Shift_JIS"},
	{"<\x00a\x00/\x00>\x00", "UTF-16 without a byte order mark"},
	{"\xFF\xFE\x00\x00<\x00\x00\x00", "UTF-32"},
	{"\xFF\xFE<\x00a", "half a character"},
	{"\xFF\xFE<\x00\x00\xD8a\x00", "half a surrogate pair"},
	{"\uFEFF<?xml version='1.0' encoding='ISO-8859-1'?><a/>", "contradicts the byte order mark"},
	{"<?xml version='1.0' encoding='UTF-16'?><a/>", "contradicts the byte order mark"},
	{utf16Of("<?xml version='1.0' encoding='UTF-8'?><a/>", binary.LittleEndian), "contradicts the byte order mark"},
	{utf16Of("<?xml version='1.0' encoding='UTF-16BE'?><a/>", binary.LittleEndian), "contradicts the byte order mark"},
	{strings.Repeat("<a>", MaxDepth) + "<a/>" + strings.Repeat("</a>", MaxDepth), "nested more than 256 deep"},
}

func TestMalformedInputIsExplained(t *testing.T) {
	for _, c := range malformed {
		_, err := Parse([]byte(c.input))
		var positioned *Error
		if !errors.As(err, &positioned) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %q", c.input, err, c.want)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	text := "<a>" + strings.Repeat("x", MaxSize-len("<a></a>")) + "</a>"
	mustParse(t, text)
	if _, err := Parse([]byte(text + "\n")); err == nil || !strings.Contains(err.Error(), "larger than 16 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestEveryPrefixOfADocumentIsRefused(t *testing.T) {
	const text = `<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE a PUBLIC "x" "y"><a b = 'c&amp;' xmlns:d="e"><!--f--><?g h?><![CDATA[i]]>&#x6a;é<k/></a >`
	for end := range len(text) {
		if _, err := Parse([]byte(text[:end])); err == nil {
			t.Errorf("%q was accepted", text[:end])
		}
	}
}

func TestValuesAreDecodedAsLibxml2Does(t *testing.T) {
	for _, c := range []struct{ input, attr, text string }{
		{"<a b='x\ty\r\nz\n&#10;&#9;&#13;'>x\r\ny\rz&#13;</a>", "x y z \n\t\r", "x\ny\nz\r"},
		{"<a b=' &lt;&#x1F600; '>1<![CDATA[&amp;\r\n]]><!--c-->2<c>no</c>3</a>", " <😀 ", "1&amp;\n23"},
		{"<?xml version='1.0' encoding='cp1252'?><a b='\x80'>\xe9</a>", "€", "é"},
		{"<?xml version='1.0' encoding='latin1'?><a b='\x80'>\xe9</a>", "\u0080", "é"},
		{"<?xml version='1.0' encoding='latin1'?><a b='€'>é</a>", "€", "é"},
	} {
		root := mustParse(t, c.input).Root
		if root.Get("b") != c.attr || root.Text() != c.text {
			t.Errorf("%q: got %q and %q", c.input, root.Get("b"), root.Text())
		}
	}
}

func TestNamespaces(t *testing.T) {
	root := mustParse(t, "<a xmlns:p='u'><p:b/><c xmlns='v'><d/><e xmlns=''/></c><p:f xmlns:p='w'/><p:g xmlns:p=''/><q:h/><xml:i/></a>").Root
	var got []string
	for n := range root.Walk() {
		got = append(got, n.Name().Space+" "+n.Name().Local)
	}
	if want := " a|u b|v c|v d| e|w f|u g| q:h|" + XMLSpace + " i"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func TestStringIsUTF8(t *testing.T) {
	for input, want := range map[string]string{
		"\uFEFF<a/>": "<a/>",
		utf16Of("<?xml version='1.0' encoding='UTF-16'?><a>é</a>", binary.BigEndian): "<?xml version='1.0' encoding='UTF-8'?><a>é</a>",
		"<?xml version='1.0' encoding='latin1'?><a>\xe9</a>":                         "<?xml version='1.0' encoding='UTF-8'?><a>é</a>",
		"<?xml version='1.0' encoding='utf-8'?><a/>":                                 "<?xml version='1.0' encoding='utf-8'?><a/>",
	} {
		if d := mustParse(t, input); d.String() != want {
			t.Errorf("%q: got %q", input, d.String())
		}
	}
}
