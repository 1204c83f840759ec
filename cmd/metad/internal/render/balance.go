package render

import (
	"fmt"
	"regexp"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Balances writes what a change does to each group's load, and in a dry run the commands that make it.
func (p *Printer) Balances(o *metadv1.Outcome) {
	for _, b := range o.Balances {
		moved := counted(b.Splits, "split")
		if b.Splits == 0 {
			moved = fmt.Sprintf("%s between workers and %d within them", counted(b.VnodesAcrossWorkers, "vnode"), b.VnodesWithinWorkers)
		}
		if b.SkewBefore == 0 {
			p.Linef("%s: moves %s", b.Name, moved)
		} else {
			p.Linef("%s: skew %.2f -> %.2f (at best %.2f), by moving %s", b.Name, b.SkewBefore, b.SkewAfter, b.SkewBound, moved)
		}
	}
	if len(o.Transfers) > 0 {
		p.Linef("The same moves, one by one:")
	}
	for _, t := range o.Transfers {
		p.Linef("  %s", moveCommand(t))
	}
}

func moveCommand(t *metadv1.Transfer) string {
	words := []string{"metad move", t.Fragment}
	var runs []string
	for _, r := range t.Vnodes {
		if runs = append(runs, fmt.Sprint(r.First)); r.Last > r.First {
			runs[len(runs)-1] += fmt.Sprint("-", r.Last)
		}
	}
	if len(runs) > 0 {
		words = append(words, strings.Join(runs, ","))
	}
	for _, id := range t.Splits {
		words = append(words, "--split", shellWord(id))
	}
	return fmt.Sprintf("%s --to %s --actor %d", strings.Join(words, " "), t.Worker, t.ActorId)
}

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

// shellWord quotes a split's id, which an engine chose, so that a shell takes it as one word of text.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
