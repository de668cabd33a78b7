package xpath_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

const before = `<domain>
	<name>a<!-- c -->b</name>
	<features>
		<acpi/>
		<smm/>
	</features>
	<clock offset="utc"/>
	<devices>
		<disk>
			<target dev="vda"/>
		</disk>
	</devices>
</domain>`

type edit func(*domainxml.Document) error

func ensure(path, value string) edit {
	return func(d *domainxml.Document) error { return xpath.Ensure(d, path, value, xpath.Vars{"dev": "vda"}) }
}

func TestEditsWriteTheseBytesAndThenNoMore(t *testing.T) {
	for _, c := range []struct {
		edit     edit
		old, new string
	}{
		{ensure("/domain/features/kvm/hidden/@state", "on"), "<smm/>", "<kvm>\n\t\t\t<hidden state=\"on\"/>\n\t\t</kvm>\n\t\t<smm/>"},
		{ensure("//disk[target/@dev=$dev]/driver/@cache", "<'"), "<target", "<driver cache=\"&lt;'\"/>\n\t\t\t<target"},
		{ensure("/domain/clock/timer[@name='hpet']/@present", "no"), `"utc"/>`, "\"utc\">\n\t\t<timer name=\"hpet\" present=\"no\"/>\n\t</clock>"},
		{ensure("/domain/vcpu", "2"), "<features>", "<vcpu>2</vcpu>\n\t<features>"},
		{ensure("/domain/features/apic", ""), "<smm/>", "<apic/>\n\t\t<smm/>"},
		{func(d *domainxml.Document) error {
			return xpath.Replace(d, "//clock", "<clock offset='localtime'/>", nil)
		}, "utc", "localtime"},
		{func(d *domainxml.Document) error { return xpath.Set(d, "//name/text()[2]", "<x/>", nil) }, "-->b", "-->&lt;x/&gt;"},
	} {
		d := Parse(t, before)
		for range 2 {
			Must(t, c.edit(d))
			Same(t, d.String(), strings.Replace(before, c.old, c.new, 1))
		}
	}
}

func TestARefusedEditNamesItsCauseAndChangesNothing(t *testing.T) {
	remove := func(path string, vars xpath.Vars) edit {
		return func(d *domainxml.Document) error { return xpath.Remove(d, path, vars) }
	}
	for _, c := range []struct {
		edit edit
		is   error
		says string
	}{
		{ensure("/domain/devices/disk[target/@dev='vdq']/iotune/x", "1"), xpath.ErrNoMatch, "at the step disk[target/@dev='vdq']"},
		{ensure("/domain/cputune/vcpupin[2]/@cpuset", "1"), xpath.ErrNoMatch, "at the step vcpupin[2]"},
		{ensure("//iotune/x", "1"), xpath.ErrNoMatch, "iotune"},
		{ensure("/domain/clock[@offset='localtime']/@x", "1"), xpath.ErrDuplicate, "/domain/clock exists"},
		{func(d *domainxml.Document) error { return xpath.Add(d, "/domain", "<clock/>", nil) }, xpath.ErrDuplicate, "replace that one"},
		{remove("//disk[target/@dev=$dev]", xpath.Vars{"dev": "x' or '1'='1"}), xpath.ErrNoMatch, "matches nothing"},
		{remove("//devices/processing-instruction()", nil), nil, "processing-instruction"},
		{remove("//disk[@x=$none]", nil), nil, "$none"},
		{remove("//disk | /domain", nil), nil, "root"},
	} {
		d := Parse(t, before)
		err := c.edit(d)
		Fails(t, err, c.says)
		Same(t, c.is == nil || errors.Is(err, c.is), true)
		Same(t, d.String(), before)
	}
}

func TestSelectGivesElementsAndAttributes(t *testing.T) {
	nodes, err := xpath.Select(Parse(t, before), "//target/@dev | //acpi | //comment()", nil)
	Must(t, err)
	Same(t, len(nodes), 2)
	Same(t, nodes[0].Element.Name()+" "+nodes[1].Element.Attr(nodes[1].Attr), "acpi vda")
}
