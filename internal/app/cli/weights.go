package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/table"
	"github.com/kindred/kindred/internal/words"
)

// readWeights reads a matrix over some columns from a flag: a list of numbers, or else a file of them.
func readWeights(flag, text string, columns []string) (*mat.Dense, error) {
	if text == "" || len(columns) == 0 {
		return nil, nil
	}
	values, listErr := parseNumbers(strings.Split(text, ","))
	if listErr != nil {
		file, err := os.Open(text)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, wrongCall("%s: %v, and there is no file %s", flag, listErr, text)
		}
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if values, err = table.Numbers(file); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", flag, text, err)
		}
	}
	switch n := len(columns); {
	case len(values) == 1:
		return linalg.Diagonal(slices.Repeat(values, n)).Dense(), nil
	case len(values) == n:
		return linalg.Diagonal(values).Dense(), nil
	case len(values) == n*n && listErr != nil:
		return linalg.Shaped(n, n, values).Dense(), nil
	}
	return nil, wrongCall("%s has %s; give one, or one for each of %s, or a file with a square matrix",
		flag, words.Count(len(values), "number"), words.List(columns, 12))
}

func parseNumbers(cells []string) (values []float64, err error) {
	values = make([]float64, len(cells))
	for i, cell := range cells {
		if values[i], err = parseNumber(cell); err != nil {
			return nil, err
		}
	}
	return values, nil
}
