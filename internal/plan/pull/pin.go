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
	InFile   map[*syntax.Node]*syntax.Node
	TakesAll bool
}

// pinner holds the edits that write a VM's own values down.
type pinner struct {
	Rebuild
	short map[*syntax.Node]*syntax.Node
	// declared gives the file's device for each of the plan's that it has by now.
	declared map[*syntax.Node]*syntax.Node
	// addresses pin the declared devices. The other two declare the PCI controllers and the devices that libvirt adds.
	addresses, ports, implied []func() error
	// barePorts are the ports without their addresses.
	barePorts []func() error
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
		declared := r.InFile[cmp.Or(survey.Declared[origin], origin)]
		switch {
		case survey.Spared.Has(origin, syntax.Name{}):
			continue
		case declared != nil && origin.Root() == r.Plan.Desired && device.Is("interface"):
			p.declared[device] = declared // The VM has yet to get this NIC, so a MAC in the plan is that of one which it has lost.
		case declared != nil:
			p.declared[device] = declared
			err = cmp.Or(err, p.device(device, declared, func(name string) bool {
				return survey.Spared.Has(origin.Child(name), syntax.Name{}) ||
					survey.Spared.Has(origin.Child(name), syntax.Plain("address"))
			}))
		case !r.TakesAll || !p.short[device].Attached():
			continue
		case device.Is("emulator") || isOwnRootBus(p.short[device]),
			!libvirt.MatchesAny("|pci", p.short[device].Child("address").Get("type")):
			err = cmp.Or(err, p.declare(device, p.short[device])) // No model says what libvirt would choose instead.
		case device.Child("address").Get("type") == "pci":
			add := func() error { return p.declare(device, p.short[device]) }
			if _, isPort := pci.BusIndex(device); isPort {
				bare := p.short[device].Clone()
				if address := bare.Child("address"); address != nil {
					address.Remove()
					bare.Collapse()
				}
				p.ports, p.barePorts = append(p.ports, add), append(p.barePorts, func() error { return p.declare(device, bare) })
			} else {
				p.implied = append(p.implied, add)
			}
		}
	}
	return cmp.Or(err, p.place(), p.orderControllers(planned))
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

// device pins one that the file declares. isIgnored tells of a child of it that another tool owns.
func (p *pinner) device(planned, declared *syntax.Node, isIgnored func(name string) bool) error {
	if domain.HasPassword(planned) && !policy.SaysPassword(declared) {
		if err := policy.KeepPassword(declared); err != nil {
			return err
		}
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
	apply := func(edits []func() error) (err error) {
		for _, edit := range edits {
			err = cmp.Or(err, edit())
		}
		return err
	}
	placesWith := func(edits []func() error) (places pci.Fingerprint) {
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
	for _, some := range [][]func() error{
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
