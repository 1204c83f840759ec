package main

import (
	"fmt"
	"math"
	"strconv"
)

const tableHead = "| row | what | ours | baseline | ratio | target | met |\n|---|---|--:|--:|--:|---|---|\n"

// A figure is one line of the table.
type figure struct {
	what string
	unit unit
	// The baseline is 0 if there is none.
	ours, baseline float64
	// The target is zero if the figure only informs.
	target target
}

type unit int

const (
	seconds unit = iota
	bytes
	count
)

type target struct {
	text string
	met  func(ours, baseline float64) bool
}

var equal = target{"equal", func(ours, baseline float64) bool { return ours == baseline }}

func within(ratio float64) target {
	return target{fmt.Sprintf("%gx or less", ratio), func(ours, baseline float64) bool { return ours <= ratio*baseline }}
}

func faster(ratio float64) target {
	return target{fmt.Sprintf("1/%g or less", ratio), within(1 / ratio).met}
}

func atLeast(ratio float64) target {
	return target{fmt.Sprintf("%gx or more", ratio), func(ours, baseline float64) bool { return ours >= ratio*baseline }}
}

func atMost(limit float64) target {
	return target{fmt.Sprintf("%g or less", limit), func(ours, _ float64) bool { return ours <= limit }}
}

func (f figure) met() bool { return f.target.met(f.ours, f.baseline) }

func (f figure) cells() []string {
	var baseline, ratio, met string
	if f.baseline != 0 {
		baseline, ratio = f.unit.format(f.baseline), fmt.Sprintf("%.2fx", f.ours/f.baseline)
		if f.ours < f.baseline/5 {
			ratio = fmt.Sprintf("1/%.1f", f.baseline/f.ours)
		}
	}
	if f.target.met != nil {
		if met = "**no**"; f.met() {
			met = "yes"
		}
	}
	return []string{f.what, f.unit.format(f.ours), baseline, ratio, f.target.text, met}
}

func (u unit) format(value float64) string {
	var names []string
	switch u {
	case seconds:
		value, names = value*1e6, []string{"µs", "ms", "s"}
	case bytes:
		names = []string{"B", "kB", "MB", "GB"}
	case count:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	for math.Round(value) >= 1000 && len(names) > 1 {
		value, names = value/1000, names[1:]
	}
	return fmt.Sprintf("%.3g %s", value, names[0])
}
