// Package builtin has the engine's own operators, other than its sources. They are written as a user's are.
package builtin

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"time"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/define"
	"github.com/metad/metad/compute/engine/internal/fields"
)

// Operators returns them by name. Sinks write under files, and show each record to tap, unless that is nil.
func Operators(files *os.Root, tap func(record []byte)) map[string]define.Operator {
	return map[string]define.Operator{
		"pass":  define.Stateless(pass),
		"words": define.Stateless(words),
		"count": configured(func(*fields.Config) define.Operator { return count() }),
		"delay": configured(func(c *fields.Config) define.Operator { return delay(c.Duration("each")) }),
		"sink": configured(func(c *fields.Config) define.Operator {
			dir := c.Folder(files)
			return define.TwoPhase(func(_ context.Context, host *compute.Host, fragment compute.FragmentID) (define.Sink, error) {
				return newSink(files, dir, host.Cluster, fragment, tap), nil
			})
		}),
	}
}

// configured reads a config as the sources do, which take a scalar with or without quotes.
func configured(configure func(*fields.Config) define.Operator) define.Operator {
	return define.Configured(func(raw json.RawMessage) (define.Operator, error) {
		config, err := fields.Parse(raw)
		if err != nil {
			return define.Operator{}, err
		}
		op := configure(config)
		return op, config.Check()
	})
}

func pass(_ context.Context, in define.Record, emit define.Emit) error {
	emit(in.Key, in.Value)
	return nil
}

// words emits each run of bytes between ASCII white space, as its own key.
func words(_ context.Context, in define.Record, emit define.Emit) error {
	text, start := in.Value, 0
	for i, c := range text {
		if c > ' ' || c != ' ' && (c < '\t' || c > '\r') {
			continue
		}
		if i > start {
			emit(text[start:i], text[start:i])
		}
		start = i + 1
	}
	if start < len(text) {
		emit(text[start:], text[start:])
	}
	return nil
}

// count emits each key with how often it has come. The whole line is its key, as on nodes of the first release.
func count() define.Operator {
	var line []byte
	return define.Keyed(func(_ context.Context, in define.Record, n *uint64, emit define.Emit) error {
		*n++
		line = strconv.AppendUint(append(append(line[:0], in.Key...), '\t'), *n, 10)
		emit(line, line)
		return nil
	})
}

// maxOverslept is how much of a sleep that lasted too long is taken off the next ones.
const maxOverslept = 50 * time.Millisecond

// delay forwards each record after a wait, as a remote call would.
func delay(each time.Duration) define.Operator {
	// owed is negative after a timer was late, as all are by up to a millisecond. It keeps the mean exact.
	var owed time.Duration
	return define.Stateless(func(ctx context.Context, in define.Record, emit define.Emit) error {
		if owed += each; owed > 0 {
			began := time.Now()
			select {
			case <-time.After(owed):
			case <-ctx.Done():
				return ctx.Err()
			}
			owed = max(owed-time.Since(began), -maxOverslept)
		}
		emit(in.Key, in.Value)
		return nil
	})
}
