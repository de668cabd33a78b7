package domainxml_test

import (
	"encoding/xml"
	"fmt"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/launcher"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestUnmarshalDecodesTheText(t *testing.T) {
	var spec launcher.Spec
	Must(t, domainxml.Unmarshal([]byte(latin1+"<domain "+QEMU+"><name>\xe9</name>"+Args("a", "\xe9")+"</domain>"), &spec))
	Same(t, fmt.Sprint(spec.Name, spec.CommandLine.Args), "é[{a} {é}]")
}

func TestMarshalLosesNothingOrRefuses(t *testing.T) {
	type note struct {
		XMLName xml.Name `xml:"note"`
		Text    string   `xml:",chardata"`
		Foreign string   `xml:"app:x,omitempty"`
	}
	d, err := domainxml.Marshal(&note{Text: "kept"})
	Must(t, err)
	Same(t, d.String(), "<note>kept</note>")
	for cause, v := range map[string]*note{"nil": nil, `prefix "app"`: {Foreign: "x"}, "Text": {Text: "\x00"}} {
		_, err := domainxml.Marshal(v)
		Fails(t, err, cause)
	}
}
