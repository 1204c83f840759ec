// Bench measures metad against its targets, and prints a table:
//
//	go run ./test/bench
//	go run ./test/bench -size tiny -rows reschedule,deploy
//
// Each figure is a median, beside a baseline from the same run. The daemon, etcd, the reference
// engine's nodes and the baselines' servers are children: this program again, in another role. So
// the daemon's heap and CPU profile are its own, and a baseline crosses the same process borders
// as what it is held against. The light workers live in the parent, each with the real compute
// library on a connection of its own.
//
// The test runs every row at the tiny size, and asserts counts and bytes, never times.
// docs/performance.md has the method of each row, and the current figures.
package main
