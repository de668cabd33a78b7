package report_test

import (
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/report"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestMasks(t *testing.T) {
	for _, c := range []struct{ name, content string }{
		{"a display's password", Devices("<graphics type='vnc' passwd='SECRET'/>")},
		{"SEV session data", "<launchSecurity type='sev'><session>SECRET</session><dhCert>SECRET</dhCert></launchSecurity>"},
		{"a cookie", Devices("<disk><source><cookies><cookie name='a'>SECRET</cookie></cookies></source></disk>")},
		{"an inline entry", Sysinfo("<entry name='opt/a'>SECRET</entry>")},
		{"an option's value", Args("-fw_cfg", "name=opt/a,string=SECRET")},
		{"a value whose flag is in an earlier block", Args("-fw_cfg") + Args("-secret")},
		{"a comment", "<!-- SECRET -->"},
	} {
		t.Run(c.name, func(t *testing.T) {
			masked := report.Masked(Root(t, c.content))
			if strings.Contains(strings.ToUpper(masked), "SECRET") || !strings.Contains(masked, "[masked]") {
				t.Errorf("got %s", masked)
			}
		})
	}
}

func TestWording(t *testing.T) {
	for _, c := range []struct{ before, after, path, old, now string }{
		{"<vcpu>1</vcpu>", "<vcpu>2</vcpu>", "/domain/vcpu", "1", "2"},
		{Devices("<graphics passwd='a'/>"), Devices("<graphics passwd='b'/>"), "/domain/devices/graphics/@passwd", "[masked]", "[masked]"},
		{Args("-S", "-cpu", "host"), Args("-S"), "/domain/qemu:commandline/qemu:arg[3]", "-cpu host", ""},
	} {
		worded := report.Options{}.Describe(compare.All(Root(t, c.before), Root(t, c.after)).Changes, nil)
		Same(t, len(worded), 1)
		Same(t, [3]string{worded[0].Path, worded[0].Old, worded[0].New}, [3]string{c.path, c.old, c.now})
	}
}
