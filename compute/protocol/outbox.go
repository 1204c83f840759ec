package protocol

import (
	"cmp"
	"slices"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

const maxErrorText = 2048

// output is what the Machine has produced, and its caller has yet to collect.
type output struct {
	orders []Order
	outbox outbox
}

// outbox gathers the next Report.
type outbox struct {
	acks, confirmations []answer
	failures            []*metadv1.Failure
	prepared            []*metadv1.Prepared
	listings            []*metadv1.SplitListing
	verdicts            []*metadv1.Verdict
	holdups             []*metadv1.Holdup
	hungry, forgotten   []uint32
	sizes               []*metadv1.StateSize
	warmProgress        []*metadv1.WarmProgress
	leaving, heartbeat  bool
	leavingSoon         bool
}

// answer is one job's part in an Ack or a Confirmation.
type answer struct {
	epoch Epoch
	job   JobID
	// finished, if not nil, has the splits that the job finished in the epoch.
	finished   *[]*metadv1.SplitIds
	savedBytes *uint64
}

func (o *outbox) ack(j *job) {
	a := answer{epoch: j.epoch, job: j.run.Job, savedBytes: j.savedBytes}
	if j.splits != nil {
		a.finished = new(j.splits.finished)
	}
	o.acks = append(o.acks, a)
}

func (o *outbox) confirm(job JobID, epoch Epoch) {
	o.confirmations = append(o.confirmations, answer{epoch: epoch, job: job})
}

func (o *outbox) answerPrepare(job JobID, change changeID, err error) {
	prepared := &metadv1.Prepared{ChangeId: uint64(change), JobId: uint32(job)}
	if err != nil {
		prepared.Error, prepared.Blame = errorText(err), blameOf(err)
	}
	o.prepared = append(o.prepared, prepared)
}

func (o *outbox) answerListing(listing *metadv1.SplitListing) {
	if !slices.Contains(o.listings, listing) {
		o.listings = append(o.listings, listing)
	}
}

func (o *outbox) empty() bool {
	return !o.leaving && !o.heartbeat && len(o.acks)+len(o.confirmations)+len(o.failures)+len(o.prepared)+
		len(o.listings)+len(o.verdicts)+len(o.holdups)+len(o.hungry)+len(o.forgotten)+len(o.sizes)+len(o.warmProgress) == 0
}

// take empties the outbox into a Report, or returns nil if there is nothing in it.
func (o *outbox) take() *metadv1.Report {
	if o.empty() {
		return nil
	}
	report := &metadv1.Report{
		Failures: o.failures, Prepared: o.prepared, Listings: o.listings, Holdups: o.holdups,
		HungryJobIds: o.hungry, ForgottenFragmentIds: o.forgotten, Leaving: o.leaving, Verdicts: o.verdicts,
		StateSizes: o.sizes, WarmProgress: o.warmProgress, LeavingSoon: o.leavingSoon,
	}
	for _, ack := range byEpoch(o.confirmations) {
		report.Confirmations = append(report.Confirmations, &metadv1.Confirmation{Epoch: ack.GetEpoch(), JobIds: ack.GetJobIds()})
	}
	report.Acks = byEpoch(o.acks)
	*o = outbox{acks: o.acks[:0]}
	return report
}

// byEpoch joins the answers of each epoch, and names each job once.
func byEpoch(answers []answer) []*metadv1.Ack {
	slices.SortFunc(answers, func(a, b answer) int {
		if a.epoch != b.epoch {
			return cmp.Compare(a.epoch, b.epoch)
		}
		return cmp.Compare(a.job, b.job)
	})
	ids := make([]uint32, len(answers))
	anySaved := slices.ContainsFunc(answers, func(a answer) bool { return a.savedBytes != nil })
	var acks []*metadv1.Ack
	for i, a := range answers {
		if i == 0 || a.epoch != answers[i-1].epoch {
			acks = append(acks, &metadv1.Ack{Epoch: uint64(a.epoch), JobIds: ids[i:i]})
		} else if a.job == answers[i-1].job {
			continue
		}
		ack := acks[len(acks)-1]
		ack.JobIds = append(ack.JobIds, uint32(a.job))
		if a.savedBytes != nil {
			ack.SavedBytes = append(ack.SavedBytes, int64(*a.savedBytes))
		} else if anySaved {
			ack.SavedBytes = append(ack.SavedBytes, -1)
		}
		if a.finished != nil {
			ack.FinishedSplits = append(ack.FinishedSplits, *a.finished...)
		}
	}
	return acks
}

// errorText returns an error's text as the protocol needs it: short, in UTF-8, and never empty,
// which would mean success.
func errorText(err error) string {
	text := ""
	if err != nil {
		text = err.Error()
	}
	if len(text) > maxErrorText {
		text = text[:maxErrorText] + "..."
	}
	return cmp.Or(strings.ToValidUTF8(text, "\uFFFD"), "unknown error")
}
