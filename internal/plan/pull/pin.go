package pull

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/pci"
	"github.com/domkeep/domkeep/internal/plan/desired"
	"github.com/domkeep/domkeep/internal/policy"
	"github.com/domkeep/domkeep/internal/syntax"
	"github.com/domkeep/domkeep/internal/xmledit"
)

// Rebuild is a file with the plan for its next sync.
type Rebuild struct {
	File *syntax.Node
	Plan *desired.Result
	// InFile gives the file's device for each of the plan's desired ones.
	InFile map[*syntax.Node]*syntax.Node
	// TakesAll says that this file, of all the VM's, gets what none of them declares.
	TakesAll bool
}

// edit is a change of the file that may turn out not to be needed.
type edit func() error

// pinner holds the edits that write a VM's own values down.
type pinner struct {
	Rebuild
	// short gives each element of the plan without what libvirt would add to it.
	short map[*syntax.Node]*syntax.Node
	// declared gives the file's device for each of the plan's that it has by now.
	declared map[*syntax.Node]*syntax.Node
	// addresses pin the declared devices. The other two declare the PCI controllers and the devices that libvirt adds.
	addresses, ports, implied []edit
	// barePorts are the ports without their addresses.
	barePorts []edit
}

// Pin writes into the file what libvirt would choose anew if it defined the file afresh: the UUID,
// the MACs, a network's bridge and an NVRAM file of an unusual name. It writes PCI and drive
// addresses only if a device would otherwise be elsewhere.
// The values are those that the VM has after its next sync, so they suit the file's edits that wait for that.
func (r Rebuild) Pin() (err error) {
	planned, survey := r.Plan.Root, r.Plan.Survey()
	p := &pinner{Rebuild: r, declared: map[*syntax.Node]*syntax.Node{}}
	if p.short, err = shortForms(planned, nil); err != nil {
		return err
	}
	if r.TakesAll {
		err = cmp.Or(p.required(planned, survey.Spared), p.ownValues(planned))
	}
	for device := range domain.Devices(planned) {
		origin := r.Plan.Origin(device)
		switch declared := r.InFile[cmp.Or(survey.Declared[origin], origin)]; {
		case survey.Spared.Has(origin, syntax.Name{}):
			continue
		case declared == nil:
			err = cmp.Or(err, p.undeclaredDevice(device))
		case origin.Root() == r.Plan.Desired && device.Is("interface"):
			// The VM has yet to get this NIC, so a MAC in the plan is that of one which it has lost.
			p.declared[device] = declared
		default:
			p.declared[device] = declared
			err = cmp.Or(err, p.declaredDevice(device, declared, func(name string) bool {
				return survey.Spared.Has(origin.Child(name), syntax.Name{}) ||
					survey.Spared.Has(origin.Child(name), syntax.Plain("address"))
			}))
		}
	}
	return cmp.Or(err, p.place(), p.orderControllers(planned))
}

// undeclaredDevice deals with a device that libvirt has added by itself. One on PCI is declared later, and only if
// a rebuild would put it or another device elsewhere. Of the others no model says what libvirt would choose.
func (p *pinner) undeclaredDevice(device *syntax.Node) error {
	short := p.short[device]
	if !p.TakesAll || !short.Attached() {
		return nil
	}
	declare := func() error { return p.declare(device, short) }
	_, isPort := pci.BusIndex(device)
	switch {
	case device.Is("emulator"), isOwnRootBus(short), !libvirt.MatchesAny("|pci", short.Child("address").Get("type")):
		return declare()
	case device.Child("address").Get("type") != "pci":
		return nil
	case isPort:
		bare := short.Clone()
		if address := bare.Child("address"); address != nil {
			address.Remove()
			bare.Collapse()
		}
		p.ports = append(p.ports, declare)
		p.barePorts = append(p.barePorts, func() error { return p.declare(device, bare) })
	default:
		p.implied = append(p.implied, declare)
	}
	return nil
}

// isOwnRootBus reports whether a device is a PCI root that differs from the one which libvirt adds.
func isOwnRootBus(device *syntax.Node) bool {
	return libvirt.MatchesAny("pci-root|pcie-root", device.Get("model")) && (device.Get("index") != "0" || device.First() != nil)
}

// required declares what a definition cannot do without. A file may leave that to a VM that exists, and since
// pruning spares it, the merge has not brought it.
func (p *pinner) required(planned *syntax.Node, spared match.Selection) (err error) {
	if len(p.Plan.Others) > 0 {
		return nil
	}
	for _, n := range []*syntax.Node{
		planned.Child("memory"), planned.Child("os").Child("type"), planned.Child("features").Child("smm"), planned.Child("cpu"),
	} {
		parent := p.File
		if !p.short[n].Attached() || spared.Has(p.Plan.Origin(n), syntax.Name{}) || err != nil {
			continue
		}
		if n.Parent() != planned {
			parent, err = xmledit.Ensure(parent, n.Parent().Name())
		}
		if err == nil && parent.Find(n.Name()) == nil {
			_, err = xmledit.Append(parent, p.short[n])
		}
	}
	return err
}

func (p *pinner) ownValues(planned *syntax.Node) (err error) {
	if uuid := planned.Find(libvirt.UUIDName); p.File.Find(libvirt.UUIDName) == nil && uuid != nil {
		_, err = xmledit.Insert(p.File, uuid, p.File.Child("name"))
	}
	facts := libvirt.ReaderOf(planned, 0)
	for n := range planned.Children() {
		for _, value := range libvirt.ValuesOf(n) {
			if facts.IsOwn(value) && p.File.Find(n.Name()).Get(value.Attr) == "" && err == nil {
				var declared *syntax.Node
				if declared, err = xmledit.Ensure(p.File, n.Name()); err == nil {
					err = declared.Set(value.Attr, value.Value)
				}
			}
		}
	}
	nvram := domain.NVRAMOf(planned)
	folder, name := path.Split(domain.ImageOf(nvram).Place)
	isUsual := strings.HasSuffix(folder, "/qemu/nvram/") && strings.HasPrefix(name, planned.Child("name").Text()+"_VARS.")
	if name != "" && !isUsual && domain.NVRAMOf(p.File) == nil && p.File.Child("os") != nil && err == nil {
		_, err = xmledit.Append(p.File.Child("os"), nvram)
	}
	return err
}

// declaredDevice pins one that the file declares. isIgnored tells of a child of it that another tool owns.
func (p *pinner) declaredDevice(planned, declared *syntax.Node, isIgnored func(name string) bool) error {
	if domain.HasPassword(planned) && !policy.SaysPassword(declared) {
		if err := policy.KeepPassword(declared); err != nil {
			return err
		}
	}
	if err := policy.NoteExpiry(declared, planned); err != nil {
		return err
	}
	if planned.Is("interface") && domain.MACOf(declared) == "" && domain.MACOf(planned) != "" && !isIgnored("mac") {
		mac, err := xmledit.Ensure(declared, syntax.Plain("mac"))
		if err != nil {
			return err
		}
		if err := mac.Set("address", planned.Child("mac").Get("address")); err != nil {
			return err
		}
	}
	address := p.short[planned.Child("address")]
	if !address.Attached() || domain.AddressOf(declared) != "" || isIgnored("address") {
		return nil
	}
	pin := func() (err error) {
		if planned.Is("controller") && declared.Get("index") == "" {
			err = declared.Set("index", planned.Get("index"))
		}
		partial := declared.Child("address")
		if _, failure := xmledit.Append(declared, address); failure == nil && partial != nil {
			partial.Remove()
		} else {
			err = cmp.Or(err, failure)
		}
		return err
	}
	if libvirt.MatchesAny("pci|drive", address.Get("type")) {
		p.addresses = append(p.addresses, pin)
		return nil
	}
	return pin() // There is no model of how libvirt hands out the ports of the other buses.
}

// declare adds a form of one of the plan's devices to the file.
func (p *pinner) declare(planned, form *syntax.Node) error {
	devices, err := xmledit.Ensure(p.File, libvirt.Devices)
	if err == nil {
		p.declared[planned], err = xmledit.Append(devices, form)
	}
	return err
}

// orderControllers declares all controllers in the host's order, if libvirt would list them in another.
// A saved or migrating VM needs that order.
func (p *pinner) orderControllers(planned *syntax.Node) (err error) {
	if !p.TakesAll || len(p.Plan.Others)+len(p.Plan.Ignored) > 0 || pci.ControllersOf(planned).ComesBackFrom(p.File) {
		return nil
	}
	var order []*syntax.Node
	for controller := range planned.Child("devices").Named(syntax.Plain("controller")) {
		if !p.declared[controller].Attached() {
			err = cmp.Or(err, p.declare(controller, p.short[controller]))
		}
		order = append(order, p.declared[controller])
	}
	if err != nil {
		return err
	}
	return syntax.Permute(order)
}

var errOnlyTried = errors.New("the edit was a trial")

// place makes the fewest of the edits with which libvirt puts each device where all of them would.
func (p *pinner) place() error {
	apply := func(edits []edit) (err error) {
		for _, write := range edits {
			err = cmp.Or(err, write())
		}
		return err
	}
	placesWith := func(edits []edit) (places pci.Fingerprint) {
		_ = syntax.Atomically(p.File, func() error { // An edit that fails here fails again below, if it is needed.
			if apply(edits) == nil {
				places = pci.FingerprintOf(p.File)
			}
			return errOnlyTried
		})
		return places
	}
	all := slices.Concat(p.addresses, p.ports, p.implied)
	wanted := placesWith(all)
	// Only the host knows where libvirt puts a host device, and a file does not show where others' devices are.
	isPredictable := len(wanted) > 0 && len(p.Plan.Others) == 0 && len(p.Plan.Ignored) == 0 &&
		!slices.ContainsFunc(slices.Collect(domain.Devices(p.File)),
			func(n *syntax.Node) bool {
				return (n.Is("hostdev") || n.Get("type") == "hostdev") && domain.AddressOf(n) == ""
			})
	for _, some := range [][]edit{
		nil, p.addresses, slices.Concat(p.addresses, p.implied), slices.Concat(p.addresses, p.barePorts),
		slices.Concat(p.addresses, p.barePorts, p.implied), slices.Concat(p.addresses, p.ports),
	} {
		if isPredictable && placesWith(some).Equal(wanted) {
			return apply(some)
		}
	}
	return apply(all)
}

// DevicesOf pairs the devices of a file with those of the desired domain that was made of it.
func DevicesOf(desired, file *syntax.Node) map[*syntax.Node]*syntax.Node {
	inFile, groups := map[*syntax.Node]*syntax.Node{}, map[syntax.Name][2][]*match.Item{}
	for k, root := range [...]*syntax.Node{desired, file} {
		for device := range domain.Devices(root) {
			lists := groups[device.Name()]
			lists[k] = append(lists[k], match.Of(device, match.Meaning))
			groups[device.Name()] = lists
		}
	}
	for _, lists := range groups {
		// The two differ only in passwords, in some spellings, and in the place of the primary video card.
		p := match.New(lists[0], lists[1])
		p.Equal()
		p.By(func(*match.Item) string { return "the rest, in order" })
		for i, j := range p.New {
			if j != match.None {
				inFile[p.Before[i].Node] = p.After[j].Node
			}
		}
	}
	return inFile
}
