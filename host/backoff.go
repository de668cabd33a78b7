package host

import (
	"errors"
	"fmt"
	"time"
)

// watched is the history of a VM since its desired domain last changed.
type watched struct {
	declared  string
	outcome   string         // of the last sync
	writes    map[string]int // how often each change was made in this burst
	total     int
	lastWrite time.Time
	hold      time.Duration
	heldUntil time.Time
}

// A burst of writes ends after a quiet period. A long one shows a conflict with another program,
// while a person may try a change a few
// times, or make many different ones.
const (
	quietPeriod = 15 * time.Second
	sameWrites  = 5
	totalWrites = 20
)

// note takes in a result. It returns whether that is worth telling, and for how long the VM is now left alone.
func (v *watched) note(r Result, now time.Time, dryRun bool) (news bool, hold time.Duration) {
	outcome := fmt.Sprint(r.Action, r.Changes, r.Held, r.Live, r.Err)
	wrote := r.Err == nil && (r.Action != Unchanged && r.Action != Held || r.Live != nil) && !dryRun
	news = wrote || outcome != v.outcome && (r.Action != Unchanged || r.Live != nil)
	v.outcome, v.heldUntil = outcome, time.Time{}
	// A write that was undone has sent events, and would be tried again without end.
	undone := errors.Is(r.Err, errUndone) || errors.Is(r.Err, errOtherWriter)
	if !wrote && !undone {
		return news, 0
	}
	if now.Sub(v.lastWrite) > quietPeriod+v.hold {
		v.writes, v.total, v.hold = map[string]int{}, 0, 0
	}
	v.lastWrite, v.total = now, v.total+1
	v.writes[outcome]++
	if undone || v.writes[outcome] >= sameWrites || v.total >= totalWrites {
		v.hold = min(max(2*v.hold, 2*time.Second), time.Minute)
		v.heldUntil = now.Add(v.hold)
		return news, v.hold
	}
	return news, 0
}
