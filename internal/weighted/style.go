package weighted

import "math"

// A style is one way to make the choices that a search cannot be sure of.
type style struct {
	// margin is the share of its capacity that a worker holds in reserve.
	margin float64
	// tight sends an item to the worker that just has room for it, and not to the emptiest.
	tight bool
}

var styles = []style{
	{Tolerance / 8, false}, {Tolerance / 8, true}, {0, false}, {0, true}, {Tolerance / 4, false}, {Tolerance / 4, true},
	{Tolerance / 2, false}, {Tolerance / 2, true}, {Tolerance * 3 / 4, false}, {Tolerance * 3 / 4, true},
}

// fewItems is the size up to which every style is tried. With more, items are fine enough that the
// styles differ little, and the first that succeeds will do.
const fewItems = 1024

// cheapest returns the owners that meet the limit at the lowest price, or nil if no style finds any.
func cheapest(p Problem, items []item, limit float64) (best []int) {
	lowest := math.Inf(1)
	for _, style := range styles {
		owners := newSearch(p, items, limit, style).run()
		if owners == nil {
			continue
		}
		price := 0.0
		for _, it := range items {
			if p.Workers[owners[it.id]] != p.Workers[it.home] {
				price += it.price
			}
		}
		if price < lowest {
			best, lowest = owners, price
		}
		if price == 0 || len(items) > fewItems {
			break
		}
	}
	return best
}
