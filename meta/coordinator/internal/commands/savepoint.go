package commands

import (
	"cmp"
	"fmt"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/requests"
)

func (c *Commands) createSavepoint(t *requests.Task, r *metadv1.CreateSavepointRequest) error {
	j, err := c.findJob(t, r.GetJob())
	if err != nil {
		return err
	}
	// This one is thrown away. It is made so that a refusal comes without a wait, and costs no barrier.
	if _, err := c.head().NewSavepoint(r.GetName(), j.ID, c.Clock.Now()); err != nil {
		return err
	}
	if !t.Claim(j.ID) {
		return requests.ErrNotYet
	}
	f, s := c.dataflowOf(j), &save{Task: t, commands: c, name: r.GetName(), job: j.ID}
	switch {
	case f.RestartsSoon():
		return t.AwaitRestart(f)
	case f.State() == flow.Up:
		f.Save(s)
		return nil
	case f.Stuck():
		t.Warn(fmt.Sprintf("job %s is recovering, so the savepoint is of its last checkpoint: %s", j.Name, f.Trouble()))
	}
	s.Record()
	s.End(nil)
	return nil
}

// save stores a savepoint of a dataflow as it is in the head.
type save struct {
	*requests.Task
	commands *Commands
	name     string
	job      catalog.JobID
	// refusal is set if another savepoint took the name, or the room, while the barrier passed.
	refusal error
}

func (s *save) Record() {
	c := s.commands
	savepoint, err := c.head().NewSavepoint(s.name, s.job, c.Clock.Now())
	if s.refusal = err; err != nil {
		return
	}
	savepoint.StateBytes = c.Sizes.StateBytes(savepoint.Jobs)
	c.head().PutSavepoint(savepoint)
	for _, j := range savepoint.Jobs {
		s.ActsOn(j)
		s.Logf("savepoint_created", j.Name, "%s, at epoch %d", s.name, j.Committed)
	}
	s.Task.Record()
}

func (s *save) End(err error) { s.Task.End(cmp.Or(err, s.refusal)) }

func (c *Commands) deleteSavepoint(t *requests.Task, r *metadv1.DeleteSavepointRequest) error {
	s, err := c.head().FindSavepoint(r.GetName())
	if err != nil {
		return err
	}
	if c.loans.has(s) {
		return requests.ErrNotYet
	}
	c.head().DeleteSavepoint(s.Name)
	for _, j := range s.Jobs {
		t.ActsOn(j)
		t.Logf("savepoint_deleted", j.Name, "%s, of epoch %d", s.Name, j.Committed)
	}
	t.Record()
	t.End(nil)
	return nil
}

// loans are the savepoints that rollbacks and clones are using. Such a job pins the state only once it
// is stored, so the savepoint must not be deleted before then.
type loans []loan

type loan struct {
	task      *requests.Task
	savepoint *catalog.Savepoint
}

func (l *loans) has(s *catalog.Savepoint) bool {
	return slices.ContainsFunc(*l, func(l loan) bool { return l.savepoint == s && !l.task.Over() })
}

// borrow returns a savepoint, which stays until the task is over.
func (c *Commands) borrow(t *requests.Task, name string) (*catalog.Savepoint, error) {
	s, err := c.head().FindSavepoint(name)
	if err == nil {
		c.loans = append(slices.DeleteFunc(c.loans, func(l loan) bool { return l.task == t || l.task.Over() }), loan{t, s})
	}
	return s, err
}
