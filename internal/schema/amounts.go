package schema

import (
	"math/bits"
	"strconv"

	"github.com/domkeep/domkeep/internal/syntax"
)

const mebibyte = kibibyte * kibibyte

var (
	powerOfTwo     = &Discard{Changed, "it rounds video memory up to a power of two", "write a power of two"}
	wholeMebibytes = &Discard{Changed, "9.0 cuts the size down to whole mebibytes, and later versions refuse it",
		"write a power of two, with unit='M'"}
	fromCells = &Discard{Changed, "it takes the sum of the NUMA cells and the memory devices",
		"make the two agree, or leave <memory> out"}
	cutToMemory = &Discard{Changed, "it cannot be more than the domain's memory", "raise <memory>, or lower this"}
)

// rounded returns the canonical value that libvirt makes of a number that it cannot
// use as it is, and why. The Discard is nil for any other setting.
func rounded(s setting) (string, *Discard) {
	n := s.node
	switch {
	case n.Is("model") && n.Parent().Is("video") && (s.attr == "ram" || s.attr == "vram"):
		if size, ok := Decimal.Number(s.value); ok && bits.OnesCount64(size) > 1 {
			return strconv.FormatUint(1<<bits.Len64(size), 10), powerOfTwo
		}
	case n.Is("size") && n.Parent().Is("shmem") && s.attr == "":
		if size := bytesOf(n); size%mebibyte != 0 {
			return strconv.FormatUint(size/mebibyte*mebibyte, 10), wholeMebibytes
		}
	}
	return "", nil
}

// resizes reports whether libvirt works out the amount of dumped for itself.
func (h *Habits) resizes(declared, dumped *syntax.Node) bool {
	from, to, parent := bytesOf(declared), bytesOf(dumped), declared.Parent()
	switch {
	case declared.Is("memory") && parent.Child("cpu").Child("numa").Child("cell") != nil:
		return to == totalMemory(dumped.Parent())
	case declared.Is("memory") && h.machine == PSeries && to-pluggedMemory(dumped.Parent()) == from-pluggedMemory(parent):
		return true // it has grown with the memory devices
	case h.running && h.machine == PSeries && (declared.Is("memory") || declared.Is("currentMemory")) && to == roundUp(from, 256*mebibyte):
		return true // qemuDomainAlignMemorySizes
	case declared.Is("currentMemory") && (from == 0 || from >= min(totalMemory(parent), totalMemory(dumped.Parent()))):
		return to == totalMemory(dumped.Parent())
	case declared.Is("size") && parent.Is("target") && h.machine == PSeries:
		// POWER plugs memory in blocks of 256 MiB, and keeps an NVDIMM's label beside them.
		const block = 256 * mebibyte
		label := bytesOf(parent.Child("label").Child("size"))
		return to == roundUp(from, block) || label != 0 && from > label && to == (from-label)/block*block+label
	}
	// QEMU gets whole mebibytes, and a live dump that was defined again keeps them.
	return (declared.Is("memory") || declared.Is("currentMemory") || h.running) && from != 0 && to == roundUp(from, mebibyte)
}

// pluggedMemory returns the size of a domain's memory devices.
func pluggedMemory(domain *syntax.Node) (sum uint64) {
	for device := range domain.Child("devices").Named(syntax.Plain("memory")) {
		sum += bytesOf(device.Child("target").Child("size"))
	}
	return sum
}

// totalMemory returns a domain's memory: the sum of its NUMA cells and memory devices, or else what it states.
func totalMemory(domain *syntax.Node) uint64 {
	cells := domain.Child("cpu").Child("numa")
	if cells.Child("cell") == nil {
		return bytesOf(domain.Child("memory"))
	}
	total := pluggedMemory(domain)
	for cell := range cells.Named(syntax.Plain("cell")) {
		total += bytesOf(cell)
	}
	return total
}

// overruled says why libvirt puts its own amount of memory in place of the one in s, or returns nil.
func overruled(s setting) *Discard {
	n, domain := s.node, s.node.Parent()
	if s.attr != "" || domain == nil || domain.Parent() != nil || !n.Is("memory") && !n.Is("currentMemory") {
		return nil
	}
	switch total := totalMemory(domain); {
	case n.Is("memory") && bytesOf(n) != total:
		return fromCells
	case n.Is("currentMemory") && total != 0 && bytesOf(n) > total:
		return cutToMemory
	}
	return nil
}

func roundUp(amount, unit uint64) uint64 { return (amount + unit - 1) / unit * unit }

// bytesOf returns the amount that n states, or 0.
func bytesOf(n *syntax.Node) uint64 {
	if n == nil || RuleOf(n).Size == nil {
		return 0
	}
	bytes, _ := RuleOf(n).Size.Bytes(n)
	return bytes
}
