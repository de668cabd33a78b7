package match

import (
	"errors"
	"math"
	"slices"
)

// MaxWeight is the greatest weight that Best takes.
const MaxWeight = 4095

// MaxList is the length of two lists that Best can still pair. With MaxWeight it keeps the sums within 63 bits.
const MaxList = 256

// ErrTooMany says that two lists are too long to weigh each item of one against each of the other.
var ErrTooMany = errors.New("more than 256 of them have no key that tells them apart")

// Best pairs the leftovers so that the weights of the pairs have the greatest sum. A weight of 0 forbids a pair.
// Of equally good assignments it takes the one that keeps the order and uses the earliest items.
//
// If an equally good assignment leaves other items out, the pairs concerned are Tied, and Best
// returns that assignment's pairs which differ. Equal items may stand in for each other without a tie.
func (p *Siblings) Best(weight func(i, j int) int) (rivals [][2]int, _ error) {
	before, after := p.Leftovers()
	if len(before)*len(after) > MaxList*MaxList {
		return nil, ErrTooMany
	}
	weights := make([][]int, len(before))
	for row, i := range before {
		for _, j := range after {
			weights[row] = append(weights[row], weight(i, j))
		}
	}
	read := func(lateness int64) (pairs [][2]int) {
		for _, cell := range heaviest(weights, lateness) {
			pairs = append(pairs, [2]int{before[cell[0]], after[cell[1]]})
		}
		return pairs
	}
	earliest, latest := read(-1), read(1)
	rivals = p.without(latest, earliest)
	tiedAfter := map[uint64]bool{}
	for _, pair := range p.without(earliest, latest) {
		tiedAfter[p.After[pair[1]].Digest()] = true
	}
	for _, pair := range earliest {
		confidence := Guessed
		if tiedAfter[p.After[pair[1]].Digest()] {
			confidence = Tied
		}
		p.Link(pair[0], pair[1], confidence)
	}
	return rivals, nil
}

// without returns the pairs for which others has no pair of equal items.
func (p *Siblings) without(pairs, others [][2]int) [][2]int {
	content := func(pair [2]int) [2]uint64 { return [2]uint64{p.Before[pair[0]].Digest(), p.After[pair[1]].Digest()} }
	count := map[[2]uint64]int{}
	for _, pair := range others {
		count[content(pair)]++
	}
	return slices.DeleteFunc(slices.Clone(pairs), func(pair [2]int) bool {
		count[content(pair)]--
		return count[content(pair)] >= 0
	})
}

// heaviest returns the cells of the assignment with the greatest weight. Among equals, a lateness
// of -1 prefers the first rows and columns and one of 1 the last, and then cells that do not cross win.
func heaviest(weights [][]int, lateness int64) (cells [][2]int) {
	if len(weights) == 0 || len(weights[0]) == 0 {
		return nil
	}
	rows, columns, transposed := len(weights), len(weights[0]), false
	if rows > columns {
		rows, columns, transposed = columns, rows, true
	}
	cell := func(row, column int) [2]int {
		if transposed {
			return [2]int{column, row}
		}
		return [2]int{row, column}
	}
	weight := func(row, column int) int64 { at := cell(row, column); return int64(weights[at[0]][at[1]]) }
	rowOf := hungarian(rows, columns, func(row, column int) int64 {
		if weight(row, column) == 0 {
			return 0
		}
		// Each term outweighs the sum of the next over a whole assignment.
		return -(weight(row, column)<<42 + lateness*int64(row+column)<<24 + int64(row*column))
	})
	for column, row := range rowOf {
		if row != None && weight(row, column) > 0 {
			cells = append(cells, cell(row, column))
		}
	}
	return cells
}

// hungarian gives each row a column of its own at the least total cost, and returns each column's row or None.
// It is the Hungarian method with potentials, and needs at least as many columns as rows.
func hungarian(rows, columns int, cost func(row, column int) int64) []int {
	start := columns // Each row's search begins from an extra column that belongs to no item.
	rowPotential, columnPotential := make([]int64, rows), make([]int64, columns+1)
	rowOf, cameFrom := slices.Repeat([]int{None}, columns+1), make([]int, columns+1)
	for row := range rows {
		slack, visited := slices.Repeat([]int64{math.MaxInt64}, columns+1), make([]bool, columns+1)
		rowOf[start] = row
		at := start
		for rowOf[at] != None {
			visited[at] = true
			from, least, next := rowOf[at], int64(math.MaxInt64), None
			for column := range columns {
				if visited[column] {
					continue
				}
				if reduced := cost(from, column) - rowPotential[from] - columnPotential[column]; reduced < slack[column] {
					slack[column], cameFrom[column] = reduced, at
				}
				if slack[column] < least {
					least, next = slack[column], column
				}
			}
			for column, seen := range visited {
				if seen {
					rowPotential[rowOf[column]] += least
					columnPotential[column] -= least
				} else {
					slack[column] -= least
				}
			}
			at = next
		}
		for ; at != start; at = cameFrom[at] {
			rowOf[at] = rowOf[cameFrom[at]]
		}
	}
	return rowOf[:columns]
}
