package reconcile

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/plan/hotplug"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/report"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// Call names the function of libvirt that carries a [Step] out. Give each the flag VIR_DOMAIN_AFFECT_LIVE alone.
type Call string

// The values of Call, each with the fields of its Step.
const (
	Attach         Call = "attach"          // virDomainAttachDeviceFlags, with XML
	Detach         Call = "detach"          // virDomainDetachDeviceAlias with Device, or virDomainDetachDeviceFlags with XML
	UpdateDevice   Call = "update-device"   // virDomainUpdateDeviceFlags, with XML
	SetIOTune      Call = "set-iotune"      // virDomainSetBlockIoTune, with Device and Limits, and with Text as group_name if it is set
	SetVCPUs       Call = "set-vcpus"       // virDomainSetVcpusFlags, with Number
	PinVCPU        Call = "pin-vcpu"        // virDomainPinVcpuFlags, with Number and CPUs
	SetBalloon     Call = "set-balloon"     // virDomainSetMemoryFlags, with Number in KiB
	SetTitle       Call = "set-title"       // virDomainSetMetadata, with Text
	SetDescription Call = "set-description" // virDomainSetMetadata, with Text
	SetMetadata    Call = "set-metadata"    // virDomainSetMetadata, with XML, Prefix and Namespace; without XML it removes
	// These two are virNetworkUpdate, with XML, Section and ParentIndex. An entry that changes is
	// deleted, and added again.
	AddEntry    Call = "add-last"
	DeleteEntry Call = "delete"
)

// Step is one call that changes a running VM. Its XML may hold passwords, and its Changes do not.
type Step struct {
	Call Call
	// Changes are what the step does. Old is what the VM has, and New what it gets.
	Changes diff.Report

	XML               string
	Device            string // It is the device's alias, or for SetIOTune the disk's target.
	Limits            map[string]uint64
	Number            uint64
	CPUs              []int
	Text              string
	Prefix, Namespace string
	Section           string // It is named as for virsh net-update, such as ip-dhcp-host.
	ParentIndex       int
}

// HotplugOptions limit what [Hotplug] does.
type HotplugOptions struct {
	// Ignore, ShowSecrets and Libvirt are as in [Options].
	Ignore      domainxml.Selector
	ShowSecrets bool
	Libvirt     string
	// Keep selects running devices that are not to be unplugged, and entries that are not to be deleted.
	// They are listed as waiting.
	Keep domainxml.Selector
	// Unplug selects the running disks that may be unplugged. No other disk ever is, since the guest may be writing to it.
	Unplug domainxml.Selector
	// Preview takes a definition that libvirt has not completed yet, and predicts its addresses.
	// Such steps are fit to be shown, and not to be carried out.
	Preview bool
}

// Hotplug returns the steps that make a running VM follow its definition, in order, and the changes that must
// wait for a restart, each with its reason in Waits. It talks to no libvirt, and changes neither document.
//
// running is the VM's dump, with its passwords. Define the definition first and give libvirt's dump of it,
// so that a new device has the same MAC and address in both.
//
// libvirt reports success for a Detach or a SetBalloon that the guest ignores. So wait until a new dump shows
// each Detach before you go on, and at the end call Hotplug again to see what remains.
//
// It also takes an active network, whose DHCP and DNS entries, port groups and forward interfaces libvirt can
// change. Of a storage pool, all waits.
func Hotplug(running, definition *domainxml.Document, o HotplugOptions) (steps []Step, waiting diff.Report, _ error) {
	if err := needOneKind(running, definition); err != nil {
		return nil, nil, err
	}
	isDomain := running.Kind() == domain.Kind.Name
	if isDomain && !domain.Kind.Running(tree.Root(running)) {
		return nil, nil, errors.New("reconcile: the first domain has no id, so it is not running; dump it without --inactive")
	}
	job := hotplug.Job{Keep: match.Selection{}, Unplug: match.Selection{}, Preview: o.Preview}
	var err error
	job.Job, err = planning.Request{Live: running, Desired: definition, Ignore: o.Ignore, Libvirt: o.Libvirt}.Job()
	if err := cmp.Or(err, planning.Select(job.Keep, o.Keep, running),
		planning.Select(job.Unplug, o.Unplug, running)); err != nil {
		return nil, nil, prefixed(err)
	}
	if name := domain.OtherVM(tree.Root(running), job.Desired, nil); name != "" {
		return nil, nil, errors.New("reconcile: the two domains differ in their " + name + "; give the dumps of one VM")
	}
	plan := job.PlanEntries
	if isDomain {
		plan = job.Plan
	}
	groups, err := plan(tree.Root(running))
	for _, g := range groups {
		changes := planning.Report(report.Options{Secrets: o.ShowSecrets}.DescribeChanges(g.Changes))
		if g.Waits == "" && !isDomain {
			steps = append(steps, entrySteps(g, tree.Root(running), changes)...)
			continue
		}
		if g.Waits == "" {
			step := stepOf(g, job.Desired)
			step.Changes = changes
			steps = append(steps, step)
			continue
		}
		for _, c := range changes {
			c.Waits = g.Waits
			waiting = append(waiting, c)
		}
	}
	if err != nil {
		return nil, nil, prefixed(err)
	}
	// All entries go before any comes, since two may swap their addresses.
	later := map[Call]int{AddEntry: 1}
	slices.SortStableFunc(steps, func(a, b Step) int { return later[a.Call] - later[b.Call] })
	return steps, waiting, nil
}

// stepOf returns the arguments of a group's call.
func stepOf(g *hotplug.Group, definition *syntax.Node) Step {
	step := Step{Call: Call(g.Call)}
	switch subject := cmp.Or(g.Wanted, g.Running); g.Call {
	case libvirt.Attach, libvirt.Detach, libvirt.UpdateDevice:
		step.XML, step.Device = subject.String(), subject.Child("alias").Get("name")
	case libvirt.SetIOTune:
		step.Device, step.Limits = g.Running.Child("target").Get("dev"), limitsOf(g.Running, g.Wanted)
		step.Text = g.Wanted.Child("iotune").Child("group_name").Text()
	case libvirt.SetVCPUs:
		step.Number = hotplug.OnlineVCPUs(subject)
	case libvirt.PinVCPU:
		cpus, _ := libvirt.ParseCPUSet(subject.Get("cpuset")) // libvirt refuses the empty list of an unreadable set.
		step.Number, _ = libvirt.Decimal.Number(subject.Get("vcpu"))
		step.CPUs = libvirt.Members(cpus)
	case libvirt.SetBalloon:
		step.Number = hotplug.Balloon(definition) / libvirt.KiB
	case libvirt.SetMetadata:
		if !libvirt.RuleOf(subject).Foreign() {
			return Step{Call: Call("set-" + subject.Tag()), Text: g.Wanted.Text()}
		}
		step.Prefix, step.Namespace = "live", subject.Name().Space
		if wanted := definition.Find(libvirt.Metadata).Find(subject.Name()); g.Wanted != nil {
			step.XML = wanted.Extract(wanted.Tag()).Root.String()
		}
		// libvirt declares Prefix on the element, and fails if the element declares that prefix itself.
		for strings.Contains(step.XML, "xmlns:"+step.Prefix) {
			step.Prefix += "_"
		}
	}
	return step
}

// entrySteps returns the calls for a network's entry. The last of them has the changes.
func entrySteps(g *hotplug.Group, active *syntax.Node, changes diff.Report) (steps []Step) {
	for i, entry := range [...]*syntax.Node{g.Running, g.Wanted} {
		if entry == nil {
			continue
		}
		section := entry.Tag()
		for n := entry.Parent(); n.Parent() != nil; n = n.Parent() {
			section = n.Tag() + "-" + section
		}
		steps = append(steps, Step{Call: [...]Call{DeleteEntry, AddEntry}[i], XML: entry.String(), Section: section,
			ParentIndex: g.IndexOfIP(active)})
	}
	steps[len(steps)-1].Changes = changes
	return steps
}

// limitsOf returns the I/O limits that a disk is to have, with 0 for each that it is to lose.
func limitsOf(running, wanted *syntax.Node) map[string]uint64 {
	limits := map[string]uint64{}
	for limit := range running.Child("iotune").Children() {
		limits[limit.Tag()] = 0
	}
	for limit := range wanted.Child("iotune").Children() {
		limits[limit.Tag()], _ = libvirt.Decimal.Number(limit.Text())
	}
	delete(limits, "group_name")
	return limits
}
