package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/reconcile"
)

// ErrNotLive says that a VM has its new definition, and that libvirt refused a change of the running VM.
// The Result still lists what was changed, and what waits.
var ErrNotLive = errors.New("the definition is as declared, but libvirt refused a live change")

// defaultPatience is how long a guest gets to give a device or memory back. A booted one takes about a second.
const defaultPatience = 10 * time.Second

// liveRun makes one running VM follow its definition, which has been written. So if the run is cut short,
// the definition is whole, and the next run finds what is left by comparing the two.
type liveRun struct {
	*Conn
	SyncOptions
	vm *vm
	// ours has what was declared before this write, and so may be unplugged if it no longer is; see deviceSet.
	ours deviceSet
	// before is the definition as this write found it, or nil.
	before *syntax.Node
	// followsFile says that the definition has all that is declared. Only then was a noted device
	// that it lacks retracted, and not detached by another writer for the next start.
	followsFile bool
	// sparePorts says that the definition gains ports as devices come, which the running VM does not need.
	sparePorts bool
	// preview says that the definition is a dry run's, which libvirt has not completed.
	preview bool
	outcome map[string]string // For each step that has been tried, it says why the step may have had no effect.
}

// livePlan is what remains to be done to a running VM. If the VM has stopped, running is nil.
type livePlan struct {
	running *domainxml.Document
	steps   []reconcile.Step
	waiting diff.Report
}

// follow changes the running VM, or in a dry run only plans that, and notes in r what was done and what waits.
func (l *liveRun) follow(ctx context.Context, r *Result) error {
	l.outcome = map[string]string{}
	plan, err := l.plan(ctx)
	if err != nil || plan.running == nil {
		return err
	}
	if l.DryRun {
		r.Live, r.Pending = changesOf(plan.steps), plan.waiting
		return nil
	}
	// The note comes first too, so that a device is still known as ours if this run ends before it has gone.
	if err := l.noteOurs(ctx, plan.running); err != nil {
		return err
	}
	var made []reconcile.Step
	var refusals error
	// Devices are unplugged first and by themselves, since a new one may need the place of an old one.
	for _, unplugging := range []bool{true, false} {
		due := slices.DeleteFunc(slices.Clone(plan.steps), func(step reconcile.Step) bool {
			return (step.Call == reconcile.Detach) != unplugging
		})
		taken, err := l.carryOut(ctx, due)
		made, refusals = append(made, taken...), errors.Join(refusals, err)
		if len(due) > 0 {
			if plan, err = l.readBack(ctx, taken); err != nil || plan.running == nil {
				r.Live = changesOf(made)
				return errors.Join(refusals, err)
			}
		}
	}
	l.unheeded.Store(l.vm.UUID, livePlan{steps: plan.steps})
	r.Live, r.Pending = changesOf(slices.DeleteFunc(made, plan.has)), plan.waiting
	for _, step := range plan.steps {
		for _, c := range step.Changes {
			c.Waits = cmp.Or(l.outcome[nameOfStep(step)], "it became possible only during this run, and the next one makes it")
			r.Pending = append(r.Pending, c)
		}
	}
	return errors.Join(refusals, l.noteOurs(ctx, plan.running))
}

func changesOf(steps []reconcile.Step) (changes diff.Report) {
	for _, step := range steps {
		changes = append(changes, step.Changes...)
	}
	return changes
}

// nameOfStep is equal for the steps of two plans that make one call about one thing.
func nameOfStep(step reconcile.Step) string {
	if step.Call == reconcile.Attach || step.Section != "" || step.Call == reconcile.UpdateDevice && step.Device == "" {
		return string(step.Call) + step.XML
	}
	return fmt.Sprint(step.Call, step.Device, step.Number, step.Namespace)
}

func (p livePlan) has(step reconcile.Step) bool {
	return slices.ContainsFunc(p.steps, func(left reconcile.Step) bool { return nameOfStep(left) == nameOfStep(step) })
}

// plan reads the running domain, and compares it with the definition. The devices with the aliases in stuck stay.
func (l *liveRun) plan(ctx context.Context, stuck ...string) (plan livePlan, err error) {
	if plan.running, err = l.state(ctx, l.vm); plan.running == nil {
		return plan, err
	}
	running, definition := tree.Root(plan.running), tree.Root(l.vm.definition)
	if l.kind != KindDomain {
		plan.steps, plan.waiting, err = reconcile.Hotplug(plan.running, l.vm.definition, reconcile.HotplugOptions{
			Ignore: l.Ignore, Keep: selection{parts: l.othersEntries(running)}, ShowSecrets: l.ShowSecrets,
			Libvirt: l.LibvirtVersion(), Preview: l.preview,
		})
		return plan, err
	}
	if l.followsFile {
		l.ours.addNoted(running)
	}
	ignored, forced, keep, unplug := match.Selection{}, match.Selection{}, match.Selection{}, match.Selection{}
	ignored.Add(resolvedAtStart(running, definition, true)...)
	err = planning.Select(forced, l.Force, plan.running)
	for _, device := range removablesOf(running) {
		switch part := (match.Part{Node: device}); {
		case !domain.IsDevice(device):
			if !l.Prune && !l.ours.has(device) && definition.Find(libvirt.Metadata).Find(device.Name()) == nil {
				ignored.Add(part) // It is another application's, and only in the running VM.
			}
		case slices.Contains(stuck, device.Child("alias").Get("name")):
			keep.Add(part)
		case l.ours.has(device), forced.Has(device, syntax.Name{}):
			unplug.Add(part)
		case !l.Prune && !device.Is("disk"):
			keep.Add(part)
		}
	}
	if err == nil {
		plan.steps, plan.waiting, err = reconcile.Hotplug(plan.running, l.vm.definition, reconcile.HotplugOptions{
			Ignore: selection{ignored, l.Ignore, l.sparePorts}, Keep: selection{parts: keep}, Unplug: selection{parts: unplug},
			ShowSecrets: l.ShowSecrets, Libvirt: l.LibvirtVersion(), Preview: l.preview,
		})
	}
	return plan, err
}

// carryOut makes calls, and returns those that libvirt took. One that it refuses does not stop the others.
func (l *liveRun) carryOut(ctx context.Context, steps []reconcile.Step) (taken []reconcile.Step, refusals error) {
	for _, step := range steps {
		err := l.hotplug(ctx, l.vm.VM, step)
		switch {
		// QEMU refuses a second request for a device that the guest has yet to give back.
		case err == nil, step.Call == reconcile.Detach && strings.Contains(err.Error(), "in the process of unplug"):
			taken, l.outcome[nameOfStep(step)] = append(taken, step), "libvirt took the change, and the VM does not show it"
		case errors.Is(err, ErrConnection), errors.Is(err, errors.ErrUnsupported), ctx.Err() != nil:
			return taken, errors.Join(refusals, err)
		default:
			l.outcome[nameOfStep(step)] = "libvirt refused it"
			refusals = errors.Join(refusals, fmt.Errorf("%w: %s; %w", ErrNotLive, summaryOf(step), err))
		}
	}
	return taken, refusals
}

func summaryOf(step reconcile.Step) string {
	if len(step.Changes) == 0 {
		return "the deletion of an entry of " + step.Section + " that was to change"
	}
	return step.Changes[0].Summary
}

func (c *Conn) hotplug(ctx context.Context, v VM, step reconcile.Step) error {
	return doOptional(ctx, c, func(h Hotplugger) error { return h.Hotplug(v, step) })
}

// readBack waits for the guest to do its part of some steps, and returns what remains then.
func (l *liveRun) readBack(ctx context.Context, taken []reconcile.Step) (livePlan, error) {
	const pause = 100 * time.Millisecond
	const ignored = "the guest has not done its part, which needs a booted system with the driver for it"
	needGuest := slices.DeleteFunc(slices.Clone(taken), func(step reconcile.Step) bool {
		return step.Call != reconcile.Detach && step.Call != reconcile.SetBalloon
	})
	awaited := needGuest
	if earlier, waited := l.unheeded.Load(l.vm.UUID); waited {
		// A guest that has ignored a request is asked again, but it must not hold up every pass of a watch.
		awaited = slices.DeleteFunc(slices.Clone(needGuest), earlier.(livePlan).has)
	}
	deadline := time.Now().Add(cmp.Or(l.Patience, defaultPatience))
	plan, err := l.plan(ctx)
	for err == nil && slices.ContainsFunc(awaited, plan.has) && time.Now().Before(deadline) {
		time.Sleep(pause)
		plan, err = l.plan(ctx)
	}
	for _, step := range needGuest {
		l.outcome[nameOfStep(step)] = ignored
	}
	left := slices.DeleteFunc(slices.Clone(plan.steps),
		func(step reconcile.Step) bool { return step.Call != reconcile.Detach })
	if err != nil || len(left) == 0 {
		return plan, err
	}
	// A device that has not gone still holds its place, so the steps that need that place must wait.
	var stuck []string
	for _, step := range left {
		stuck = append(stuck, step.Device)
	}
	plan, err = l.plan(ctx, stuck...)
	gone := changesOf(left)
	plan.waiting = slices.DeleteFunc(plan.waiting, func(c diff.Change) bool {
		return slices.ContainsFunc(gone, func(other diff.Change) bool { return other.Path == c.Path && other.Kind == c.Kind })
	})
	plan.steps = append(left, plan.steps...)
	return plan, err
}

// selection is a Selector of parts that are already known, and of what another Selector, which may be nil, selects.
type selection struct {
	parts match.Selection
	more  domainxml.Selector
	ports bool // It also selects all root ports.
}

func (s selection) Select(d *domainxml.Document) (nodes []domainxml.Node, err error) {
	if s.more != nil {
		nodes, err = s.more.Select(d)
	}
	for _, controller := range d.Root().Child("devices").Children("controller") {
		if s.ports && controller.Attr("model") == "pcie-root-port" {
			nodes = append(nodes, domainxml.Node{Element: controller})
		}
	}
	for part := range s.parts {
		nodes = append(nodes, domainxml.Node{Element: (*domainxml.Element)(part.Node), Attr: part.Attr.Local})
	}
	return nodes, err
}
