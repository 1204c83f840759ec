package load

import (
	"math"
	"strconv"
)

// A Figure is a measurement that is not negative, or Unknown. Arithmetic on Unknown gives Unknown, and
// every comparison with it is false. It takes four bytes, because a leader keeps millions.
type Figure float32

// Unknown stands for a figure that nobody has measured lately. Test for it with Figure.Known.
var Unknown = Figure(math.NaN())

// Known reports whether f was measured.
func (f Figure) Known() bool { return !math.IsNaN(float64(f)) }

// Rounded returns f with no more digits than it holds: 0.3, and not 0.30000001192092896.
func (f Figure) Rounded() float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'g', -1, 32), 64) // what Format writes, Parse reads
	return rounded
}

// A Series gathers figures of one kind. The zero value is empty.
type Series struct {
	sum            float64
	highest        Figure
	known, unknown int
}

// Add puts a figure into the series.
func (s *Series) Add(f Figure) {
	if !f.Known() {
		s.unknown++
		return
	}
	s.sum += float64(f)
	s.highest = max(s.highest, f)
	s.known++
}

// Sum returns the sum of all the figures. It is Unknown if one of them is, or if there are none.
func (s Series) Sum() Figure {
	if s.unknown > 0 {
		return Unknown
	}
	return s.SumOfKnown()
}

// SumOfKnown returns the sum of the figures that are known, or Unknown if none is.
func (s Series) SumOfKnown() Figure { return s.ifAnyKnown(s.sum) }

// Mean returns the mean of the figures that are known, or Unknown if none is.
func (s Series) Mean() Figure { return s.ifAnyKnown(s.sum / float64(s.known)) }

// Max returns the highest of the figures that are known, or Unknown if none is.
func (s Series) Max() Figure { return s.ifAnyKnown(float64(s.highest)) }

func (s Series) ifAnyKnown(value float64) Figure {
	if s.known == 0 {
		return Unknown
	}
	return Figure(value)
}
