package desired

import (
	"maps"
	"slices"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// party is an owner who is synced in this run, with its devices as its own plan would pair them.
type party struct {
	history *Declaration
	*session
}

// HandOver finds the devices whose declarations have moved from one owner's file to another's, among the job's
// owner and its Peers. It moves their history too, by editing the domains of Previous and Others. So the device
// stays, with its MAC and its password, where one owner would else remove it and the other make it anew.
func (job *Job) HandOver(live *syntax.Node) error {
	if live == nil || len(job.Peers) == 0 {
		return nil
	}
	owners := slices.Sorted(maps.Keys(job.Peers))
	for _, owner := range owners {
		if job.historyOf(owner) == nil {
			job.Others = append(job.Others, Declaration{Owner: owner})
		}
	}
	defer func() {
		job.Others = slices.DeleteFunc(job.Others, func(d Declaration) bool { return d.Domain == nil })
	}()
	owners = append(owners, job.Previous.Owner)
	for _, from := range owners {
		for _, to := range owners {
			if from == to || job.historyOf(from).Domain == nil {
				continue
			}
			if err := handOver(job.party(from, live), job.party(to, live)); err != nil {
				return err
			}
		}
	}
	return nil
}

// historyOf returns an owner's previous declaration, or nil.
func (job *Job) historyOf(owner string) *Declaration {
	if owner == job.Previous.Owner {
		return &job.Previous
	}
	if i := slices.IndexFunc(job.Others, func(d Declaration) bool { return d.Owner == owner }); i >= 0 {
		return &job.Others[i]
	}
	return nil
}

func (job *Job) party(owner string, live *syntax.Node) party {
	history, wanted := job.historyOf(owner), job.Peers[owner]
	if wanted == nil {
		wanted = job.Desired
	}
	return party{history, job.replay(wanted, *history, live)}
}

// replay returns a session in which an owner's devices are paired as if it were the only one.
func (job *Job) replay(wanted *syntax.Node, previous Declaration, live *syntax.Node) *session {
	s := &session{Job: Job{Desired: wanted, Previous: previous, Libvirt: job.Libvirt}, live: live, devices: newPairing(),
		theirs: new(otherOwners)}
	s.devices, _ = s.pairDevices() // The other owner's own sync reports any devices that cannot be paired.
	return s
}

// handOver gives one party the history of the devices that it declares anew, and that the other no longer declares.
func handOver(from, to party) error {
	in, live := to.inputsFor(&outcome{root: to.live}, nil), devicesItem(to.live)
	for _, group := range devicesItem(to.Desired).Groups() {
		retracted := slices.DeleteFunc(slices.Clone(live.Group(group.Name)), func(device *match.Item) bool {
			return from.devices.previous[device.Node] == nil || from.devices.desired[device.Node] != nil ||
				to.devices.previous[device.Node] != nil
		})
		fresh := slices.DeleteFunc(slices.Clone(group.Items),
			func(item *match.Item) bool { return to.devices.previous[item.Node] != nil })
		pairs := match.New(retracted, fresh)
		_, err := pairs.Best(func(i, j int) int {
			if !sharesKey(retracted[i], fresh[j]) && !in.satisfies(retracted[i], fresh[j]) {
				return 0
			}
			return max(in.likeness(retracted[i], fresh[j]), 1)
		})
		for i := 0; err == nil && i < len(retracted); i++ {
			if pairs.New[i] != match.None {
				err = to.history.take(from.devices.previous[retracted[i].Node], from.history)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// take moves a declared device, with its binding, from another owner's declaration into this one.
func (d *Declaration) take(device *syntax.Node, from *Declaration) error {
	if d.Domain == nil {
		// The owner has yet to be synced, so its history has only the VM's name.
		d.Domain, d.Adopting, d.Bindings = from.Domain.Clone(), true, map[*syntax.Node]Binding{}
		for _, n := range slices.Collect(d.Domain.Children()) {
			if !n.Is("name") {
				n.Remove()
			}
		}
	}
	devices, err := xmledit.Ensure(d.Domain, libvirt.Devices)
	if err != nil {
		return err
	}
	moved, err := xmledit.Append(devices, device)
	if binding, bound := from.Bindings[device]; bound {
		d.Bindings[moved] = binding
	}
	device.Remove()
	return err
}
