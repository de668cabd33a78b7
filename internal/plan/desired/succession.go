package desired

import (
	"slices"

	"github.com/domkeep/domkeep/internal/align"
	"github.com/domkeep/domkeep/internal/change"
	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/match"
	"github.com/domkeep/domkeep/internal/syntax"
)

// succession pairs the previous declarations with the desired ones, as a reader of the file's diff would.
// Keys come first. Then declarations that did not change are themselves, wherever they stand. One that did
// change is the one that stood in its place, between the same unchanged neighbours:
//
//	previous  lan+vlan9  dmz        desired  lan+vlan10  dmz  wan     the first was edited, and wan is new
//	previous  lan  dmz              desired  dmz  wan                 lan was removed, and wan is new
//
// bound pairs the live devices with the previous declarations.
func (l *deviceList) succession(bound *match.Siblings) (*match.Siblings, error) {
	history := match.New(l.before, l.wanted)
	// A disk is its image, whatever its target. So a name counts first only where the image agrees.
	l.pairByName(history, bound, func(live,
		desired *match.Item) bool {
		return writtenImage(live) == writtenImage(desired)
	})
	history.By(writtenImage)
	namesOther := l.pairByName(history, bound, func(_, _ *match.Item) bool { return true })
	history.By(match.Name)
	if len(l.before) > 0 && !l.before[0].Rule.Keys[0].Common {
		history.ByKey()
	}
	for j, item := range l.wanted {
		// A live device that has the declaration's name, and all that it says, is that declaration's.
		if i := l.index.withName(item); i != match.None && history.Old[j] != bound.New[i] && l.satisfies(l.live[i], item) {
			if namesOther[j] = true; history.Old[j] != match.None {
				history.Unlink(j)
			}
		}
	}
	pairUnchanged(history)
	if allNamed(history) {
		return history, nil
	}
	places := placesOf(history)
	networks := countNetworks(l.before, l.wanted)
	rivals, err := history.Best(func(k, j int) int {
		if namesOther[j] {
			return 0
		}
		return continuity(l.before[k], l.wanted[j], places.same(k, j), networks)
	})
	// What is tied counts as removed and added, since no reading is better than the other.
	for k, j := range slices.Clone(history.New) {
		if j != match.None && history.Confidence[k] == match.Tied && !match.Equal(l.before[k], l.wanted[j]) {
			history.Unlink(j)
			rivals = append(rivals, [2]int{k, j})
		}
	}
	l.doubtReplacedNICs(history, bound, places, rivals)
	return history, err
}

// pairByName pairs each desired device that names a live one with that one's previous declaration, if accept
// agrees. It returns, for each desired device, whether it names a live one that has no such declaration.
func (l *deviceList) pairByName(history, bound *match.Siblings, accept func(live, desired *match.Item) bool) []bool {
	namesOther := make([]bool, len(l.wanted))
	for j, item := range l.wanted {
		i := l.index.named(item)
		if i == match.None || history.Old[j] != match.None || !accept(l.live[i], item) {
			continue
		}
		if k := bound.New[i]; k != match.None && history.New[k] == match.None {
			history.Link(k, j, match.Certain)
		} else {
			namesOther[j] = true
		}
	}
	return namesOther
}

func writtenImage(item *match.Item) string {
	if !domain.Writable(item.Node) {
		return ""
	}
	return domain.ImageOf(item.Node).Place
}

// pairUnchanged pairs equal declarations if both files have equally many of them. If one has
// more, their neighbours must tell which came or went, so they are left to the assignment.
func pairUnchanged(history *match.Siblings) {
	surplus := map[uint64]int{}
	before, after := history.Leftovers()
	for _, k := range before {
		surplus[history.Before[k].Digest()]++
	}
	for _, j := range after {
		surplus[history.After[j].Digest()]--
	}
	history.Equal()
	for _, j := range after {
		if history.Old[j] != match.None && surplus[history.After[j].Digest()] != 0 {
			history.Unlink(j)
		}
	}
}

// places gives, for each declaration of two files, the number of paired ones that stand before it in both.
type places struct{ before, after []int }

func placesOf(history *match.Siblings) places {
	p := places{make([]int, len(history.Before)+1), make([]int, len(history.After)+1)}
	for k, inOrder := range align.InOrder(history.New) {
		if inOrder {
			p.before[k+1], p.after[history.New[k]+1] = 1, 1
		}
	}
	for _, counts := range [...][]int{p.before, p.after} {
		for i := 1; i < len(counts); i++ {
			counts[i] += counts[i-1]
		}
	}
	return p
}

func (p places) same(k, j int) bool { return p.before[k] == p.after[j] }

// continuity weighs the guess that a previous declaration became a desired one.
func continuity(before, after *match.Item, samePlace bool, networks map[uint64]int) int {
	isNIC := before.Node.Is("interface")
	switch {
	case match.Equal(before, after) && samePlace:
		return 4001
	case match.Equal(before, after):
		return 4000
	case match.Distinct(before, after), isNIC && networkOf(before) != networkOf(after):
		return 0
	case samePlace:
		return max(200-match.Distance(before, after), 101)
	case isNIC && networks[networkOf(before)] == 2: // The NIC is the only one on its network, in both files.
		return max(100-match.Distance(before, after), 1)
	}
	return 0
}

var sourceName = syntax.Plain("source")

// networkOf is equal for NICs that are declared on one network.
func networkOf(nic *match.Item) uint64 {
	source := nic.Node.Find(sourceName)
	return match.Hash(1, nic.Node.Get("type"), source.Get("network"), source.Get("bridge"), source.Get("dev"),
		source.Get("path"), source.Get("address"))
}

func countNetworks(lists ...[]*match.Item) map[uint64]int {
	counts := map[uint64]int{}
	for _, item := range slices.Concat(lists...) {
		counts[networkOf(item)]++
	}
	return counts
}

// doubtReplacedNICs holds a NIC's removal, and another's addition, where the file could as well mean an edit:
// one stands in the other's place and differs only in its network, or the assignment was tied between them.
// To edit would hand the MAC on to what may be another NIC, and to replace would cost the guest its MAC.
func (l *deviceList) doubtReplacedNICs(history, bound *match.Siblings, p places, tied [][2]int) {
	removed, added := history.Leftovers()
	if len(removed) == 0 || !l.before[0].Node.Is("interface") {
		return
	}
	var doubtful []*syntax.Node
	for _, k := range removed {
		for _, j := range added {
			mayBeEdit := slices.Contains(tied, [2]int{k, j}) || p.same(k, j) && differsOnlyInNetwork(l.before[k], l.wanted[j])
			if mayBeEdit && bound.Old[k] != match.None && domain.MACOf(l.wanted[j].Node) == "" {
				doubtful = append(doubtful, l.live[bound.Old[k]].Node, l.wanted[j].Node)
			}
		}
	}
	if doubtful != nil {
		l.addHazard(l.hazard(change.Identity, false,
			"the file does not show whether this NIC was edited, or replaced by one with a new MAC",
			"to keep it, write its <mac address='"+domain.MACOf(doubtful[0])+"'/> into the file", wholes(doubtful...)))
	}
}

func differsOnlyInNetwork(a, b *match.Item) bool {
	for name := range match.Names(a, b) {
		if !libvirt.MatchesAny("source|vlan|virtualport|mac", name.Local) &&
			!slices.EqualFunc(a.Group(name), b.Group(name), match.Equal) {
			return false
		}
	}
	return true
}
