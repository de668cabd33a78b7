package main

import (
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestAStrayParenthesisDoesNotCutAnXPathShort(t *testing.T) {
	domain := Domain("<title>)</title>", Devices("<disk><target dev='vda'/></disk>"))
	domkeep(domain, "edit", "-", "--remove", "/domain/devices/disk)[target/@dev='vdb']").is(t, 2, "is malformed", `")" is out of place after 20 characters`)
	domkeep(domain, "get", "/domain/title)|(/domain/name", "-").is(t, 2, "is malformed", `")" is out of place after 13 characters`)
	Same(t, domkeep(domain, "get", "/domain/title[.=')']/text()", "-"), result{stdout: ")\n"})
}

func TestAStepInParenthesesIsRefused(t *testing.T) {
	domkeep(Domain(), "get", "/(domain)/name", "-").is(t, 2, "is malformed", "out of place")
}

func TestAnXPathThatMisusesAValueAsNodesIsRefused(t *testing.T) {
	domain := Domain(Devices("<disk device='disk'><target dev='vda'/></disk>"))
	for expression, cause := range map[string]string{
		"//disk[@device='cdrom' | @device='floppy']":     "write or",
		"//disk[not(target/@dev='vda'|'vdb')]":           "write or",
		"//disk | 'sda'":                                 "write or",
		"//disk[not(@device='disk'[target/@dev='vdb'])]": "'disk' gives a value, so [ cannot follow it",
		"1/domain/name | //disk":                         "1 gives a value, so / cannot follow it",
		"//disk[not(count('x'))]":                        "count() takes nodes",
		"//disk[not(@device\u200b='disk')]":              "U+200B",
		"//disk[not(@device=\u2018disk\u2019)]":          "U+2018",
		"//disk[@device='disk]":                          "not closed",
		strings.Repeat("(", 100_000) + "//disk":          "nested",
	} {
		domkeep(domain, "edit", "-", "--remove", expression, "--missing-ok").is(t, 2, "is malformed", cause)
	}
	Same(t, domkeep(domain, "get", "count(//disk[ends-with(@device, 'sk')]/target[@dev] | reverse(//disk))", "-").stdout, "2\n")
}

func TestAnXPathTakesAnyXMLNameAndSomeFunctionsOfXPath2(t *testing.T) {
	domain := Domain("<metadata><é:k xmlns:é='urn:e'><〇 n='1'/><नाम n='2'/></é:k></metadata>")
	for expression, want := range map[string]string{
		"count(//é:*)": "1", "//〇/@n + //नाम/@n": "3", "replace(lower-case('AB'), '(b)', '$1x')": "abx", "string-join(reverse(//@n), ',')": "2,1",
	} {
		Same(t, domkeep(domain, "get", expression, "-"), result{stdout: want + "\n"})
	}
}

func TestAnySpaceInAnXPathIsASpace(t *testing.T) {
	for _, space := range []string{" ", "\n", "\u00a0", "\u2009", "\u202f", "\u3000"} {
		domain := Domain("<title>a"+space+"b</title>", Devices("<disk device='disk'/><disk device='cdrom'/>"))
		expression := strings.ReplaceAll(" //disk [not(@device ='disk') and /domain/title = 'a b' ]/@device ", " ", space)
		Same(t, domkeep(domain, "get", expression, "-"), result{stdout: "cdrom\n"})
	}
}

func TestAnXPathCannotStartInADomainAndInItsHolder(t *testing.T) {
	inner := Domain("<title>t</title>", Devices("<disk><target dev='vda'/></disk>"))
	snapshot := snapshotOf(inner, inner)
	for _, expression := range []string{
		"/domain/devices/disk[not(target/@dev=/domainsnapshot/disks/disk/@name)]",
		"/domain/devices/disk[not(target/@dev = //disks/disk/@name)]",
		"/domain/devices/disk[target and /*/disks]",
		"/domainsnapshot/disks/disk[@name=/domain/devices/disk/target/@dev]",
		"//disk | /domain/title",
		"//child::disk | /child::domain/title",
		"/domain/title | //descendant::disks",
		"/domain/title | //@name",
		"/domain/title | //node()[@name]",
		"/domain/title | //inactiveDomain/name",
		"/domain/title | //domain/name",
		"/domain/title | //os/../../disks",
		"/domain/title | (//os)/../../disks",
		"/domain/title | .//disks",
		"/domain/title | domainsnapshot/disks",
		"/ domain/title|/ *",
		"/domain/title[1-/domainsnapshot/disks]",
	} {
		domkeep(snapshot, "edit", "-", "--remove", expression).is(t, 2, "also outside", "<domainsnapshot>")
		domkeep(snapshot, "get", expression, "-").is(t, 2, "also outside")
	}
	Same(t, domkeep(snapshot, "get", "/domain/title[//target]/text()", "-"), result{stdout: "t\nt\n"})
}

func TestEverySpellingOfDomainMeansEachDomainOfASnapshot(t *testing.T) {
	snapshot := snapshotOf(Domain("<title>2</title><vcpu>1</vcpu>"), Domain("<title>3</title><vcpu>1</vcpu>"))
	for _, expression := range []string{
		"/domain/title[//vcpu]/text()", "/domain/title[//@type and vcpu | ../vcpu]/text()", "/domain/title[.!='=/domainsnapshot']/text()",
		"/domain / title/text()", "/ domain/title/text()", "/./domain/title/text()", "domain/title/text()", "./domain/title/text()",
		"/child::domain/title[/child::domain]/text()", "/child:: domain/title/text()", "/ child ::domain/title/text()",
		"/self::node()/domain/title/text()", "(/domain/title | /domain/absent)/text()",
		"0--/domain/title", "1*/domain/title", "/domain/title div /domain/vcpu", "string(/domain/title)", "sum(/domain/title) * count(//vcpu)",
		"/domain/absent | descendant::title/text()", "/domain/absent | //text()[. > 1 and . < 4]", "//title[/domain/vcpu=1]/text()",
	} {
		if got := domkeep(snapshot, "get", expression, "-"); got != (result{stdout: "2\n3\n"}) {
			t.Errorf("%s gives %+v", expression, got)
		}
	}
	for _, expression := range []string{"/domainsnapshot /domain/title/text()", "/* /child::domain/title/text()", "//domain/title/text()"} {
		Same(t, domkeep(snapshot, "get", expression, "-"), result{stdout: "2\n"})
	}
	Same(t, domkeep(snapshot, "edit", "-", "--remove", "/ domain/title", "--missing-ok").stdout,
		snapshotOf(Domain("<vcpu>1</vcpu>"), Domain("<vcpu>1</vcpu>")))
}

func TestIgnoreReadsASnapshotAsGetDoes(t *testing.T) {
	withVCPUs := func(running, persistent string) string {
		return snapshotOf(Domain("<vcpu>"+running+"</vcpu>"), Domain("<vcpu>"+persistent+"</vcpu>"))
	}
	desired := write(t, t.TempDir(), "domain.xml", withVCPUs("2", "4"))
	for expression, want := range map[string]string{
		"/domain/vcpu":                    withVCPUs("8", "8"),
		"//vcpu":                          withVCPUs("8", "8"),
		"/*":                              withVCPUs("8", "8"),
		"//domain/vcpu":                   withVCPUs("8", "4"),
		"//inactiveDomain/vcpu":           withVCPUs("2", "8"),
		"(/)/domainsnapshot/domain/vcpu":  withVCPUs("8", "4"),
		"/domainsnapshot/*[last()]//vcpu": withVCPUs("2", "8"),
	} {
		Same(t, domkeep(withVCPUs("8", "8"), "apply", desired, "-", "--ignore", expression).stdout, want)
	}
	domkeep(withVCPUs("8", "8"), "drift", desired, "-", "--ignore", "/domain/vcpu[not(//disks)]").is(t, 2, "also outside")
}

func TestSelectingInOneDomainOfASnapshotLeavesTheOther(t *testing.T) {
	titled := func(title string) string {
		return strings.Replace(Domain(), "</name>", "</name><title>"+title+"</title>", 1)
	}
	running, persistent := titled("running"), titled("persistent")
	both, neither := snapshotOf(running, persistent), snapshotOf(Domain(), Domain())
	for _, expression := range []string{"//inactiveDomain/title", "/domainsnapshot/inactiveDomain/title", "(//title)[2]"} {
		Same(t, domkeep(neither, "restore", write(t, t.TempDir(), "domain.xml", both), "-", "--only", expression).stdout, snapshotOf(Domain(), persistent))

		lost := domkeep(Domain(), "check", write(t, t.TempDir(), "domain.xml", both), "-", "--strict", "--allow", expression)
		lost.is(t, 1, "running")
		drifted := domkeep(both, "drift", write(t, t.TempDir(), "domain.xml", Domain("<title>wanted</title><vcpu>7</vcpu>")), "-", "--ignore", expression)
		drifted.is(t, 1, "running", "vcpu")
		Same(t, strings.Contains(lost.stdout+drifted.stdout, "persistent"), false)

		// A second <devices> makes apply work on a copy of the desired domain.
		twoBlocks := Domain("<title>persistent</title>", Devices(), Devices("<hub type='usb'/>"))
		applied := domkeep(neither, "apply", write(t, t.TempDir(), "domain.xml", snapshotOf(Domain(), twoBlocks)), "-", "--ignore", strings.Replace(expression, "[2]", "[1]", 1))
		applied.is(t, 0)
		Same(t, strings.Contains(applied.stdout, "persistent"), false)
	}
}

func TestAnEditWithoutAValueIsNotQuoted(t *testing.T) {
	r := domkeep(Domain(), "edit", "-", "--set", "//graphics[/@passwd=hunter2")
	r.is(t, 2, "has no = outside")
	Same(t, strings.Contains(r.stderr, "hunter2"), false)
}
