package diagnose

import (
	"fmt"
	"strings"

	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/internal/words"
)

// Wild is for cells that were left out, since the plant went on as if they had been ordinary.
// Package screen finds them.
const Wild Code = "wild"

func wild(e *Evidence) string {
	places, count := cellsOf(e.Screened, func(run screen.Run) screen.Cells { return run.Wild })
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("left out %s which the neighbouring rows contradict (%s); if a value stands for none, "+
		"name it with [Files.Missing]",
		words.Count(count, "wild cell"), places)
}

// cellsOf counts some cells of a plant's runs, and says where the first few are.
func cellsOf(runs []screen.Run, pick func(screen.Run) screen.Cells) (places string, count int) {
	const named = 3
	var all []string
	for _, run := range runs {
		cells := pick(run)
		count += cells.Count
		for _, cell := range cells.First {
			all = append(all, strings.TrimPrefix(run.Name+": ", ": ")+cell.String())
		}
	}
	if count > named {
		all = append(all[:min(named, len(all))], "…")
	}
	return strings.Join(all, "; "), count
}
