package planning

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/outcome"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// KeepBalanced moves vnodes and splits among a job's actors, if that surely helps.
type KeepBalanced struct{ Job catalog.JobID }

// Scope implements Intent.
func (i KeepBalanced) Scope(*catalog.Catalog) Scope { return Scope{Jobs: []catalog.JobID{i.Job}} }

// Plan implements Intent.
func (i KeepBalanced) Plan(c scale.Cluster) (*Proposal, error) {
	plan, err := scale.KeepBalanced(c, i.Job)
	if err != nil {
		return nil, err
	}
	return propose(c, plan), nil
}

// Move hands named vnodes and splits to other actors.
type Move struct{ Request *metadv1.MoveRequest }

// Scope implements Intent.
func (i Move) Scope(c *catalog.Catalog) Scope {
	var s Scope
	for _, t := range i.Request.GetTransfers() {
		if f, err := c.FindFragment(t.GetFragment()); err == nil && !slices.Contains(s.Jobs, c.JobOf(f.ID).ID) {
			s.Jobs = append(s.Jobs, c.Dataflow(c.JobOf(f.ID).ID)...)
		}
	}
	return s
}

// Plan implements Intent.
func (i Move) Plan(c scale.Cluster) (*Proposal, error) {
	if len(i.Request.GetTransfers()) == 0 {
		return nil, catalog.Refuse(catalog.ErrInvalid, "give a fragment, its vnodes or splits, and a worker", "the request has no transfers")
	}
	var transfers []scale.Transfer
	var fragments []catalog.FragmentID
	for _, in := range i.Request.GetTransfers() {
		t, err := decodeTransfer(c.Catalog, in)
		if err != nil {
			return nil, err
		}
		transfers, fragments = append(transfers, t), append(fragments, t.Fragment)
	}
	slices.Sort(fragments)
	if err := checkRevision(c.Catalog, i.Request.Revision, slices.Compact(fragments)); err != nil {
		return nil, err
	}
	plan, err := scale.Move(c, transfers)
	if err != nil {
		return nil, err
	}
	p := propose(c, plan)
	if i.Request.GetDryRun() {
		p.Outcome.Transfers = outcome.Transfers(c.Catalog, plan)
	}
	return p, nil
}

func decodeTransfer(c *catalog.Catalog, in *metadv1.Transfer) (scale.Transfer, error) {
	f, err := c.FindFragment(in.GetFragment())
	if err != nil {
		return scale.Transfer{}, err
	}
	w, err := c.FindWorker(in.GetWorker())
	if err != nil {
		return scale.Transfer{}, err
	}
	t := scale.Transfer{Fragment: f.ID, Worker: w.ID, Actor: workerslot.ActorID(in.GetActorId())}
	for _, r := range in.GetVnodes() {
		t.VNodes = append(t.VNodes, vnode.Range{First: vnode.ID(r.GetFirst()), Last: vnode.ID(r.GetLast())})
	}
	for _, id := range in.GetSplits() {
		t.Splits = append(t.Splits, catalog.SplitID(id))
	}
	return t, nil
}
