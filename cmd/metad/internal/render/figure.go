package render

import (
	"fmt"

	"google.golang.org/protobuf/types/known/wrapperspb"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// A figure is a measurement, or nil if it is unknown.
type figure = *wrapperspb.DoubleValue

const unknown = "-"

func percent(f figure) string {
	if f == nil {
		return unknown
	}
	return fmt.Sprintf("%.0f%%", 100*f.Value)
}

func share(value float64) string { return fmt.Sprintf("%.1f%%", 100*value) }

func ratio(f figure) string {
	if f == nil {
		return unknown
	}
	return fmt.Sprintf("%.2f", f.Value)
}

// amount gives a count or a rate in a few digits: 0.4, 950, 12.3k or 4.5M.
func amount(f figure) string {
	switch {
	case f == nil:
		return unknown
	case f.Value >= 1e9:
		return fmt.Sprintf("%.1fG", f.Value/1e9)
	case f.Value >= 1e6:
		return fmt.Sprintf("%.1fM", f.Value/1e6)
	case f.Value >= 1e4:
		return fmt.Sprintf("%.1fk", f.Value/1e3)
	case f.Value >= 1:
		return fmt.Sprintf("%.0f", f.Value)
	default:
		return fmt.Sprintf("%.2g", f.Value)
	}
}

func byteCount(f figure) string {
	switch {
	case f == nil:
		return unknown
	case f.Value < 1024:
		return fmt.Sprintf("%.0f B", f.Value)
	default:
		return size(uint64(f.Value))
	}
}

func lag(f figure, unit metadv1.LagUnit) string {
	if f == nil || unit == metadv1.LagUnit_LAG_UNIT_BYTES {
		return byteCount(f)
	}
	return amount(f) + " messages"
}
