package main

import (
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"
)

const childVariable = "METAD_BENCH_CHILD"

// None is the argument or reply of a call that needs none.
type None struct{}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// serveIfChild takes the parent's calls on standard input, and exits when that closes, as it does
// however the parent ends.
func serveIfChild() {
	if os.Getenv(childVariable) == "" {
		return
	}
	for _, role := range []any{new(Process), new(Etcd), new(Daemon), new(Node), new(Counter), new(Bare)} {
		check(rpc.Register(role))
	}
	rpc.ServeConn(pipes{exitAtEnd{os.Stdin}, os.Stdout})
}

type exitAtEnd struct{ io.Reader }

func (r exitAtEnd) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil {
		os.Exit(0)
	}
	return n, nil
}

// A child is this program in another process.
type child struct {
	b     *bench
	calls *rpc.Client
	stop  func()
}

func (b *bench) spawn() *child {
	cmd := exec.CommandContext(b.ctx, must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"=1"), os.Stderr
	c := &child{b: b, calls: rpc.NewClient(pipes{must(cmd.StdoutPipe()), must(cmd.StdinPipe())})}
	check(cmd.Start())
	c.stop = sync.OnceFunc(func() {
		_ = c.calls.Close()
		_ = cmd.Wait()
	})
	b.atEnd(c.stop)
	return c
}

func call[Reply any](c *child, method string, argument any) (reply Reply) {
	check(errors.Wrap(c.calls.Call(method, argument, &reply), method))
	return reply
}

// liveHeap takes two collections, since what pools hold outlasts the first.
func (c *child) liveHeap() float64 {
	call[float64](c, "Process.Collect", None{})
	return call[float64](c, "Process.Collect", None{})
}

// peakHeap has the child collect garbage without pause during do, and returns the most that was live.
func (c *child) peakHeap(do func()) float64 {
	done, peak := make(chan struct{}), make(chan float64, 1)
	go func() {
		var most, live float64
		defer func() { peak <- most }()
		for c.calls.Call("Process.Collect", None{}, &live) == nil {
			most = max(most, live)
			select {
			case <-done:
				return
			default:
			}
		}
	}()
	do()
	close(done)
	return <-peak
}

// Process is what every child can tell of itself.
type Process struct{ profile *os.File }

// Collect collects garbage, and gives the bytes that were live.
func (*Process) Collect(_ None, live *float64) error {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	*live = float64(sample[0].Value.Uint64())
	return nil
}

// Allocated gives the bytes allocated so far.
func (*Process) Allocated(_ None, total *float64) error {
	*total = allocated()
	return nil
}

func allocated() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.TotalAlloc)
}

// PeakMemory gives the most bytes that the process has had resident. Where the system does not tell
// that as Linux does, it gives what Go's runtime has taken.
func (*Process) PeakMemory(_ None, peak *float64) error {
	status, _ := os.ReadFile("/proc/self/status")
	if _, line, found := strings.Cut(string(status), "VmHWM:"); found {
		_, err := fmt.Sscan(line, peak)
		*peak *= 1024
		return err
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	*peak = float64(stats.Sys)
	return nil
}

// StartProfile begins a CPU profile.
func (p *Process) StartProfile(path string, _ *None) (err error) {
	if p.profile, err = os.Create(path + ".cpu"); err != nil {
		return err
	}
	return pprof.StartCPUProfile(p.profile)
}

// StopProfile ends it, and puts a heap profile beside it.
func (p *Process) StopProfile(path string, _ *None) error {
	pprof.StopCPUProfile()
	heap, err := os.Create(path + ".heap")
	if err != nil {
		return err
	}
	runtime.GC()
	return errors.Join(p.profile.Close(), pprof.WriteHeapProfile(heap), heap.Close())
}
