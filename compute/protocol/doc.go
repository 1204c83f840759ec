// Package protocol is the worker's side of metad's protocol, as a state machine
// with no goroutine, clock or socket. Package compute drives it with gRPC and a
// real engine; a simulator can drive it with models of both.
//
//	from metad    Welcome, Step           to metad       Hello, Report
//	from engine   Done, Fail, Hungry      to the engine  AppendOrders
//	from caller   Tick, Leave
//
// After any input, collect the orders and the Report. Equal inputs give equal outputs,
// and the cost of a Step follows its items, not the number of jobs hosted.
//
// The machine hides broken streams and new leaders from the engine:
//
//   - It gets each order once, however often metad repeats the item.
//   - A run's Prepare, Abort, Barrier, Commit and Assign orders come one at a time,
//     in metad's order: each waits until the one before is Done. So an epoch is
//     published before the next is acknowledged.
//   - Stop, Interrupt, List, Probe, Forget, Warm and EndWarm wait for none of those.
//   - Results of stopped runs and of aborted changes are dropped.
//   - An item that makes no sense fails its own job, and no other.
//
// Each job is in one of a few phases. The table in phase.go has every legal change between them.
package protocol
