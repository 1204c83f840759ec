// Package rewind notices that the store has gone back in time, as it does when an etcd snapshot or an
// old copy of the data folder is put in its place.
//
// A worker is told of a term, a revision, a run or a commit only once that is stored. So a worker
// that knows of one which the store lacks has outlived a later version of the store. It could also have
// been to a newer leader, of which this one has not heard; but then this leader's next write is fenced
// off, so the two need not be told apart.
//
// That write skips the counters ahead, as a restore does, and suspends every job. The term ends with it.
// From the next term on, each job's epoch follows the latest commit that its old workers report, since
// the engine has the state of that epoch and may have deleted the stored one's. State is kept by vnode,
// so the stored layouts can load it. The operator decides whether to resume.
package rewind
