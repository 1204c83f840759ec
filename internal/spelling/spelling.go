// Package spelling finds the word that a person meant: a command, a flag, a field, a keyword or a fragment.
package spelling

import (
	"fmt"
	"math"
	"strings"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Fold drops what people vary in a word: case and separators.
func Fold(word string) string { return strings.ToLower(separators.Replace(word)) }

// Nearest returns the known word most like a wrong one, unless none is much like it. Cutting a word short is one edit.
func Nearest(wrong string, known []string) (nearest string, found bool) {
	wrong = Fold(fmt.Sprintf("%.60s", wrong))
	least := math.MaxInt
	for _, word := range known {
		folded := Fold(word)
		var edits int
		switch {
		case len(wrong) >= 2 && strings.HasPrefix(folded, wrong):
			edits = min(len(folded)-len(wrong), 1)
		case len(folded) > 2*len(wrong):
			continue // It cannot be near enough, and a long word takes long to compare.
		default:
			edits = distance(wrong, folded)
		}
		if edits < least && 2*edits <= max(len(wrong), len(folded)) {
			nearest, least = word, edits
		}
	}
	return nearest, nearest != ""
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
