package prior

import (
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/parallel"
)

// sumOver adds up the matrices that each of so many plants gives, for about some work each. It splits the sum by that
// work alone, so that the result does not depend on the cores.
func sumOver(plants, work int, terms func(room *linalg.Room, plant int) []linalg.Matrix) []linalg.Matrix {
	const mostParts, leastWork = 16, 200_000
	add := func(sums, terms []linalg.Matrix) []linalg.Matrix {
		for i, term := range terms {
			if i == len(sums) {
				sums = append(sums, term.Clone())
			} else {
				sums[i].Add(1, term)
			}
		}
		return sums
	}
	parts := make([][]linalg.Matrix, min(1+plants*work/leastWork, mostParts, plants))
	parallel.Each(len(parts), func(part int) {
		room := linalg.TakeRoom()
		defer room.Release()
		for plant := part; plant < plants; plant += len(parts) {
			room.Rewind(0)
			parts[part] = add(parts[part], terms(room, plant))
		}
	})
	for _, part := range parts[1:] {
		add(parts[0], part)
	}
	return parts[0]
}
