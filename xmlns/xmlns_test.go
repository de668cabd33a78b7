package xmlns_test

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/internal/launcher"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/xmlns"
)

func TestUnmarshalFillsPrefixedTags(t *testing.T) {
	const uri = "http://libvirt.org/schemas/domain/qemu/1.0"
	for _, input := range []string{
		"<domain " + QEMU + ">" + Args("a", "b c") + "</domain>",
		"<domain " + QEMU + ">" + Args("a") + Args("b c") + "</domain>",
		"<domain xmlns:qemu='urn:x' xmlns:q='" + uri + "'>" + Args("no") + "<q:commandline><q:arg value='a'/><arg value='no'/><q:arg q:value='b c'/></q:commandline></domain>",
		"<domain><commandline xmlns='" + uri + "'><arg value='a'/><arg value='b c'/></commandline></domain>",
	} {
		var spec launcher.Spec
		Must(t, xmlns.Unmarshal([]byte(input), &spec))
		Same(t, fmt.Sprint(spec.QEMUPrefix, spec.CommandLine.Args), uri+"[{a} {b c}]")
	}
	for _, input := range []string{"<domain>" + Args("a") + "</domain>", "<domain " + QEMU + "><metadata>" + Args("a") + "</metadata></domain>"} {
		var spec launcher.Spec
		Must(t, xmlns.Unmarshal([]byte(input), &spec))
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
	Must(t, xmlns.Unmarshal([]byte("<x "+QEMU+"><metadata><a/></metadata><list xmlns:app='urn:app'><item/><item app:weight='3'><item><app:note>n</app:note></item></item></list>"+
		"<qemu:capabilities><qemu:add capability='c'/></qemu:capabilities><qemu:deprecation behavior='omit'/></x>"), &v))
	Same(t, fmt.Sprint(v.App, v.Adds, v.Deprecation.Behavior, v.Items[0].Weight, *v.Items[1].Weight, v.Items[1].Nested[0].Note, v.Raw.XML), "urn:app[{c}]omit<nil> 3n<a/>")
	Fails(t, xmlns.Unmarshal([]byte("<x xmlns:app='u'><list><item app:weight='x'/></list></x>"), &v), "/x/list/item/@app:weight")
}

func TestUnmarshalIsADropIn(t *testing.T) {
	files := append(Corpus(t), File{Data: []byte("<domain>")}, File{Data: []byte("<network/>")}, File{}, File{Data: []byte("<?xml?><domain/>")}, File{Data: []byte("<domain a='\n'/>junk")})
	for _, file := range files {
		var ours, theirs libvirtxml.Domain
		Same(t, fmt.Sprint(xmlns.Unmarshal(file.Data, &ours)), fmt.Sprint(xml.Unmarshal(file.Data, &theirs)))
		if !reflect.DeepEqual(ours, theirs) {
			t.Errorf("%s decodes differently", file.Name)
		}
	}
	Fails(t, xmlns.Unmarshal([]byte("<a/>"), nil), "non-pointer")
}

func TestTheOneLinePatchKeepsIgnition(t *testing.T) {
	for _, name := range []string{"second-define-drops-ignition/before", "go-prefixed-tag/before", "go-prefix-rewritten/after"} {
		before := Case(t, name).Bytes()
		stock, err := launcher.Rewrite(before, xml.Unmarshal)
		Must(t, err)
		Fails(t, diff.Check(before, stock), "removed")
		patched, err := launcher.Rewrite(before, xmlns.Unmarshal)
		Must(t, err)
		Must(t, diff.Check(before, patched))
	}
}

// KubeVirt's slirp sidecar decodes the domain, appends its arguments, and encodes it. The launcher's
// patch has a second step, which the sidecars' must not have: it comes before the arguments do.
func TestThePatchOfASidecarThatAppendsArguments(t *testing.T) {
	slirp := func(domain string, blankPrefix bool) string {
		var spec launcher.Spec
		spec.QEMUPrefix = "http://libvirt.org/schemas/domain/qemu/1.0" // the sidecar presets it
		Must(t, xmlns.Unmarshal([]byte(domain), &spec))
		if spec.CommandLine == nil && blankPrefix {
			spec.QEMUPrefix = ""
		}
		spec.CommandLine = cmp.Or(spec.CommandLine, new(launcher.CommandLine))
		spec.CommandLine.Args = append(spec.CommandLine.Args, launcher.Arg{Value: "-netdev"}, launcher.Arg{Value: "user,id=nic"})
		out, err := xml.Marshal(spec)
		Must(t, err)
		var asLibvirtReads libvirtxml.Domain // its tags hold the namespace
		Must(t, asLibvirtReads.Unmarshal(string(out)))
		return fmt.Sprint(asLibvirtReads.QEMUCommandline)
	}
	withIgnition := "<domain " + QEMU + ">" + Args("-fw_cfg", "name=opt/com.coreos/config,file=/a") + "</domain>"
	Same(t, slirp(withIgnition, false), "&{{http://libvirt.org/schemas/domain/qemu/1.0 commandline} [{-fw_cfg} {name=opt/com.coreos/config,file=/a} {-netdev} {user,id=nic}] []}")
	Contains(t, slirp("<domain/>", false), "[{-netdev} {user,id=nic}]")
	Same(t, slirp("<domain/>", true), "<nil>")
}

func TestAnyDepthIsRead(t *testing.T) {
	const depth = 1 << 20
	var spec launcher.Spec
	Must(t, xmlns.Unmarshal([]byte("<domain>"+strings.Repeat("<a>", depth)+"<b "+QEMU+"/>"+strings.Repeat("</a>", depth)+"</domain>"), &spec))
	Contains(t, spec.QEMUPrefix, "qemu/1.0")
}

func TestABlockIsNotAlsoLeftInTheFieldForAnyElement(t *testing.T) {
	type other struct {
		XMLName xml.Name
		Inner   string `xml:",innerxml"`
	}
	type domain[Rest any] struct {
		XMLName     xml.Name              `xml:"domain"`
		CommandLine *launcher.CommandLine `xml:"qemu:commandline"`
		Rest        Rest                  `xml:",any"`
	}
	input := []byte("<domain " + QEMU + "><name>a</name>" + Args("-S") + "<vcpu>1</vcpu></domain>")
	var view any = new(domain[[]other])
	Must(t, xmlns.Unmarshal(input, &view))
	out, err := xml.Marshal(view)
	Must(t, err)
	Same(t, string(out), `<domain><qemu:commandline><qemu:arg value="-S"></qemu:arg></qemu:commandline><name>a</name><vcpu>1</vcpu></domain>`)
	Fails(t, xmlns.Unmarshal(input, new(domain[[]string])), "/domain/commandline", "written twice")
}
