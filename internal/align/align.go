// Package align finds what two sequences have in the same order, in near-linear time.
package align

import (
	"slices"
	"sort"
)

// None marks an item without a partner.
const None = -1

// InOrder marks a longest increasing subsequence of positions, passing over None.
func InOrder(positions []int) []bool {
	var tails []int // tails[k] is the index that ends the best run of length k+1.
	previous := make([]int, len(positions))
	for i, position := range positions {
		if position == None {
			continue
		}
		k := sort.Search(len(tails), func(k int) bool { return positions[tails[k]] >= position })
		previous[i] = None
		if k > 0 {
			previous[i] = tails[k-1]
		}
		if k == len(tails) {
			tails = append(tails, i)
		}
		tails[k] = i
	}
	kept := make([]bool, len(positions))
	if len(tails) > 0 {
		for i := tails[len(tails)-1]; i != None; i = previous[i] {
			kept[i] = true
		}
	}
	return kept
}

// Equal pairs equal items and returns, for each of after, its index in before or
// None. Repeated items pair by their neighbours where those tell, else in order.
func Equal[T comparable](before, after []T) []int {
	type tally struct{ inBefore, inAfter, first int }
	tallies := make(map[T]tally, len(before))
	nextEqual := make([]int, len(before))
	for i := len(before) - 1; i >= 0; i-- {
		t, seen := tallies[before[i]]
		nextEqual[i] = t.first
		if !seen {
			nextEqual[i] = None
		}
		tallies[before[i]] = tally{t.inBefore + 1, 0, i}
	}
	for _, item := range after {
		if t, seen := tallies[item]; seen {
			t.inAfter++
			tallies[item] = t
		}
	}

	partner, taken := make([]int, len(after)), make([]bool, len(before))
	try := func(i, j int) {
		if i >= 0 && i < len(before) && !taken[i] && partner[j] == None && before[i] == after[j] {
			partner[j], taken[i] = i, true
		}
	}
	for j, item := range after {
		partner[j] = None
		if t := tallies[item]; t.inBefore == 1 && t.inAfter == 1 {
			try(t.first, j)
		}
	}
	// The pass goes backward first, since a flag belongs to the value that follows it.
	for j := len(after) - 2; j >= 0; j-- {
		if partner[j+1] != None {
			try(partner[j+1]-1, j)
		}
	}
	for j, item := range after {
		if len(before) == len(after) && tallies[item].inBefore != tallies[item].inAfter {
			try(j, j) // One of several equal items may have been edited in place.
		}
		if j > 0 && partner[j-1] != None && tallies[item].inBefore != tallies[item].inAfter {
			try(partner[j-1]+1, j)
		}
	}
	for j, item := range after {
		if t, seen := tallies[item]; seen && partner[j] == None {
			for t.first != None && taken[t.first] {
				t.first = nextEqual[t.first]
			}
			tallies[item] = t
			try(t.first, j)
		}
	}
	return partner
}

// Sorted reports whether positions increase, passing over None.
func Sorted(positions []int) bool {
	last := None
	for _, position := range positions {
		if position != None && position < last {
			return false
		}
		last = max(last, position)
	}
	return true
}

// Interleave returns the items of two lists, each once. Those that both have come in the order of lead. Any other
// stays behind the shared item that it follows, or at the end if no shared one follows it. Where both lists have
// items in one place, compare says whose come first, so the result does not depend on which list leads.
// No item may be the zero value.
func Interleave[T comparable](lead, other []T, compare func(a, b T) int) (all []T) {
	count := map[T]int{}
	for _, item := range slices.Concat(lead, other) {
		count[item]++
	}
	// split returns the shared items, the runs of other items behind each of them or at the start, and the last run.
	split := func(list []T) (shared []T, behind map[T][]T, last []T) {
		var anchor T
		shared, behind = []T{anchor}, map[T][]T{}
		for _, item := range list {
			if count[item] == 1 {
				last = append(last, item)
			} else {
				behind[anchor], shared, anchor, last = last, append(shared, item), item, nil
			}
		}
		return shared, behind, last
	}
	join := func(a, b []T) []T {
		if slices.CompareFunc(a, b, compare) > 0 {
			a, b = b, a
		}
		return slices.Concat(a, b)
	}
	shared, ofLead, lastOfLead := split(lead)
	_, ofOther, lastOfOther := split(other)
	for _, item := range shared {
		all = append(append(all, item), join(ofLead[item], ofOther[item])...)
	}
	return append(all[1:], join(lastOfLead, lastOfOther)...)
}
