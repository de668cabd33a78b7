package domainxml_test

import (
	"encoding/xml"
	"fmt"
	"reflect"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/launcher"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestUnmarshalFillsPrefixedTags(t *testing.T) {
	const uri = "http://libvirt.org/schemas/domain/qemu/1.0"
	for _, input := range []string{
		"<domain " + QEMU + ">" + Args("a", "b c") + "</domain>",
		"<domain " + QEMU + ">" + Args("a") + Args("b\nc") + "</domain>",
		"<domain xmlns:qemu='urn:x' xmlns:q='" + uri + "'>" + Args("no") + "<q:commandline><q:arg value='a'/><arg value='no'/><q:arg q:value='b c'/></q:commandline></domain>",
		"<domain><commandline xmlns='" + uri + "'><arg value='a'/><arg value='b c'/></commandline></domain>",
		latin1 + "<domain " + QEMU + "><name>\xe9</name>" + Args("a", "b c") + "</domain>",
	} {
		var spec launcher.Spec
		Must(t, domainxml.Unmarshal([]byte(input), &spec))
		Same(t, fmt.Sprint(spec.QEMUPrefix, spec.CommandLine.Args), uri+"[{a} {b c}]")
	}
	for _, input := range []string{"<domain>" + Args("a") + "</domain>", "<domain " + QEMU + "><metadata>" + Args("a") + "</metadata></domain>"} {
		var spec launcher.Spec
		Must(t, domainxml.Unmarshal([]byte(input), &spec))
		Same(t, spec.CommandLine, nil)
	}
}

func TestUnmarshalReachesPrefixedTagsAnywhere(t *testing.T) {
	type named struct {
		XMLName  xml.Name `xml:"qemu:deprecation"`
		Behavior string   `xml:"behavior,attr"`
	}
	type embedded struct {
		Adds []struct {
			Name string `xml:"capability,attr"`
		} `xml:"qemu:capabilities>qemu:add"`
	}
	type tree struct {
		Weight *int   `xml:"app:weight,attr"`
		Note   string `xml:"app:note"`
		Nested []tree `xml:"item"`
	}
	var v struct {
		embedded
		App         string `xml:"xmlns:app,attr"`
		Deprecation *named
		Items       []tree `xml:"list>item"`
		Raw         struct {
			XML string `xml:",innerxml"`
		} `xml:"metadata"`
	}
	Must(t, domainxml.Unmarshal([]byte("<x "+QEMU+"><metadata><a/></metadata><list xmlns:app='urn:app'><item/><item app:weight='3'><item><app:note>n</app:note></item></item></list>"+
		"<qemu:capabilities><qemu:add capability='c'/></qemu:capabilities><qemu:deprecation behavior='omit'/></x>"), &v))
	Same(t, fmt.Sprint(v.App, v.Adds, v.Deprecation.Behavior, v.Items[0].Weight, *v.Items[1].Weight, v.Items[1].Nested[0].Note, v.Raw.XML), "urn:app[{c}]omit<nil> 3n<a/>")
	Fails(t, domainxml.Unmarshal([]byte("<x xmlns:app='u'><list><item app:weight='x'/></list></x>"), &v), "/x/list/item/@app:weight")
}

func TestUnmarshalIsADropIn(t *testing.T) {
	files := append(Corpus(t), File{Data: []byte("<domain>")}, File{Data: []byte("<network/>")}, File{}, File{Data: []byte("<?xml?><domain/>")}, File{Data: []byte("<domain a='\n'/>junk")})
	for _, file := range files {
		var ours, theirs libvirtxml.Domain
		Same(t, fmt.Sprint(domainxml.Unmarshal(file.Data, &ours)), fmt.Sprint(xml.Unmarshal(file.Data, &theirs)))
		if !reflect.DeepEqual(ours, theirs) {
			t.Errorf("%s decodes differently", file.Name)
		}
	}
	Fails(t, domainxml.Unmarshal([]byte("<a/>"), nil), "non-pointer")
}

func TestTheOneLinePatchKeepsIgnition(t *testing.T) {
	for _, name := range []string{"second-define-drops-ignition/before", "go-prefixed-tag/before", "go-prefix-rewritten/after"} {
		before := Case(t, name).Bytes()
		stock, err := launcher.Rewrite(before, xml.Unmarshal)
		Must(t, err)
		Fails(t, diff.Check(before, stock), "removed")
		patched, err := launcher.Rewrite(before, domainxml.Unmarshal)
		Must(t, err)
		Must(t, diff.Check(before, patched))
	}
}
