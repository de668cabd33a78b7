package reconcile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/plan/merge"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/lint"
)

// ErrNotMergeable says that the documents are not versions of one document of libvirt's. Merge them as text.
var ErrNotMergeable = errors.New("the documents are not libvirt XML of one kind")

// ConflictKind says why changes are in conflict.
type ConflictKind string

// The values of ConflictKind.
const (
	ConflictValue   ConflictKind = "value"   // the sides give one thing different values
	ConflictRemoval ConflictKind = "removal" // one side removes what the other edits
	ConflictOrder   ConflictKind = "order"   // the sides put one list into different orders
	ConflictComment ConflictKind = "comment" // the sides edit one line of a comment, or one removes what the other edits
	ConflictClash   ConflictKind = "clash"   // libvirt or QEMU would refuse the changes together, or drop one
	ConflictMove    ConflictKind = "move"    // a device of the base would move in the guest, though neither side moves it
	ConflictUnknown ConflictKind = "unknown" // in a pull, nothing shows whether the file or the host has changed
)

// Conflict is changes of the two sides that cannot both be merged.
type Conflict struct {
	Kind ConflictKind `json:"kind"`
	// Path is an XPath of an element concerned: in the base or, if it is new, in a side.
	Path string `json:"path"`
	// Summary says why, in the user's terms.
	Summary string `json:"summary"`
	// Ours and Theirs are what each side did to the base. A comment is no change, and so is in neither.
	Ours   diff.Report `json:"ours"`
	Theirs diff.Report `json:"theirs"`
}

// Merged is the outcome of a merge.
type Merged struct {
	// Document has every change that is in no conflict, and of each conflict ours. Theirs has theirs instead.
	Document, Theirs *domainxml.Document
	Conflicts        []Conflict
	// Marked is the text for the file. With conflicts it has git's markers, and so is no XML until they are resolved.
	Marked []byte
}

// MergeOptions change how [Merge] judges and reports.
type MergeOptions struct {
	// ShowSecrets and Libvirt are as in [Options].
	ShowSecrets bool
	Libvirt     string
	// MarkerSize is the length of a conflict's markers. The default is git's, 7.
	MarkerSize int
}

// Merge joins two edits of one document by their meaning. base is nil if the sides have no common ancestor.
// It changes none of the documents.
//
// Changes to different things merge wherever their lines are, and equal changes merge once. The result has the bytes
// of ours where theirs changed nothing, and takes the additions of theirs, with their comments, in the style of ours.
// If one side is the base byte for byte, the result is the other side. Swapping the sides gives the same meaning.
//
// A conflict is no error. The error wraps [ErrNotMergeable] for XML that is not libvirt's.
func Merge(base, ours, theirs *domainxml.Document, o MergeOptions) (*Merged, error) {
	for _, d := range []*domainxml.Document{cmp.Or(base, ours), ours, theirs} {
		if root := tree.Root(d); !d.IsLibvirts() || root.Tag() != tree.Root(ours).Tag() && !root.Embedded() {
			return nil, prefixed(ErrNotMergeable)
		}
	}
	texts := [3][]byte{base.Bytes(), ours.Bytes(), theirs.Bytes()}
	if bytes.Equal(texts[merge.Ours], texts[merge.Base]) {
		return &Merged{Document: theirs.Clone(), Theirs: theirs.Clone(), Marked: texts[merge.Theirs]}, nil
	}
	var job merge.Job
	for side, d := range [...]*domainxml.Document{base, ours, theirs} {
		job.Documents[side] = planning.Standalone(d)
	}
	result, err := o.run(job)
	if err != nil {
		return nil, err
	}
	return o.merged(result)
}

func (o MergeOptions) run(job merge.Job) (*merge.Result, error) {
	if _, err := libvirt.ParseVersion(o.Libvirt); err != nil {
		return nil, prefixed(err)
	}
	job.Faults = o.faultsOf
	result, err := job.Run()
	return result, prefixed(err)
}

// faultsOf returns what lint finds in a side or a result.
func (o MergeOptions) faultsOf(d syntax.Document) (causes []string) {
	// A result past the parser's limits is refused at the end, and the version has been checked.
	parsed, _ := domainxml.ParseAny(d.Bytes())
	findings, _ := lint.Options{Libvirt: o.Libvirt}.Check(parsed)
	for _, f := range findings {
		if f.Severity != lint.Hint {
			causes = append(causes, f.Message)
		}
	}
	if o.Libvirt != "" {
		return causes
	}
	// The host may have any version, and the oldest refuses the most.
	oldest := libvirt.Versions()[0].String()
	findings, _ = lint.Options{Libvirt: oldest}.Check(parsed)
	for _, f := range findings {
		if f.Rule == "refused-setting" && !slices.Contains(causes, f.Message) {
			causes = append(causes, "in version "+oldest+", "+f.Message)
		}
	}
	return causes
}

func (o MergeOptions) merged(result *merge.Result) (*Merged, error) {
	ours, err := domainxml.ParseAny(result.Favouring(merge.Ours).Bytes())
	theirs, theirsErr := domainxml.ParseAny(result.Favouring(merge.Theirs).Bytes())
	if err := cmp.Or(err, theirsErr); err != nil {
		return nil, fmt.Errorf("reconcile: the merged document could not be read again: %w", err)
	}
	m := &Merged{Document: ours, Theirs: theirs, Marked: result.Marked(cmp.Or(max(o.MarkerSize, 0), 7))}
	for _, c := range result.Conflicts {
		m.Conflicts = append(m.Conflicts, o.word(c))
	}
	slices.SortStableFunc(m.Conflicts, func(a, b Conflict) int { return cmp.Compare(a.Path, b.Path) })
	return m, nil
}

var conflictCauses = map[ConflictKind]string{
	ConflictValue:   "the two sides give it different values",
	ConflictRemoval: "one side removes what the other edits",
	ConflictOrder:   "the two sides put its list into different orders",
	ConflictComment: "the two sides change one comment there in different ways",
	ConflictClash:   "the changes do not go together: ",
	ConflictMove:    "neither side alone moves it, but with both ",
	ConflictUnknown: "the file and the host differ, and sync's record does not show which has changed",
}

func (o MergeOptions) word(c merge.Conflict) Conflict {
	describe := func(s merge.Side) diff.Report {
		return append(diff.Report{}, planning.Report(report.Options{Secrets: o.ShowSecrets}.Describe(c.Changes[s], nil))...)
	}
	worded := Conflict{Kind: ConflictKind(c.Kind), Ours: describe(merge.Ours), Theirs: describe(merge.Theirs)}
	for _, n := range c.Places {
		// The least path does not depend on which side is ours.
		worded.Path = min(cmp.Or(worded.Path, locate.Path(n)), locate.Path(n))
	}
	worded.Summary = syntax.Printable(conflictCauses[worded.Kind] + c.Cause)
	return worded
}
