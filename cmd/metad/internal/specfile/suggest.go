package specfile

import (
	"fmt"
	"slices"
	"strings"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// fold drops what people vary in a keyword: case and separators.
func fold(word string) string { return strings.ToLower(separators.Replace(word)) }

// suggest returns a hint that names the known word nearest to a wrong one.
func suggest(wrong string, known []string) string {
	choices := "The choices are " + strings.Join(known, ", ") + "."
	wrong = fold(fmt.Sprintf("%.60s", wrong))
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(wrong, fold(a)) - distance(wrong, fold(b)) })
	if 3*distance(wrong, fold(nearest)) > 2*max(len(wrong), len(nearest)) {
		return choices
	}
	return fmt.Sprintf("Did you mean %q? %s", nearest, choices)
}

// distance counts the letters to insert, delete, replace or swap to make a into b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
