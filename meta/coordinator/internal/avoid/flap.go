package avoid

import (
	"fmt"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/workerslot"
)

// Lost counts the loss of a worker, while most of the others were in touch.
func (l *List) Lost(id workerslot.WorkerID) { l.losses[id] = l.losses[id].Add(l.clock.Now()) }

// Arrived is told that a known worker has registered again, and what its record was before. A new process
// starts with a clean record, since that is how most faults are mended, unless starting anew is its fault.
func (l *List) Arrived(was *catalog.Worker) {
	w := l.journal.Head().Worker(was.ID)
	newProcess := w.Nonce != was.Nonce
	if newProcess && was.Avoidance != nil {
		if was.Avoidance.Unsteady && !was.Leaving {
			l.put(w, was.Avoidance)
		} else if was.Avoided() {
			l.journal.Logf("worker_cleared", w.Name, "a new process has joined")
		}
	}
	if losses := l.losses[w.ID]; was.Lost && !was.Leaving && losses.Flapping(newProcess) {
		l.Add(w.ID, recovery.Finding{Reason: fmt.Sprintf("it keeps getting lost: %d times in a row", losses.Count), Unsteady: true})
	}
}
