// Package sim takes a whole cluster through faults in simulated time, from one seed.
//
// The coordinator, the workers' protocol machines, the planners and the catalog's stored form are
// the production code. The clock, network, store, clients and engine are models. The engine moves
// no records, but it owns vnodes and splits, aligns barriers across workers, and saves, loads and
// publishes by epoch, in storage that nothing fences.
//
// A seed draws a cluster, its weather, and a storm of requests and faults (storm*.go). The audit
// holds the rules of audit.go at every message, save, write and answer (check_*.go). Then the storm
// ends, and the cluster must converge. Some seeds then add a fault that never heals (defect.go), in spite
// of which good jobs must commit. The same seed gives the same run.
//
//	go test ./test/sim                                               # 300 seeds, and the scenarios
//	go test ./test/sim -run TestSeeds -v -timeout 0 -seeds 1-100000  # any range, on all cores
//	go test ./test/sim -run TestSeeds -seeds 42 -trace               # one seed, and all that happens in it
//
// The scenarios (scenario_*_test.go) script exact interleavings in the same world, under the same
// audit. The cheats (cheat.go) break the world's own promises, to show that the audit can fail.
package sim
