package match

import (
	"slices"

	"github.com/domkeep/domkeep/internal/qemu"
	"github.com/domkeep/domkeep/internal/syntax"
)

// Options pairs QEMU options: those that say the same, then those that set the same thing.
// What is left of one sort, such as two -smbios strings, is Guessed to be one.
func Options(before, after []qemu.Option) *Pairing[qemu.Option] {
	p := NewPairing(before, after)
	By(p, func(o qemu.Option) string { return "=" + o.Text() }, Certain)
	By(p, qemu.Option.Meaning, Certain)
	By(p, qemu.Option.Identity, Certain)
	for i, j := range p.New {
		// -boot menu=on and -boot strict=on are about one thing, and yet both hold.
		if j != None && before[i].Text() != after[j].Text() && !overlap(before[i], after[j]) {
			p.Confidence[i] = Guessed
		}
	}
	By(p, qemu.Option.Family, Guessed)
	return p
}

func overlap(a, b qemu.Option) bool {
	theirs := qemu.InEffect([]qemu.Option{b})
	return len(theirs) == 0 || slices.ContainsFunc(a.Settings(), func(s qemu.Item) bool {
		_, both := theirs[s.Key]
		return both
	})
}

// Entries pairs fw_cfg entries, wherever they stand: by their content, by their names, and Ignition's under any.
func Entries(before, after []qemu.Found) *Pairing[qemu.Found] {
	p := NewPairing(before, after)
	By(p, func(f qemu.Found) string { return f.Source.String() + f.Name + "\x00" + f.Payload() }, Certain)
	By(p, func(f qemu.Found) string { return f.Name + "\x00" + f.Payload() }, Certain)
	By(p, func(f qemu.Found) string { return f.Name }, Certain)
	By(p, qemu.Found.IsIgnition, Certain)
	return p
}

// Arguments pairs equal QEMU arguments, one by one. It is for a command line whose options have been torn apart.
func Arguments(before, after []*syntax.Node) *Pairing[*syntax.Node] {
	p := NewPairing(before, after)
	By(p, func(n *syntax.Node) string { return "=" + n.Get("value") }, Certain)
	return p
}
