package pci

import (
	"sync"

	"github.com/domkeep/domkeep/internal/syntax"
)

// memory holds a Layout's lists. Release passes them on to the next Layout, which
// spares the garbage collector.
type memory struct {
	devices slab[Device]
	lists   slab[*Device]
	buses   slab[Bus]

	deviceOf map[*syntax.Node]*Device // newSide fills these two
	driveOf  map[*syntax.Node]*Drive
}

var released = sync.Pool{New: func() any { return new(Layout) }}

func emptyLayout() *Layout { return released.Get().(*Layout) }

// Release says that nothing will use the layout or its devices again, nor an error about them,
// nor a layout that With made of it. It is optional.
func (l *Layout) Release() {
	const tooMany = 1024 // to keep for the sake of one odd domain
	if m := l.memory; cap(m.lists) < tooMany {
		clear(m.deviceOf)
		clear(m.driveOf)
		*l = Layout{memory: memory{m.devices.cleared(), m.lists.cleared(), m.buses.cleared(), m.deviceOf, m.driveOf}}
		released.Put(l)
	}
}

// keep returns a copy of d that lasts as long as the layout.
func (l *Layout) keep(d Device) *Device { return &append(l.memory.devices.take(1), d)[0] }

// slab is an array from which lists are cut. Its length is what has been given out.
type slab[T Device | *Device | Bus] []T

// take returns an empty list with room for count items.
func (s *slab[T]) take(count int) []T {
	if cap(*s)-len(*s) < count {
		*s = make([]T, 0, max(count, 2*cap(*s), 16))
	}
	from := len(*s)
	*s = (*s)[:from+count]
	return (*s)[from : from : from+count]
}

func (s slab[T]) cleared() slab[T] {
	clear(s)
	return s[:0]
}
