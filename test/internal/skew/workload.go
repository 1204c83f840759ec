// Package skew makes skewed loads, and measures how well the balancer and a plain greedy one handle them.
// Its figures are counts and ratios, so they do not depend on the machine.
package skew

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/metad/metad/internal/weighted"
	"github.com/metad/metad/vnode"
)

// actorsPerWorker is the same in every case.
const actorsPerWorker = 4

// A Workload is how often each key comes: shares of 1, the hottest first.
type Workload struct {
	Name   string
	Shares []float64
}

// Zipf returns a workload in which the key of rank r has a share in proportion to r to the power of -exponent.
func Zipf(exponent float64, keys int) Workload {
	shares := make([]float64, keys)
	for i := range shares {
		shares[i] = math.Pow(float64(i+1), -exponent)
	}
	return normalized(fmt.Sprintf("Zipf %.1f", exponent), shares)
}

// Words returns the workload of the words in all the Go files under a folder.
func Words(dir string) (Workload, error) {
	counts, tree := map[string]float64{}, os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") {
			return err
		}
		text, err := fs.ReadFile(tree, path)
		for word := range bytes.FieldsFuncSeq(bytes.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' }) {
			counts[string(word)]++
		}
		return err
	})
	shares := slices.Sorted(maps.Values(counts))
	slices.Reverse(shares)
	return normalized("words", shares), err
}

func normalized(name string, shares []float64) Workload {
	total := 0.0
	for _, share := range shares {
		total += share
	}
	for i := range shares {
		shares[i] /= total
	}
	return Workload{name, shares}
}

// Spread hashes the keys to vnodes at random. It returns each vnode's load, and each key's vnode.
func (w Workload) Spread(vnodes int, random *rand.Rand) (loads []float64, places []vnode.ID) {
	loads, places = make([]float64, vnodes), make([]vnode.ID, len(w.Shares))
	for key, share := range w.Shares {
		places[key] = vnode.ID(random.IntN(vnodes))
		loads[places[key]] += share
	}
	return loads, places
}

// ByCount returns the problem of these loads on actors that have equal runs of vnodes.
func ByCount(loads []float64, actors int) weighted.Problem {
	p := weighted.Problem{Loads: loads, Owners: make([]int, len(loads)), Workers: make([]int, actors)}
	for v := range p.Owners {
		p.Owners[v] = v * actors / len(loads)
	}
	for a := range p.Workers {
		p.Workers[a] = a / actorsPerWorker
	}
	return p
}

// Across returns the share of the vnodes that change worker if they get these owners.
func Across(p weighted.Problem, owners []int) float64 {
	moved := 0
	for v, a := range owners {
		if p.Workers[a] != p.Workers[p.Owners[v]] {
			moved++
		}
	}
	return float64(moved) / float64(len(owners))
}

// Greedy is the baseline. Up to maxMoves times, it moves from the busiest actor to the idlest the vnode
// that lowers the higher of the two the most. It stops once the busiest has no more than enough.
func Greedy(p weighted.Problem, enough float64, maxMoves int) []int {
	owners, totals := slices.Clone(p.Owners), make([]float64, len(p.Workers))
	for v, a := range owners {
		totals[a] += p.Loads[v]
	}
	for range maxMoves {
		high, low := slices.Max(totals), slices.Min(totals)
		from, to := slices.Index(totals, high), slices.Index(totals, low)
		choice, peak := -1, high*(1-1e-9)
		for v, load := range p.Loads {
			if owners[v] == from && max(high-load, low+load) < peak {
				choice, peak = v, max(high-load, low+load)
			}
		}
		if choice < 0 || high <= enough {
			break
		}
		owners[choice], totals[from], totals[to] = to, high-p.Loads[choice], low+p.Loads[choice]
	}
	return owners
}
