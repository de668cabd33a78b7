package lint

import (
	"errors"
	"slices"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/kinds"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/plan/compare"
	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Fix mends the findings that have a single reading, and returns those that it
// mended. Call [Check] afterwards for what remains.
//
// All that was in effect still is. A block that libvirt ignores stays ignored if it would
// override or double content that works, or has a mistake that would stop the VM.
func Fix(d *domainxml.Document) (mended []Finding) {
	for _, root := range kinds.In(tree.Root(d)) {
		f := fixer{root: root}
		f.run()
		mended = append(mended, f.mended...)
	}
	return byLine(mended)
}

// fixer tells two kinds of fix apart. One mends content that stops the VM, and can do no harm.
// The other revives content that libvirt ignores in a VM that may well work, so it is tried out.
type fixer struct {
	root     *syntax.Node
	places   locate.Locator
	mended   []Finding
	withheld map[*syntax.Node]bool // by the problem's element
}

func revives(p problem) bool {
	return slices.Contains([]string{"unbound-prefix", "wrong-namespace",
		"missing-prefix", "misplaced-block", "mangled-declaration"}, p.rule)
}

// harms reports whether a problem stops the VM, or has one part of it undo another.
func harms(p problem) bool {
	return rules[p.rule] == Error && !revives(p) && p.rule != "unknown-qemu-element" &&
		p.rule != "other-driver-namespace" ||
		slices.Contains([]string{"stray-argument", "fwcfg-relative-path", "no-effect",
			"ignition-conflict", "duplicate-deprecation"}, p.rule)
}

// next returns the fixable problems of one rule. One fix can uncover another mistake, so the caller then looks again.
func (f *fixer) next(reviving bool) []problem {
	problems := slices.DeleteFunc(inspect(f.root, 0), func(p problem) bool {
		return p.fix == nil || revives(p) != reviving || f.withheld[p.node]
	})
	if len(problems) == 0 {
		return nil
	}
	rule := problems[0].rule
	return slices.DeleteFunc(problems, func(p problem) bool { return p.rule != rule })
}

func (f *fixer) run() {
	const blocksTried = 16 // Each try reads the whole domain.
	f.withheld = map[*syntax.Node]bool{}
	f.mend()
	for range len(rules) {
		problems := f.next(true)
		if problems == nil {
			return
		}
		if f.revive(problems) {
			continue
		}
		for i, block := range byBlock(problems) {
			if i >= blocksTried || !f.revive(block) {
				for _, p := range block {
					f.withheld[p.node] = true
				}
			}
		}
	}
}

// byBlock keeps the problems inside one block together, since an option and its value are of no use apart.
func byBlock(problems []problem) (blocks [][]problem) {
	for i, p := range problems {
		if parent := p.node.Parent(); i == 0 || parent.Name().Space != libvirt.QEMUSpace ||
			parent != problems[i-1].node.Parent() {
			blocks = append(blocks, nil)
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], p)
	}
	return blocks
}

func (f *fixer) mend() {
	for range len(rules) {
		if problems := f.next(false); problems == nil || !f.attempt(problems, func() bool { return true }) {
			return
		}
	}
}

func (f *fixer) revive(problems []problem) bool {
	before := f.root.Clone()
	return f.attempt(problems, func() bool {
		f.mend()
		return harmIn(f.root) <= harmIn(before) && !slices.ContainsFunc(compare.All(before, f.root).Changes, costsQEMU)
	})
}

// costsQEMU reports whether a finding is a loss to QEMU's command line. A fix also changes the
// content that libvirt ignored.
func costsQEMU(f change.Change) bool {
	return f.Loss != change.LossNone &&
		slices.Contains([]change.Topic{change.Option, change.Entry, change.Order, change.Effect}, f.Topic)
}

func harmIn(root *syntax.Node) int {
	return len(slices.DeleteFunc(inspect(root, 0), func(p problem) bool { return !harms(p) })) + qemu.Hazards(root)
}

// attempt makes the fixes, and takes them back unless they all work and the result is sound.
func (f *fixer) attempt(problems []problem, sound func() bool) bool {
	earlier := len(f.mended)
	for _, p := range problems {
		f.mended = append(f.mended, p.finding(&f.places))
	}
	err := syntax.Atomically(f.root, func() error {
		for _, p := range problems {
			if err := p.fix(); err != nil {
				return err
			}
		}
		if !sound() {
			return errors.ErrUnsupported
		}
		return nil
	})
	if err != nil {
		f.mended = f.mended[:earlier] // The fixes are undone, so Check goes on reporting their findings.
	}
	return err == nil
}

// withhold takes the fix from the problems that Fix would leave, and says why.
func withhold(root *syntax.Node, problems []problem) {
	if !slices.ContainsFunc(problems, func(p problem) bool { return p.fix != nil && revives(p) }) {
		return
	}
	trial := fixer{root: root.Clone()}
	copies, twin := slices.Collect(trial.root.Walk()), map[*syntax.Node]*syntax.Node{}
	for n := range root.Walk() {
		twin[n] = copies[len(twin)]
	}
	trial.run()
	for i := range problems {
		if p := &problems[i]; revives(*p) && trial.withheld[twin[p.node]] {
			p.fix = nil
			p.remedy += ", but read it first: in effect, it would conflict with what works now, or stop the VM"
		}
	}
}
