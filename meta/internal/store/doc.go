// Package store keeps metad's records in etcd, embedded or external, and elects the one daemon
// that may change them. It knows nothing of what the records mean.
//
// A daemon opens a [Store], campaigns for a [Leadership], loads the records and commits writes.
//
//   - A Commit that returns nil is wholly and durably stored, whatever its size, on an etcd with
//     default limits.
//   - A Commit that fails ends the leadership. The next leader's Load sees that write wholly or
//     not at all, and nothing of it lands after that Load.
//   - Every transaction of a leader is fenced on the election key's create revision, so a deposed
//     leader changes nothing. It also compares and advances a sequence key, so it applies once,
//     however often it is retried and however late it arrives.
//   - A lost quorum and a full quota are ridden out for a bounded time, and named by [ErrNoQuorum]
//     and [ErrNoSpace]. Service resumes by itself once they are over.
//
// Daemons also [Store.Attend], so that a migration can wait for those of an older release, and a
// command that needs the store to itself can [Store.Seize] it or learn that it is in use.
//
// keys.go gives the key layout, and commit.go the steps of a write that is too large for one
// transaction.
package store
