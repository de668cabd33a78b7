package pci

import "slices"

// With returns the layout that the domain would have with more PCI controllers,
// without reading it again, and without its Drives. It takes the indexes and the stated addresses of l as they came out.
func (l *Layout) With(controllers []Controller) (*Layout, error) {
	next := emptyLayout()
	ownMemory, ownBuses, ownDrives := next.memory, next.Buses, next.Drives // all empty
	*next = *l
	next.memory, next.Buses, next.Drives = ownMemory, ownBuses, ownDrives
	next.Devices = next.list(len(l.Devices) + len(controllers))
	// Allocation leaves a device with a given address alone, so those are shared.
	add := func(d *Device) {
		if !d.given {
			d = next.keep(*d)
			d.Address, d.Placed = Address{}, false
		}
		next.Devices = append(next.Devices, d)
	}
	for _, d := range l.staged(buses) {
		if d.Node != nil {
			add(d)
		}
	}
	for _, c := range controllers {
		add(next.keep(Device{Type: "pci", Model: c.Model, Index: c.Index, Address: c.Address,
			Placed: true, Written: true, given: true, stage: buses, plug: plugOf(c.Model)}))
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
