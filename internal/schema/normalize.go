package schema

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/syntax"
)

// NeedsNormalizing reports whether Normalize would change a domain, which may be nil.
func NeedsNormalizing(declared *syntax.Node) bool { return reshapings(declared) != nil }

// Normalize gives a declared domain the shape in which libvirt dumps it, where
// that takes more than another value: split lists and moved devices.
func Normalize(declared *syntax.Node) error {
	for _, reshape := range reshapings(declared) {
		if err := reshape(); err != nil {
			return err
		}
	}
	return nil
}

func reshapings(domain *syntax.Node) (steps []func() error) {
	if record := RecordIn(domain); record != nil { // it came with a saved dump, and declares nothing
		steps = append(steps, func() error {
			RemoveTidily(record)
			return nil
		})
	}
	for n := range domain.Child("cputune").Children() {
		attr := map[string]string{"vcpusched": "vcpus", "iothreadsched": "iothreads"}[n.Tag()]
		if set, ok := parseCPUSet(n.Get(attr)); ok && len(members(set)) > 1 {
			steps = append(steps, func() error { return splitByMember(n, attr, members(set)) })
		}
	}
	for sysinfo := range domain.Named(syntax.Plain("sysinfo")) {
		for entry := range sysinfo.Child("system").Children() {
			if entry.Get("name") == "uuid" && entry.HasText() && domain.Child("uuid") == nil {
				steps = append(steps, func() error { // that is then the domain's UUID
					uuid, err := Ensure(domain, syntax.Plain("uuid"))
					if err != nil {
						return err
					}
					return uuid.SetText(entry.Text())
				})
			}
		}
	}
	devices := domain.Child("devices")
	for video := range devices.Named(syntax.Plain("video")) {
		if first := devices.Child("video"); video != first && video.Child("model").Get("primary") == "yes" {
			steps = append(steps, func() error {
				video.MoveAfter(first.Prev())
				return nil
			})
		}
	}
	if console := devices.Child("console"); overriddenConsole(console) {
		steps = append(steps, func() error {
			for child := range console.Children() {
				if !child.Is("target") {
					child.Remove()
				}
			}
			return console.Set("type", chardevType(devices.Child("serial")))
		})
	}
	for display := range devices.Named(syntax.Plain("graphics")) {
		// libvirt leaves these ports out of its dumps, and says what they mean with autoport.
		autoport := map[string]string{"vnc0": "no",
			"spice-1-1": "yes"}[display.Get("type")+display.Get("port")+display.Get("tlsPort")]
		if autoport != "" && display.Get("autoport") == "" {
			steps = append(steps, func() error { return display.Set("autoport", autoport) })
		}
	}
	for nic := range devices.Named(syntax.Plain("interface")) {
		if mac := nic.Child("mac"); MAC.canonical(mac.Get("address")) == "00:00:00:00:00:00" {
			steps = append(steps, func() error { return mac.EditAttrs(nil, []syntax.Name{syntax.Plain("address")}) })
		}
	}
	return steps
}

// splitByMember replaces n by one element for each member of its set.
func splitByMember(n *syntax.Node, attr string, members []int) error {
	for _, member := range slices.Backward(members) {
		single, err := Insert(n.Parent(), n, n)
		if err == nil {
			err = single.Set(attr, strconv.Itoa(member))
		}
		if err != nil {
			return err
		}
	}
	n.Remove()
	return nil
}

func members(set *big.Int) (all []int) {
	for i := range set.BitLen() {
		if set.Bit(i) == 1 {
			all = append(all, i)
		}
	}
	return all
}

// overriddenConsole reports whether n is a console that stands for the first serial
// port, and says something else than that port does. libvirt goes by the port.
func overriddenConsole(n *syntax.Node) bool {
	serial, target := n.Parent().Child("serial"), n.Child("target").Get("type")
	if !n.Is("console") || n.Parent().Child("console") != n || serial == nil || target != "" && target != "serial" {
		return false
	}
	differs := func(child string) bool {
		return !allValues(n.Child(child), func(_ *syntax.Node, attr, value string) bool {
			return serial.Child(child).Get(attr) == value
		})
	}
	return chardevType(n) != chardevType(serial) || chardevType(n) != "pty" && differs("source") || differs("log")
}

func chardevType(n *syntax.Node) string {
	if kind := n.Get("type"); kind != "" {
		return kind
	}
	return "pty"
}

// withUnassignedCPUs returns, in canonical spelling, the vCPUs of a NUMA cell and those that no cell has.
func withUnassignedCPUs(cell *syntax.Node) string {
	set, ok := parseCPUSet("0-" + strconv.FormatUint(vcpuCount(cell.Root())-1, 10))
	for other := cell.Next(); other != nil && ok; other = other.Next() {
		if taken, readable := parseCPUSet(other.Get("cpus")); readable {
			set.AndNot(set, taken)
		}
	}
	if !ok {
		return ""
	}
	return canonicalSet(set)
}

func vcpuCount(domain *syntax.Node) uint64 {
	count, _ := Decimal.Number(domain.Child("vcpu").Text())
	return max(count, 1)
}
