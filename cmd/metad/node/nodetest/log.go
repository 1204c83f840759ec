package nodetest

import (
	"log/slog"
	"sync"
	"testing"
)

// maxLog is about how much of the log is kept.
const maxLog = 64 << 10

// testLog keeps warnings for a test that fails. The test's own output may not be written once it has ended,
// and an operator that hangs can outlive it.
type testLog struct {
	mu   sync.Mutex
	text []byte
}

func newLog(tb testing.TB) *slog.Logger {
	l := &testLog{}
	tb.Cleanup(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if tb.Failed() {
			tb.Logf("the cluster's first warnings:\n%s", l.text)
		}
	})
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (l *testLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.text) < maxLog {
		l.text = append(l.text, line...)
	}
	return len(line), nil
}
