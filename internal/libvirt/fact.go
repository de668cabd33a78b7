package libvirt

import (
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// Fact says what libvirt does with some settings of an [Element]:
//
//	{At: "model/@ram model/@vram", If: "@type=qxl", Default: "65536"}
//
// The fields from Default to Refused each hold the values for which they are true: a|b, a glob such
// as vnet*, {PATH} for the value at that path, or [Always]. For an element they are [Always].
type Fact struct {
	// At has paths from the Element, with spaces between them. A path ends in a child, an @attribute,
	// or . for the text, and * stands for any name. Without At the fact is about the Element itself.
	At string
	// If has conditions that must all hold: PATH, !PATH, PATH=VALUES or PATH!=VALUES. A path starts at the
	// element that At leads to, or with / at the root as it was declared. A $name is one of [Kind.Variables].
	If string
	// Since and Before limit the fact to some releases of libvirt: 9_01 is 9.1.
	Since, Before Version
	// When and Unless are conditions that take a computation. They get the declared root, and the
	// element that At leads to.
	When, Unless func(root, n *syntax.Node) bool

	// Default is the one value that every libvirt fills in. It stands for Added, Redundant and Assumed.
	Default string
	// Added is what libvirt may fill in at a define. It is no drift.
	Added string
	// AddedAtStart is what libvirt may fill in at a start.
	AddedAtStart string
	// State is in a running domain's dump only, and differs from start to start. libvirt ignores it at a define.
	State string
	// Redundant is what libvirt puts back exactly as it was, so minimize drops it. An element goes if all in it may.
	Redundant string
	// Assumed is the one value that a guest gets when the attribute is left out.
	Assumed string
	// Gets is Assumed for what lies deeper. It has PATH or PATH=VALUE, with spaces between several.
	Gets string
	// Omitted is what libvirt leaves out of its dumps, though nothing is lost. An element goes with all that is in it.
	Omitted string
	// Replaced is a declared value that leaves the choice to libvirt, or that it writes in another way.
	Replaced string
	// ReplacedAtStart is a declared value that libvirt resolves at a start.
	ReplacedAtStart string
	// Own is a value that libvirt chose once, and would choose otherwise the next time. It stays though its declaration
	// is taken away, and pull writes it down. A domain's take a computation, and are in domain/own.go.
	Own string
	// Governed follows from a declared value, so it is drift if libvirt would not have derived it.
	Governed string
	// Flag is an element that says something even when it is empty. libvirt drops any other that could hold something.
	Flag string
	// Unseen is the host's side, and may change under a running guest. A guest sees all the rest.
	Unseen string
	// Unchecked is seen by the guest, though libvirt's own check of the ABI may let a change of it pass.
	Unchecked string
	// Pluggable is a device that can be attached to a running VM, and detached from it.
	Pluggable string
	// Needs has the paths without which libvirt refuses the element, with spaces between them.
	Needs string
	// Unique is a value that no two such elements may share.
	Unique string
	// BeyondSchema is what libvirt reads though its schema does not allow it there.
	BeyondSchema string
	// Unparsed has a type in the schema, and libvirt takes any text for it.
	Unparsed string
	// Secret is masked in reports, and stays out of the record.
	Secret string
	// Dropped is what libvirt reads, and then drops or changes without a word. It needs Why.
	Dropped string
	// Overruled is what libvirt replaces with a value that it computes. It needs Why.
	Overruled string
	// Refused is what the schema allows and libvirt defines on no host. It needs Why.
	Refused string

	// Live is the call that changes the setting, and all that is in it, in a running VM. The rest waits for a restart.
	Live Call
	// Becomes has the values that libvirt turns a Replaced or Dropped one into.
	Becomes string
	// Rounds returns the canonical value that libvirt makes of a number which it cannot use as it is. It needs Why.
	Rounds func(Setting) (canonical string, rounded bool)
	// Rewrites reports whether libvirt turns a declared value into a dumped one, where that takes a computation.
	Rewrites func(d *Defaults, declared, dumped Setting) bool
	// Why explains the fact to a person.
	Why *Cause
}

// Always stands for all values in a [Fact].
const Always = "*"

// Cause says why libvirt does not keep a setting, and what to do. It holds nothing from the document.
type Cause struct{ Why, Remedy string }

// Because returns a Cause.
func Because(why, remedy string) *Cause { return &Cause{why, remedy} }

// role is one of the things that a Fact can say.
type role uint8

const (
	added role = iota
	addedAtStart
	state
	redundant
	assumed
	gets
	omitted
	replaced
	replacedAtStart
	own
	governed
	flag
	unseen
	unchecked
	pluggable
	live
	needs
	unique
	beyondSchema
	unparsed
	secret
	dropped
	overruled
	refused
	rounds
	rewrites
	roles // This is the number of roles.
)

// values returns, for each role, the values for which the fact holds.
func (f *Fact) values() [roles]string {
	either := func(values ...string) string {
		return strings.Join(slices.DeleteFunc(values, func(v string) bool { return v == "" }), "|")
	}
	alwaysIf := map[bool]string{true: Always}
	return [roles]string{
		added:           either(f.Added, f.Default),
		addedAtStart:    either(f.AddedAtStart, f.State),
		state:           f.State,
		redundant:       either(f.Redundant, f.Default),
		assumed:         either(f.Assumed, f.Default),
		gets:            alwaysIf[f.Gets != ""],
		omitted:         either(f.Omitted, f.State),
		replaced:        either(f.Replaced, f.State),
		replacedAtStart: f.ReplacedAtStart,
		own:             f.Own,
		governed:        f.Governed,
		flag:            f.Flag,
		unseen:          f.Unseen,
		unchecked:       f.Unchecked,
		pluggable:       f.Pluggable,
		live:            alwaysIf[f.Live != ""],
		needs:           alwaysIf[f.Needs != ""],
		unique:          f.Unique,
		beyondSchema:    f.BeyondSchema,
		unparsed:        either(f.Unparsed, f.State),
		secret:          f.Secret,
		dropped:         f.Dropped,
		overruled:       f.Overruled,
		refused:         f.Refused,
		rounds:          alwaysIf[f.Rounds != nil],
		rewrites:        alwaysIf[f.Rewrites != nil],
	}
}
