package qemuns_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fuzz"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/qemuns"
)

func all(d *domainxml.Document) string {
	return fmt.Sprintf("%q %q %q %q %q", qemuns.Args(d), qemuns.Env(d), qemuns.Capabilities(d), qemuns.Overrides(d), qemuns.Deprecation(d))
}

func copyAll(to, from *domainxml.Document) error {
	return errors.Join(qemuns.SetArgs(to, qemuns.Args(from)), qemuns.SetEnv(to, qemuns.Env(from)), qemuns.SetCapabilities(to, qemuns.Capabilities(from)),
		qemuns.SetOverrides(to, qemuns.Overrides(from)), qemuns.SetDeprecation(to, qemuns.Deprecation(from)))
}

const blocks = `<domain xmlns:q='` + qemuns.URI + `'>
  <q:commandline>
    <q:env name='A'/>
    <q:arg q:value='-a'/> <!-- why -->
    <arg value='ignored'/>
  </q:commandline>
  <commandline xmlns='` + qemuns.URI + `'>
    <arg value="&#x62;"/>
  </commandline>
  <q:capabilities><q:del capability='d'/><q:add capability='c'/></q:capabilities>
  <q:override><q:device alias='ua-a'><q:frontend><q:property name='p' type='remove'/></q:frontend></q:device></q:override>
  <q:deprecation behavior='omit'/>
</domain>`

func TestReadsAsLibvirtDoes(t *testing.T) {
	Same(t, all(Parse(t, blocks)), `["-a" "b"] [{"A" ""}] {["c"] ["d"]} [{"ua-a" "p" "remove" ""}] "omit"`)
	for _, name := range []string{"block-inside-devices/before", "qemu-block-vanishes/before"} {
		Same(t, all(Case(t, name)), all(nil))
	}
}

func TestSettersTouchOnlyWhatTheyMust(t *testing.T) {
	args := func(args ...string) func(*domainxml.Document) error {
		return func(d *domainxml.Document) error { return qemuns.SetArgs(d, args) }
	}
	for _, c := range []struct {
		set      func(*domainxml.Document) error
		old, new string
	}{
		{func(d *domainxml.Document) error { return copyAll(d, d) }, "", ""},
		{args("-z", "b"), "'-a'", "'-z'"},
		{args("-a", "x", "b"), "why -->", "why -->\n    <q:arg value='x'/>"},
		{args("x", "-a", "b"), "'A'/>", "'A'/>\n    <q:arg value='x'/>"},
		{args("-a"), "\n  <commandline xmlns='" + qemuns.URI + "'>\n    <arg value=\"&#x62;\"/>\n  </commandline>", ""},
		{func(d *domainxml.Document) error {
			return qemuns.SetOverrides(d, []qemuns.Override{{Alias: "ua-a", Name: "p", Type: "bool", Value: "true"}})
		}, "type='remove'", "type='bool' value='true'"},
	} {
		d := Parse(t, blocks)
		Must(t, c.set(d))
		Same(t, d.String(), strings.Replace(blocks, c.old, c.new, 1))
	}
}

func TestADeviceDoesNotInheritAnothersContent(t *testing.T) {
	d := Parse(t, Domain("<qemu:override><qemu:device alias='ua-a'><qemu:future/></qemu:device></qemu:override>"))
	Must(t, qemuns.SetOverrides(d, []qemuns.Override{{Alias: "ua-b", Name: "p", Type: "remove"}}))
	Same(t, strings.Contains(d.String(), "future"), false)
}

func TestSettersRefuse(t *testing.T) {
	d := Parse(t, blocks)
	for want, err := range map[string]error{
		"argument 2: offset 0":   qemuns.SetArgs(d, []string{"ok", "\x00"}),
		"the 131071 bytes":       qemuns.SetArgs(d, []string{strings.Repeat("x", 131072)}),
		"variable 1":             qemuns.SetEnv(d, []qemuns.EnvVar{{Name: "1A"}}),
		"env 2":                  qemuns.SetEnv(d, []qemuns.EnvVar{{Name: "B"}, {Name: "C", Value: "\x01"}}),
		"has no name":            qemuns.SetCapabilities(d, qemuns.CapabilityChanges{Del: []string{""}}),
		"does not suit the type": qemuns.SetOverrides(d, []qemuns.Override{{Alias: "a", Name: "b", Type: "unsigned", Value: "-1"}}),
		"none, omit":             qemuns.SetDeprecation(d, "loud"),
		"no document":            qemuns.SetArgs(nil, nil),
	} {
		Fails(t, err, want)
	}
	Same(t, d.String(), blocks)
}

func TestAnyContentCanReplaceAnyOther(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		to, from := Parse(t, fuzz.Domain(Entropy(r, 80))), Parse(t, fuzz.Domain(Entropy(r, 80)))
		Must(t, copyAll(to, from))
		once := to.String()
		Same(t, all(Parse(t, once)), all(from))
		Must(t, copyAll(to, from))
		Same(t, to.String(), once)

		Must(t, copyAll(to, nil))
		Same(t, slices.ContainsFunc(to.Root().Children(""), func(e *domainxml.Element) bool {
			return strings.HasPrefix(e.Name(), "qemu:") && !strings.Contains(e.String(), "<!--")
		}), false)
	}
}
