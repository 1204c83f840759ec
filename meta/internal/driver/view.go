package driver

import (
	"context"

	"github.com/metad/metad/meta/coordinator"
)

// An edition is a view, and the signal that there is a newer one.
type edition struct {
	view     *coordinator.View
	outdated chan struct{}
}

func (t *Term) publish(view *coordinator.View) {
	if old := t.latest.Swap(&edition{view: view, outdated: make(chan struct{})}); old != nil {
		close(old.outdated)
	}
}

// View returns the latest view.
func (t *Term) View() *coordinator.View { return t.latest.Load().view }

// Watch calls see with the latest view, now and whenever there is a newer one, until see fails, or
// ctx or the term ends. Nothing is queued for a slow watcher: it skips to the latest.
func (t *Term) Watch(ctx context.Context, see func(*coordinator.View) error) error {
	for {
		latest := t.latest.Load()
		if err := see(latest.view); err != nil {
			return err
		}
		select {
		case <-latest.outdated:
		case <-ctx.Done():
			return ctx.Err()
		case <-t.ctx.Done():
			return t.over()
		}
	}
}
