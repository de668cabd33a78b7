package planning

import (
	"cmp"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Recall gives a job the history in the record of a live domain, which may be nil. ignore is that of its request.
func Recall(job *desired.Job, live *syntax.Node, ignore domainxml.Selector) (record.History, error) {
	history, err := record.Read(live, *job)
	if !job.Prune { // Pruning removes every value that a withheld one might be, so the doubt does not matter.
		err = cmp.Or(err, history.Doubt)
	}
	job.Previous, job.Others = history.Own, history.Others
	for _, n := range history.Undecided {
		job.Ignored.Add(match.Part{Node: n})
	}
	return history, cmp.Or(err, job.HandOver(live), Select(job.Ignored, ignore, history.Document))
}
