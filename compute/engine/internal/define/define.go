// Package define is the API in which operators are written. Package engine exports and documents it.
// It is a package of its own so that the engine's operators can be written in it too.
package define

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/fields"
	"github.com/metad/metad/workerslot"
)

// Record is engine.Record.
type Record struct {
	Key, Value []byte
	From       string
}

// Emit is engine.Emit.
type Emit = func(key, value []byte)

// Sink is engine.Sink.
type Sink interface {
	Begin(ctx context.Context, actor workerslot.ActorID, after compute.Epoch) (Transaction, error)
	Commit(ctx context.Context, commit compute.Commit, receipts [][]byte) error
	Close()
}

// Transaction is engine.Transaction.
type Transaction interface {
	Write(ctx context.Context, record Record) error
	Prepare(ctx context.Context, epoch compute.Epoch) (receipt []byte, err error)
	Abort()
}

// Operator is engine.Operator.
type Operator struct {
	build func(config []byte) (Logic, error)
}

// Logic is an operator with its config applied, for one actor. It has either Process or OpenSink.
type Logic struct {
	Process func(ctx context.Context, in Record, emit Emit) error
	// State, if not nil, is the variable in which Process expects the state of the record's key.
	State    *Variable
	OpenSink func(ctx context.Context, host *compute.Host, fragment compute.FragmentID) (Sink, error)
}

// Build applies a config, which is a JSON object.
func Build(op Operator, config []byte) (logic Logic, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = errors.Newf("panic: %v", p)
		}
	}()
	if op.build == nil {
		return Logic{}, errors.New("it is the zero Operator")
	}
	return op.build(config)
}

// Stateless is engine.Stateless.
func Stateless(process func(context.Context, Record, Emit) error) Operator {
	return withoutConfig(func() (Logic, error) { return Logic{Process: process}, nil })
}

// Keyed is engine.Keyed.
func Keyed[S any](process func(context.Context, Record, *S, Emit) error) Operator {
	return withoutConfig(func() (Logic, error) {
		state := new(S)
		variable, err := newVariable(state)
		return Logic{State: variable, Process: func(ctx context.Context, in Record, emit Emit) error { return process(ctx, in, state, emit) }}, err
	})
}

// TwoPhase is engine.TwoPhase.
func TwoPhase(open func(context.Context, *compute.Host, compute.FragmentID) (Sink, error)) Operator {
	return withoutConfig(func() (Logic, error) { return Logic{OpenSink: open}, nil })
}

// Configured is engine.Configured.
func Configured[C any](configure func(config C) (Operator, error)) Operator {
	return Operator{build: func(data []byte) (Logic, error) {
		var config C
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&config); err != nil {
			return Logic{}, configError(err)
		}
		op, err := configure(config)
		if err != nil {
			return Logic{}, err
		}
		return Build(op, []byte("{}"))
	}}
}

// configError speaks of the config and not of Go. It quotes no value, which may be a secret.
func configError(err error) error {
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) && mismatch.Field != "" {
		return errors.Newf("config field %s must be of type %s", mismatch.Field, mismatch.Type)
	}
	if name, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return errors.Newf("unknown config field %s", name)
	}
	return errors.Wrap(err, "config")
}

func withoutConfig(build func() (Logic, error)) Operator {
	return Operator{build: func(data []byte) (Logic, error) {
		config, err := fields.Parse(data)
		if err == nil {
			err = config.Check()
		}
		if err != nil {
			return Logic{}, err
		}
		return build()
	}}
}
