package record_test

import (
	"testing"

	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/record"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func textOf(t *testing.T, content string) string {
	t.Helper()
	text, err := record.Text([]desired.Declaration{{Domain: Root(t, content)}}, Root(t, content))
	Must(t, err)
	return text
}

func TestWhatTheRecordDependsOn(t *testing.T) {
	for _, c := range []struct {
		name, a, b string
		same       bool
	}{
		{"the order of attributes", "<vcpu current='1' cpuset='3'>2</vcpu>", "<vcpu cpuset='3' current='1'>2</vcpu>", true},
		{"quotes, comments and space", "<clock offset='utc'/>", "\n <!--c--><clock  offset=\"utc\"></clock>", true},
		{"a password", Devices("<graphics type='vnc' passwd='a'/>"), Devices("<graphics type='vnc' passwd='longer'/>"), true},
		{"a value", "<vcpu>1</vcpu>", "<vcpu>2</vcpu>", false},
		{"whether there is a password", Devices("<graphics type='vnc' passwd='a'/>"), Devices("<graphics type='vnc'/>"), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			if a, b := textOf(t, c.a), textOf(t, c.b); (a == b) != c.same {
				t.Errorf("the records are\n%s\n%s", a, b)
			}
		})
	}
}

func TestARecordIsReadBack(t *testing.T) {
	const content = "<title>a &amp; ]]&gt; b</title>"
	live := Root(t, content)
	Must(t, record.Write(live, textOf(t, content)))
	history, err := record.Read(live, desired.Job{Desired: Root(t)})
	Must(t, err)
	Same(t, history.Own.Domain.Child("title").Text(), "a & ]]> b")
}
