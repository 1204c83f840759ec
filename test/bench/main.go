package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	_ "github.com/metad/metad/internal/tuning" // as the binary has it
)

// A row sets up what it needs, measures, and reports some figures.
type row struct {
	name    string
	measure func(*bench)
}

var rows = []row{
	{"moved", measureMoved},
	{"rebalance", measureRebalance},
	{"planning", measurePlanning},
	{"reschedule", measureReschedule},
	{"deploy", measureDeploy},
	{"join", measureJoin},
	{"lateness", measureLateness},
	{"growth", measureGrowth},
	{"bucket", measureBucket},
	{"release", measureRelease},
	{"splits", measureSplits},
	{"words", measureWords},
	{"large", measureLargeReschedule},
	{"checkpoint", measureCheckpoint},
	{"leader", measureLeader},
	{"loss", measureLoss},
	{"memory", measureMemory},
	{"load", measureLoad},
	{"measuring", measureMeasuring},
	{"savepoint", measureSavepoint},
	{"rollback", measureRollback},
	{"balance", measureBalance},
	{"skew", measureSkew},
	{"autoscale", measureAutoscale},
	{"surge", measureSurge},
	{"soak", measureSoak},
}

// A size is all that differs between the real run and the test.
type size struct {
	// A job has 4 fragments of this parallelism. The small cluster has one job, and as many workers.
	parallelism int
	// The large cluster.
	workers, jobs int
	// The samples to take of what lasts milliseconds, and of what lasts seconds.
	many, few int
	// wide is the actors of a fragment in the deploy row. The join row has 0.4 and 4 times as many.
	wide   int
	splits int
	// words is the length of the text that the words row counts.
	words int
	// keys is the fill of the lateness row; the growth row has 0.4 and 4 times as many. moved is the
	// bytes of state in the bucket row. All three checkpoint at interval.
	keys, moved int64
	interval    time.Duration
	// round is a checkpoint interval in which every dataflow's checkpoint surely fits.
	round time.Duration
	// timeout is the worker timeout where a worker is to be lost; 0 is the default.
	timeout time.Duration
	// grace is the worker timeout elsewhere, and the leader's lease; 0 is their defaults. The test shares
	// its machine, where any of a row's processes may stall for seconds.
	grace time.Duration
	soak  time.Duration
	// loadInterval is how often workers report, in the rows about load.
	loadInterval time.Duration
	// curve is a file with the autoscale row's input, of which it plays so many days. Without one it makes a curve.
	curve string
	days  int
}

var sizes = map[string]size{
	"full": {
		parallelism: 100, workers: 1000, jobs: 2500, many: 201, few: 5, wide: 1000, splits: 1_000_000, words: 14_000_000,
		keys: 5_000_000, moved: 400e6, interval: time.Second, round: 3 * time.Second, soak: 10 * time.Minute,
		loadInterval: 10 * time.Second, days: 14,
	},
	"tiny": {
		parallelism: 4, workers: 8, jobs: 6, many: 5, few: 1, wide: 50, splits: 2000, words: 20_000,
		keys: 10_000, moved: 8e6, interval: 200 * time.Millisecond, round: 300 * time.Millisecond, soak: time.Second,
		timeout: 10 * time.Second, grace: time.Minute, loadInterval: 200 * time.Millisecond, days: 1,
	},
}

func main() {
	serveIfChild()
	if err := run(os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	picked := flags.String("rows", strings.Join(names, ","), "the rows to run")
	sizeName := flags.String("size", "full", "full or tiny")
	soak := flags.Duration("soak", 0, "how long the soak lasts; 10m at the full size")
	keys := flags.Int64("keys", 0, "the fill of the lateness row, to which growth and release are scaled; 5,000,000 at the full size")
	curve := flags.String("curve", "", "a CSV `file` with a header, and then the input of each half hour, for the autoscale row")
	profiles := flags.String("profiles", "", "write CPU profiles of the daemon and the workers to this `folder`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	s, known := sizes[*sizeName]
	if !known {
		return errors.Newf("there is no size %q: give full or tiny", *sizeName)
	}
	s.curve = *curve
	if *soak > 0 {
		s.soak = *soak
	}
	if *keys > 0 {
		s.keys = *keys
	}
	var chosen []row
	for name := range strings.SplitSeq(*picked, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return errors.Newf("there is no row %q: give some of %s", name, strings.Join(names, ","))
		}
		chosen = append(chosen, rows[i])
	}

	fmt.Fprintf(out, "%s size, %s, %s/%s, %d cores\n\n%s", *sizeName, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), tableHead)
	for _, r := range chosen {
		figures, err := r.run(context.Background(), s, *profiles)
		if err != nil {
			return errors.Wrapf(err, "row %s", r.name)
		}
		for _, f := range figures {
			fmt.Fprintf(out, "| %s | %s |\n", r.name, strings.Join(f.cells(), " | "))
		}
	}
	return nil
}
