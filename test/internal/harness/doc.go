// Package harness runs metad, and etcd, as real processes on loopback. It needs only Go.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	cluster := harness.NewCluster(t, 1, "--worker-timeout=2s")
//	w1 := cluster.Compute("w1", "--parallelism=2")
//	w1.Freeze()
//
// The binary is built once for a package's tests, with the race detector if they have it. A member
// of etcd is the test binary, started again. [Released] is the last release's binary, which the
// functions whose names end in Of can run beside this tree's.
//
// A process ends with its test and, on Linux, with a test binary that dies. A test fails if one of
// its processes has raced or panicked, or has exited without the test waiting for that. A failed
// test prints the end of each log. All methods are for the test's own goroutine.
package harness
