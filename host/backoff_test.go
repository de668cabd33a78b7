package host

import (
	"strings"
	"testing"
	"time"

	"github.com/domkeep/domkeep/diff"
	. "github.com/domkeep/domkeep/internal/test/testkit"
)

func TestAFightIsToldFromAPersonsTries(t *testing.T) {
	now := time.Unix(1e9, 0)
	holds := func(v *watched, gap time.Duration, changes ...string) (seconds []int) {
		for _, change := range changes {
			now = now.Add(gap + v.hold)
			_, hold := v.note(Result{Action: Updated, Changes: diff.Report{{Summary: change}}}, now, false)
			seconds = append(seconds, int(hold.Seconds()))
		}
		return seconds
	}
	fought := new(watched)
	Same(t, [11]int(holds(fought, time.Second, strings.Fields("a a a a a a a a a a a")...)), [...]int{0, 0, 0, 0, 2, 4, 8, 16, 32, 60, 60})
	Same(t, [6]int(holds(fought, time.Minute, "a", "a", "a", "a", "a", "a")), [6]int{})
	Same(t, [20]int(holds(new(watched), time.Second, strings.Split("abcdefghijklmnopqrst", "")...)), [20]int{19: 2})
}
