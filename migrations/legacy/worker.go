package legacy

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
	"github.com/metad/metad/workerslot"
)

const (
	computeNode = 2
	// noUnit is the unit of an actor that was placed after units were dropped.
	noUnit = math.MaxUint32
)

func lostWorker(id workerslot.WorkerID, parallelism int) *catalog.Worker {
	return &catalog.Worker{ID: id, Name: fmt.Sprintf("worker-%d", id), Parallelism: parallelism, Lost: true}
}

func (im *importer) addWorker(old *format0.Worker) error {
	switch {
	case old.Type == 0:
		return errors.New("it is cut off: the worker has no type")
	case old.Type != computeNode:
		im.omitf("node %d, which is not a compute node", old.Id)
		return nil
	case im.catalog.Worker(workerslot.WorkerID(old.Id)) != nil:
		return errors.Newf("worker %d has another record too", old.Id)
	}
	w := lostWorker(workerslot.WorkerID(old.Id), cmp.Or(len(old.Units), int(old.Parallelism)))
	w.Cordoned = old.Property.GetUnschedulable()
	if a := old.Address; a != nil {
		w.Address = net.JoinHostPort(a.Host, fmt.Sprint(a.Port))
	}
	asRegistered := *w
	asRegistered.Nonce = 1
	if err := cmp.Or(checkID("worker", old.Id), asRegistered.Validate()); err != nil {
		return errors.Wrapf(err, "worker %d", old.Id)
	}
	for _, unit := range old.Units {
		im.units[unit.Id] = w.ID
	}
	im.catalog.PutWorker(w)
	return nil
}

// settleWorkers makes the workers fit the actors, once those are known.
func (im *importer) settleWorkers() {
	expired := workerslot.Counts{}
	for _, s := range im.stages {
		for id, actors := range s.Layout.Counts() {
			if im.catalog.Worker(id) == nil {
				expired[id] = max(expired[id], actors)
			}
		}
	}
	for _, id := range expired.Workers() {
		im.catalog.PutWorker(lostWorker(id, expired[id]))
		im.notef("worker-%d has actors but no record: it gets one, with parallelism %d", id, expired[id])
	}
	for _, old := range im.workers {
		id, purpose := workerslot.WorkerID(old.value.Id), old.value.Property
		if old.value.Type == computeNode && purpose.GetServing() && !purpose.GetStreaming() && im.catalog.Load(id).Actors == 0 {
			im.catalog.DeleteWorker(id)
			im.omitf("node %d, which only serves queries", id)
		}
	}
}

// straightenPlan makes each move of the migration plan lead straight to its end. A move's target may
// have been lost in its turn, and an actor must end beside its partners whichever moves it has made.
func (im *importer) straightenPlan() error {
	moves := im.plan.Moves
	delete(moves, noUnit)
	for _, from := range slices.Sorted(maps.Keys(moves)) {
		at := from
		for steps := 0; moves[at].Id != at && moves[moves[at].Id] != nil; steps++ {
			if at = moves[at].Id; steps == len(moves) {
				return errors.Newf("it moves unit %d in a circle", from)
			}
		}
		moves[from] = moves[at]
		if err := checkID("worker", moves[from].Worker); err != nil {
			return errors.Wrapf(err, "unit %d", from)
		}
	}
	return nil
}

// workerOf returns the worker of a unit's actors, once the migration plan is finished.
func (im *importer) workerOf(unit *format0.Unit) workerslot.WorkerID {
	if to, moves := im.plan.Moves[unit.Id]; moves {
		unit = to
	}
	return workerslot.WorkerID(unit.Worker)
}
