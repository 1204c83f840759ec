package state

import "context"

// task is work in the background. A nil task is done, and has succeeded.
type task struct {
	done chan struct{}
	err  error
}

// start runs work in the background, with a context that also ends when the store closes.
func (s *Store) start(ctx context.Context, work func(context.Context) error) *task {
	t := &task{done: make(chan struct{})}
	s.starting.Lock()
	defer s.starting.Unlock()
	if t.err = s.closed.Err(); t.err != nil {
		close(t.done)
		return t
	}
	s.tasks.Go(func() {
		defer close(t.done)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.closed, cancel)()
		t.err = work(ctx)
	})
	return t
}

func (t *task) wait(ctx context.Context) error {
	if t == nil {
		return nil
	}
	select {
	case <-t.done:
		return t.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *task) running() bool {
	if t == nil {
		return false
	}
	select {
	case <-t.done:
		return false
	default:
		return true
	}
}
