package splits

import (
	"fmt"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/limits"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/scale"
)

// maxSplits bounds a source's unfinished splits, since endless ones are outside the window.
const maxSplits = 1_000_000

// checkListing returns what is wrong with a worker's listing, if anything.
func checkListing(l *metadv1.SplitListing, source *catalog.Source, limit int) string {
	switch {
	case l.GetError() != "":
		return quote.Clip(l.GetError())
	case len(l.GetSplits()) > limit:
		return fmt.Sprintf("the worker listed %d splits when asked for %d", len(l.GetSplits()), limit)
	case len(l.GetCursor()) > limits.MaxCursor:
		return fmt.Sprintf("the cursor is over %d bytes", limits.MaxCursor)
	case len(source.Splits)+len(l.GetSplits()) > maxSplits:
		return fmt.Sprintf("there are over %d unfinished splits", maxSplits)
	}
	for _, s := range l.GetSplits() {
		if s.GetId() == "" || len(s.GetId()) > limits.MaxSplitID || len(s.GetPreferredWorker()) > limits.MaxSplitID || len(s.GetData()) > limits.MaxSplitData {
			return fmt.Sprintf("split %.100q needs an id of 1 to %d bytes, and at most %d of data", s.GetId(), limits.MaxSplitID, limits.MaxSplitData)
		}
	}
	return ""
}

// relistsWithdrawn reports whether a listing brings back a split that its reader has yet to let go.
// Such a listing is asked for again later: to ignore the split would lose it.
func relistsWithdrawn(l *metadv1.SplitListing, source *catalog.Source) bool {
	return slices.ContainsFunc(l.GetSplits(), func(s *metadv1.Split) bool {
		i, found := source.Find(catalog.SplitID(s.GetId()))
		return found && source.Splits[i].Withdrawn
	})
}

// extend returns a fragment's source after a listing, and the splits that it added or withdrew.
func extend(cluster scale.Cluster, id catalog.FragmentID, l *metadv1.SplitListing) (*catalog.Source, []catalog.SplitID) {
	before := cluster.Catalog.Fragment(id).Source
	endless := before.Endless || l.GetEndless()
	var listed []catalog.Split
	var changed []catalog.SplitID
	for _, s := range l.GetSplits() {
		split := catalog.Split{
			ID: catalog.SplitID(s.GetId()), Data: string(s.GetData()), Size: s.GetSize(),
			Preferred: s.GetPreferredWorker(), Endless: s.GetEndless(),
		}
		if _, known := before.Find(split.ID); !known {
			listed, changed, endless = append(listed, split), append(changed, split.ID), endless || split.Endless
		}
	}
	after := *before
	if len(listed) > 0 {
		after = *scale.Assign(cluster, id, listed)
	}
	after.Cursor, after.Ended, after.Endless = string(l.GetCursor()), !l.GetHasMore(), endless
	if len(l.GetWithdrawnIds()) > 0 {
		after.Splits = slices.Clone(after.Splits)
	}
	for _, id := range l.GetWithdrawnIds() {
		if i, found := after.Find(catalog.SplitID(id)); found && !after.Splits[i].Withdrawn {
			after.Splits[i].Withdrawn = true
			changed = append(changed, catalog.SplitID(id))
		}
	}
	slices.Sort(changed)
	return &after, slices.Compact(changed)
}
