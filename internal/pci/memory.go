package pci

import "sync"

// memory holds what a Layout is made of. Release passes it on to the next Layout, which
// spares the garbage collector.
type memory struct {
	devices []Device
	lists   []*Device // an array from which lists are cut; its length is what has been given out
}

var released = sync.Pool{New: func() any { return new(Layout) }}

func emptyLayout() *Layout { return released.Get().(*Layout) }

// Release says that nothing will use the layout or its devices again, nor an error about them,
// nor a layout that With made of it. It is optional.
func (l *Layout) Release() {
	const tooMany = 1024 // to keep for the sake of one odd domain
	if m := l.memory; cap(m.lists) < tooMany {
		*l = Layout{Buses: cleared(l.Buses), Drives: cleared(l.Drives), memory: memory{cleared(m.devices), cleared(m.lists)}}
		released.Put(l)
	}
}

func cleared[T Device | *Device | Bus | Drive](list []T) []T {
	clear(list)
	return list[:0]
}

// keep returns a copy of d that lasts as long as the layout.
func (l *Layout) keep(d Device) *Device {
	m := &l.memory
	if len(m.devices) == cap(m.devices) {
		m.devices = make([]Device, 0, max(2*cap(m.devices), 16)) // those given out must not move
	}
	m.devices = append(m.devices, d)
	return &m.devices[len(m.devices)-1]
}

// list returns an empty list with room for count devices.
func (l *Layout) list(count int) []*Device {
	m := &l.memory
	if cap(m.lists)-len(m.lists) < count {
		m.lists = make([]*Device, 0, max(count, 2*cap(m.lists), 128))
	}
	from := len(m.lists)
	m.lists = m.lists[:from+count]
	return m.lists[from : from : from+count]
}
