package engine

import (
	"context"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/define"
)

// Operator is what a fragment does with its records. Stateless, Keyed, TwoPhase and Configured make
// one, and Config.Operators gives it the name that jobs use.
//
// An operator's functions are called for many actors at once, and for each actor one at a time. An error
// or a panic in one restarts its job, and no other, from the last checkpoint, so a record that can never
// be processed should be passed over. A record may be processed again after a restart; state and sinks
// still count it once.
type Operator = define.Operator

// Record is an operator's input. Its bytes must not be changed, or kept once the call has returned.
//
//	// Key decides the vnode, on a hash edge and in keyed state. A record that was
//	// read without a key has its value as its key.
//	Key, Value []byte
//
//	// From names the fragment that sent it, as JOB/FRAGMENT if that is another job's.
//	// It is empty if that job's record came from a node of the first release.
//	From string
type Record = define.Record

// Emit copies a record to all the fragment's output edges. Call it any number of times, with any key,
// until the function that was given it returns, and from that goroutine only.
type Emit = func(key, value []byte)

// Stateless returns an operator that calls process for each record. The ctx ends with the job's run.
func Stateless(process func(ctx context.Context, in Record, emit Emit) error) Operator {
	return define.Stateless(process)
}

// Keyed returns an operator that calls process for each record, with the state of the record's key.
// It needs hashed input, or one actor. A new key's state is S's zero value; process changes it in
// place, and deletes it by setting it to the zero value.
//
// Numbers, strings and byte slices are saved as they are, and any other type by package encoding/json.
// So a struct may gain and lose fields, all of which must be exported, and its strings must be UTF-8.
// S must not otherwise change while a job has state.
func Keyed[S any](process func(ctx context.Context, in Record, state *S, emit Emit) error) Operator {
	return define.Keyed(process)
}

// Configured returns an operator that takes a config, which the others refuse. The fragment's JSON
// object is decoded into a C, and an unknown field is an error.
//
// Each actor that processes records has a call of configure to itself, so the operator that it returns may keep
// buffers without a lock. It is also called just to check a config, so it acquires nothing.
func Configured[C any](configure func(config C) (Operator, error)) Operator {
	return define.Configured(configure)
}

// TwoPhase returns an operator that writes its input to a Sink, and emits nothing. It calls open once
// for each run of a job on each worker that has actors of the fragment. The ctx ends with the run.
func TwoPhase(open func(ctx context.Context, host *compute.Host, fragment compute.FragmentID) (Sink, error)) Operator {
	return define.TwoPhase(open)
}

// Sink writes each record once, by two-phase commit: an epoch's records are prepared at its barrier,
// and published when it has committed. Begin is called concurrently, and beside Commit.
//
//	// Begin precedes an actor's first record after the barrier of an epoch.
//	Begin(ctx context.Context, actor workerslot.ActorID, after compute.Epoch) (Transaction, error)
//
//	// Commit publishes the transactions that gave these receipts, all of the commit's
//	// epoch. It is called for every epoch, and returns before the next is prepared.
//	Commit(ctx context.Context, commit compute.Commit, receipts [][]byte) error
//
//	// Close follows the end of the run.
//	Close()
//
// The engine saves the receipts with the checkpoint, and hands each to one worker's Commit: its own
// worker's, unless that has left or the job has restarted. So a receipt must be all that another worker
// needs. It may name what was prepared, or hold the records themselves, in which case Host.Hungry
// keeps it small. After a failure a receipt may come again, even while a worker that is taken for dead
// is still publishing it, so Commit must be idempotent.
type Sink = define.Sink

// Transaction is what one actor writes in one epoch. It ends with one call of Prepare or of Abort.
//
//	Write(ctx context.Context, record Record) error
//
//	// Prepare makes the records durable, or puts them in the receipt, without publishing
//	// them. The actor's next transaction may have begun. The epoch may never commit.
//	// An empty receipt is not saved.
//	Prepare(ctx context.Context, epoch compute.Epoch) (receipt []byte, err error)
//
//	// Abort discards the records, at the end of a run.
//	Abort()
type Transaction = define.Transaction
