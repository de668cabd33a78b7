package reconcile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	plan "github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/plan/merge"
	"github.com/domkeep/domkeep/internal/plan/pull"
	"github.com/domkeep/domkeep/internal/planning"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/record"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/tree"
)

// PullOptions change what [Pull] takes, and how it reports.
type PullOptions struct {
	MergeOptions
	// Ignore selects what is not taken, as the file's dk:ignore does.
	Ignore domainxml.Selector
	// OnlyDeclared leaves out what lies outside the file's own devices and settings. Of the
	// files of several owners, all but one should have it.
	OnlyDeclared bool
	// Autostart is the host's, as dk:autostart has it: "yes", "no", or "" if it is not known. No dump shows it.
	Autostart string
	// Owner is the dk:owner of a new file. The default is the one that has synced the VM, or else "admin".
	Owner string
}

// Pull merges into a file what has changed on the host since that file's last sync. live is the inactive dump with
// its passwords, and holds sync's record. In the result, ours is the file and theirs is the host. It changes no input.
//
// The file keeps its comments, its spelling, its policy and its edits that have not been synced. It gains all that
// nobody declares and libvirt would not add by itself, and never a password. Without conflicts it also gains what
// defining it afresh needs to give the same UUID, MACs and addresses.
//
// Where the record does not show which side has changed a declared value, the two are in conflict. So it is for
// every value if there is no record, and else for applications' metadata and for values that may be secret.
//
// For a nil file the result is the minimized dump, with a dk:owner and dk:undeclared='report'.
func Pull(file, live *domainxml.Document, o PullOptions) (*Merged, error) {
	if err := needOneKind(live, cmp.Or(file, live)); err != nil {
		return nil, err
	}
	if file == nil {
		return o.adopt(live)
	}
	if name := domain.OtherVM(tree.Root(live), tree.Root(file), nil); name != "" {
		return nil, fmt.Errorf("reconcile: the file and the host differ in the %s, so they may be two VMs; "+
			"correct or remove that in the file", name)
	}
	job, err := o.mergeJob(file, live)
	if err != nil {
		return nil, prefixed(err)
	}
	result, err := o.run(job)
	if err != nil {
		return nil, err
	}
	merged, err := o.merged(result)
	if err != nil || merged.Conflicts != nil {
		return merged, err
	}
	if err := o.pin(merged.Document, live); err != nil {
		return nil, prefixed(err)
	}
	return &Merged{Document: merged.Document, Theirs: merged.Document.Clone(), Marked: merged.Document.Bytes()}, nil
}

func (o PullOptions) adopt(live *domainxml.Document) (*Merged, error) {
	file, owner := live.Clone(), o.Owner
	if owners := record.Owners(tree.Root(live)); len(owners) == 1 {
		owner = cmp.Or(owner, owners[0])
	}
	if _, err := Minimize(file); err != nil {
		return nil, err
	}
	root := tree.Root(file)
	if err := cmp.Or(policy.Adopt(root, cmp.Or(owner, "admin")), policy.SetAutostart(root, o.Autostart)); err != nil {
		return nil, prefixed(err)
	}
	return &Merged{Document: file, Theirs: file.Clone(), Marked: file.Bytes()}, nil
}

// nextSync returns the job of a file's next sync, with the history in the host's record.
func (o PullOptions) nextSync(file, live *domainxml.Document) (plan.Job, record.History, error) {
	// No password is ever written into a file, so one that is not to be had here does not matter.
	file = file.Clone()
	if err := policy.TakeLivePasswords(tree.Root(file), tree.Root(live)); err != nil {
		return plan.Job{}, record.History{}, err
	}
	request := planning.Request{Live: live, Desired: file, Ignore: o.Ignore, Libvirt: o.Libvirt}.WithPolicy()
	job, err := request.Job()
	if err := cmp.Or(planning.NeedBoundPrefixes(file), err); err != nil {
		return job, record.History{}, err
	}
	job.Host, job.OverlaysDiffer = new(plan.Host), true
	history, err := planning.Recall(&job, tree.Root(live), request.Ignore)
	return job, history, err
}

// mergeJob returns the merge of a file with the declaration of its last sync, as the host has changed that.
func (o PullOptions) mergeJob(file, live *domainxml.Document) (merge.Job, error) {
	next, history, err := o.nextSync(file, live)
	if err != nil {
		return merge.Job{}, err
	}
	base, ours := cmp.Or(next.Previous.Domain, next.Desired), planning.Standalone(file)
	back := next
	back.Desired, back.Prune, back.FreePorts = base, true, 0
	// Neither plan is written, so only a doubt about which device is which matters.
	nextPlan, nextErr := next.Plan(tree.Root(live))
	backPlan, backErr := back.Plan(tree.Root(live))
	for _, err := range []error{nextErr, backErr} {
		if errors.Is(err, domainxml.ErrAmbiguous) {
			return merge.Job{}, err
		}
	}
	host := pull.Host{Survey: backPlan.Survey(), Live: tree.Root(live), TakesAll: !o.OnlyDeclared}
	recalled := &merge.Recalled{Withheld: history.Withheld, Assumed: base == next.Desired,
		Devices: [3]map[*syntax.Node]*syntax.Node{merge.Ours: {}, merge.Theirs: {}}}
	for desired, device := range pull.DevicesOf(next.Desired, ours.Root) {
		if !recalled.Assumed {
			desired = nextPlan.PreviousOf(desired)
		}
		if recalled.Devices[merge.Ours][device] = desired; desired != nil && domain.TakesPassword(device) {
			// The record has no policy, and that is no edit. Only the expiry that it has is a part of the history.
			synced := desired.Get(domain.PasswdValidTo.Local)
			if err = cmp.Or(err, policy.CopyPassword(desired, device)); !recalled.Assumed {
				err = cmp.Or(err, policy.SetExpiry(desired, synced))
			}
		}
	}
	synced := next.Previous.Autostart
	if recalled.Assumed {
		synced = next.Autostart
	}
	err = cmp.Or(err, policy.SetAutostart(base, synced))
	theirs, copies, invertErr := host.Invert(base)
	if isNew := next.Autostart == "" && o.Autostart == "yes" && !o.OnlyDeclared; (synced != "" || isNew) &&
		invertErr == nil {
		invertErr = policy.SetAutostart(theirs, o.Autostart)
	}
	for device := range domain.Devices(host.Live) {
		if domain.HasPassword(device) && !host.Spared.Has(device, domain.PasswdValidTo) {
			err = cmp.Or(err, policy.SetExpiry(copies[host.Declared[device]], device.Get(domain.PasswdValidTo.Local)))
		}
	}
	for device := range domain.Devices(base) {
		recalled.Devices[merge.Theirs][copies[device]] = device
	}
	documents := [3]syntax.Document{{Root: base}, ours, {Root: theirs}}
	return merge.Job{Documents: documents, Recalled: recalled}, cmp.Or(err, invertErr)
}

func (o PullOptions) pin(file, live *domainxml.Document) error {
	job, _, err := o.nextSync(file, live)
	if err != nil {
		return err
	}
	job.Prune, job.FreePorts = false, 0
	planned, err := job.Plan(tree.Root(live))
	if err != nil {
		return fmt.Errorf("the merged file could not be synced: %w", err)
	}
	return pull.Rebuild{File: tree.Root(file), Plan: planned, InFile: pull.DevicesOf(job.Desired, tree.Root(file)),
		TakesAll: !o.OnlyDeclared}.Pin()
}
