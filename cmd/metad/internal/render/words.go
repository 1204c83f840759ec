package render

import (
	"fmt"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// maxListed is how many items of a list a person is shown.
const maxListed = 12

// Names gives workers' names by their ids. A worker that it lacks shows as its id.
type Names map[uint32]string

// NamesOf returns the names of workers.
func NamesOf(workers []*metadv1.Worker) Names {
	names := Names{}
	for _, w := range workers {
		names[w.Id] = w.Name
	}
	return names
}

func (n Names) of(id uint32) string {
	if name, ok := n[id]; ok {
		return name
	}
	return fmt.Sprint(id)
}

// State spells a job's state as the command line does.
func State(s metadv1.JobState) string { return word(s, "JOB_STATE_") }

func word(enum fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(enum.String(), prefix))
}

// counted gives "1 actor" or "2 actors".
func counted[N int | uint32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func listed[T any](items []T) string {
	var words []string
	for _, item := range items[:min(len(items), maxListed)] {
		words = append(words, fmt.Sprint(item))
	}
	if len(items) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(items)-maxListed)
	}
	return strings.Join(words, ", ")
}

func span(first, last uint32) string {
	if first == last {
		return fmt.Sprint(first)
	}
	return fmt.Sprintf("%d-%d", first, last)
}

func size(bytes uint64) string {
	value, unit := float64(bytes)/1024, "KiB"
	for _, larger := range []string{"MiB", "GiB"} {
		if value >= 1024 {
			value, unit = value/1024, larger
		}
	}
	return fmt.Sprintf("%.1f %s", value, unit)
}
