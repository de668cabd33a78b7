package pci

import "slices"

// NewController returns a PCI controller with an address, to pass to With.
func NewController(index int, model string, at Address) Device {
	return Device{Type: "pci", Model: model, Index: index, Address: at, Placed: true,
		Written: true, given: true, stage: buses, plug: plugOf(model)}
}

// With returns the layout that the domain would have with more PCI controllers,
// without reading it again. It takes the indexes and the stated addresses of l as they came out.
func (l *Layout) With(controllers []Device) (*Layout, error) {
	next := new(Layout)
	*next = *l
	next.Devices, next.Buses = make([]*Device, 0, len(l.Devices)+len(controllers)), nil
	count := 0
	for _, d := range l.Devices {
		if !d.given && (d.Node != nil || d.stage != buses) {
			count++
		}
	}
	loose := make([]Device, 0, count)
	// Allocation leaves a device with a given address alone, so those are shared.
	add := func(d *Device) {
		if !d.given {
			loose = append(loose, *d)
			d = &loose[len(loose)-1]
			d.Address, d.Placed = Address{}, false
		}
		next.Devices = append(next.Devices, d)
	}
	for _, d := range l.staged(buses) {
		if d.Node != nil {
			add(d)
		}
	}
	for i := range controllers {
		add(&controllers[i])
	}
	if l.Plain {
		slices.SortStableFunc(next.Devices, func(a, b *Device) int { return a.Index - b.Index })
	}
	for _, d := range l.Endpoints() {
		add(d)
	}
	if err := next.allocate(); err != nil {
		return nil, err
	}
	next.number()
	return next, nil
}

// Moved returns a device that is elsewhere, in the domain or in the guest, in a layout from With.
func (l *Layout) Moved(next *Layout) *Device {
	for _, d := range l.staged(buses) {
		if d.Model == DMIBridge && next.Buses[d.Index].Controller.Address != d.Address {
			return d
		}
	}
	now := next.Endpoints()
	for i, d := range l.Endpoints() {
		from, _ := l.Guest(d) // those that are not known must stay so
		if to, _ := next.Guest(now[i]); from != to || d.Address != now[i].Address {
			return d
		}
	}
	return nil
}
