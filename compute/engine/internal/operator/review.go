package operator

import (
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
)

// UpdatableSource is engine.UpdatableSource, which documents it.
type UpdatableSource interface {
	Source
	CheckUpdate(old Source, was compute.Redefinition) error
}

// renameHint is the way to replace a source: a fragment with a new name has no splits.
const renameHint = "give the new source another name, and pass --allow-state-loss"

// Review is compute.ReviewingEngine's. It makes operators and never runs them, so env needs no state.
func Review(env Env, review compute.Review) ([]compute.StateLoss, error) {
	next := map[compute.FragmentID]Operator{}
	for _, f := range review.After.Fragments {
		if slices.ContainsFunc(review.Redefined, func(was compute.Redefinition) bool { return was.Before.ID == f.ID }) {
			f.FirstEpoch = 0 // A new config is checked as strictly as a new fragment's.
		}
		op, err := New(env, f)
		if err != nil {
			return nil, err
		}
		next[f.ID] = op
	}
	if err := CheckInputs(review.After, next); err != nil {
		return nil, err
	}
	var losses []compute.StateLoss
	for _, was := range review.Redefined {
		before, after := was.Before, review.After.Fragment(was.Before.ID)
		old, err := New(env, before)
		if err := CheckSuccessor(before, after, old, next[before.ID]); err != nil {
			return nil, err
		}
		switch from, to := nameOf(before), nameOf(after); {
		case from != to && err != nil:
			losses = append(losses, compute.StateLoss{
				Fragment: before.ID, Reason: fmt.Sprintf("this worker cannot make operator %s, whose state %s would not keep if it has any", from, to),
			})
		case from != to && HasState(old):
			losses = append(losses, compute.StateLoss{Fragment: before.ID, Reason: fmt.Sprintf("operator %s does not keep the state of %s", to, from)})
		case from == to && err == nil && was.Listed():
			if err := checkUpdate(old, next[before.ID], was); err != nil {
				return nil, errors.Newf("fragment %s: %v; %s", after.Name, err, renameHint)
			}
		}
	}
	return losses, nil
}

// CheckSuccessor refuses to hand one source's splits, or one operator's keyed state, to another operator.
// Old is nil if this worker cannot make it.
func CheckSuccessor(before, after compute.Fragment, old, next Operator) error {
	_, wasKeyed := old.(*keyed)
	_, isKeyed := next.(*keyed)
	switch {
	case nameOf(before) == nameOf(after):
	case isKeyed && (wasKeyed || old == nil && !before.Source):
		return errors.Newf("fragment %s: operator %s cannot take over the state of %s: give the fragment another name, and pass --allow-state-loss",
			after.Name, after.Operator, nameOf(before))
	case before.Source && after.Source:
		return errors.Newf("fragment %s: operator %s cannot read the splits of %s: %s", after.Name, after.Operator, before.Operator, renameHint)
	}
	return nil
}

func checkUpdate(old, next Operator, was compute.Redefinition) error {
	before, wasSource := old.(*Reading)
	after, isSource := next.(*Reading)
	if !wasSource || !isSource {
		return nil
	}
	if source, ok := after.Source.(UpdatableSource); ok {
		return source.CheckUpdate(before.Source, was)
	}
	return nil
}

// CheckUpdate refuses what a listing that has begun would ignore, or follow only in part.
func (f *files) CheckUpdate(old Source, was compute.Redefinition) error {
	switch before := old.(*files); {
	case f.path != before.path:
		return errors.Newf("it has listed the files of %q, so its path cannot become %q", before.path, f.path)
	case f.follow && !before.follow && was.ListingEnded:
		return errors.New("its listing has ended, so follow would find no new file")
	}
	return nil
}

// CheckUpdate refuses a number of splits that the listing has passed, or will not reach.
func (s sequence) CheckUpdate(old Source, was compute.Redefinition) error {
	if before := old.(sequence); s.splits < before.splits || s.splits > before.splits && was.ListingEnded {
		return errors.Newf("it has listed splits out of %d, so their number cannot become %d", before.splits, s.splits)
	}
	return nil
}
