package requests

import "github.com/metad/metad/meta/coordinator/internal/quote"

// Restarting tells the task's callers that its change is stored, and that its jobs went down before
// their workers had confirmed it. That is a failure if the workers could not take it up, and otherwise a warning.
func (t *Task) Restarting(cause string, failed bool) {
	if failed {
		t.Fail("the change is stored, but its workers did not take it up, and the job restarts: " + cause)
		return
	}
	t.Warn(quote.Clip("the change is stored, and the job restarts: " + cause))
	t.queue.receipts.amendAnswer(t)
}

// Fail has a recorded task answered with ErrNotStarted and this text when it ends, and its retries too.
func (t *Task) Fail(failure string) {
	t.failure = quote.Clip(failure)
	t.queue.receipts.amend(t, 0, t.failure)
}

// Failure returns what Fail was given, if it has been called.
func (t *Task) Failure() string { return t.failure }
