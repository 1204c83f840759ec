package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/skew"
	"github.com/metad/metad/vnode"
)

// firstSeed is above all the seeds that the balancer's constants were chosen on.
const firstSeed = 1000

func (b *bench) zipfKeys() int { return b.words / 14 }

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

// measureBalance runs the balancer on modelled loads. Only the planning times depend on the machine.
func measureBalance(b *bench) {
	text := filepath.Join(strings.TrimSpace(string(must(exec.CommandContext(b.ctx, "go", "env", "GOROOT").Output()))), "src")
	workloads := []skew.Workload{skew.Zipf(0.8, b.zipfKeys()), skew.Zipf(1, b.zipfKeys()), skew.Zipf(1.2, b.zipfKeys())}
	vnodeCounts := []int{256, 4096}
	if b.few == 1 {
		text, workloads, vnodeCounts = filepath.Join(text, "sort"), workloads[:1], vnodeCounts[:1]
	}
	workloads = append(workloads, must(skew.Words(text)))
	for _, vnodes := range vnodeCounts {
		add := func(what string, ours, baseline float64, t target) {
			b.report(figure{fmt.Sprintf("%d vnodes, %s", vnodes, what), count, rounded(ours), rounded(baseline), t})
		}
		cases := skew.Cases{Workloads: workloads, VNodes: vnodes, FirstSeed: firstSeed, Seeds: 2 * b.few}
		byCount, ours, greedy := cases.Fixed()
		add(fmt.Sprintf("fixed load: the busiest actor over the bound in the worst of %d cases, against by count", ours.Runs), ours.WorstPeak, byCount.WorstPeak, atMost(1.02))
		add("fixed load: % of vnodes moved across workers, against greedy", 100*ours.Across, 100*greedy.Across, within(0.5))

		cases.Seeds = b.few
		ours, greedy = cases.Noisy(true)
		add("drifting load: the busiest actor over the bound on average, against greedy", ours.MeanPeak, greedy.MeanPeak, atMost(1.06))
		add("drifting load: % of vnodes moved across workers in an hour, against greedy", 100*ours.Across, 100*greedy.Across, within(0.25))
		add("drifting load: changes in an hour, against greedy", ours.Changes, greedy.Changes, atMost(12))

		ours, _ = cases.Noisy(false)
		add("steady load: hours with no move, against all", float64(ours.Still), float64(ours.Runs), atLeast(0.9))
		add("steady load: hours with more than one change", float64(ours.Restless), 0, atMost(0))
	}
	b.timePlanning(workloads, 4096, 3*time.Millisecond)
	b.timePlanning(workloads, vnode.MaxCount, 10*time.Millisecond)
}

func (b *bench) timePlanning(workloads []skew.Workload, vnodes int, limit time.Duration) {
	var medians samples
	for _, w := range workloads {
		loads, _ := w.Spread(vnodes, rand.New(rand.NewPCG(firstSeed, 0)))
		for _, actors := range []int{12, 48, 400} {
			var took samples
			for p := skew.ByCount(loads, actors); len(took) < 2*b.few-1; {
				took.time(func() { p.Solve() })
			}
			medians.add(took.median())
		}
	}
	b.report(figure{
		what: fmt.Sprintf("planning at %d vnodes, in the slowest case", vnodes), unit: seconds, ours: slices.Max(medians),
		target: target{limit.String() + " or less", atMost(limit.Seconds()).met},
	})
}

// measureSkew saturates a delay of 12 actors with skewed keys, first by count and then by load.
func measureSkew(b *bench) {
	const actors, each = 12, 4 * time.Millisecond
	interval := min(b.loadInterval, time.Second)
	c := b.startCluster(DaemonConfig{CheckpointInterval: b.interval, LoadInterval: interval})
	config := NodeConfig{Daemon: c.config.Listen, Dir: c.folder()}
	check(os.Mkdir(filepath.Join(config.Dir, "keys"), 0o700))
	loads := writeSkewedKeys(filepath.Join(config.Dir, "keys", "all"), skew.Zipf(1, b.zipfKeys()), 200_000*b.few)
	for i := range actors / 4 {
		c.startNode(config, i)
	}
	c.awaitWorkers(actors / 4)
	c.create(1, &metadv1.JobSpec{
		Name: "j",
		Fragments: []*metadv1.FragmentSpec{
			{Name: "keys", Operator: "files", Source: true, Parallelism: "1", Config: []byte(`{"path": "keys"}`)},
			{Name: "call", Operator: "delay", Config: fmt.Appendf(nil, `{"each": %q}`, each)},
		},
		Edges: []*metadv1.EdgeSpec{{From: "keys", To: "call"}},
	})
	rate := func() (mean float64) {
		var rates samples
		b.await(interval, func() bool {
			if r := must(c.GetJobLoad(b.ctx, &metadv1.GetJobLoadRequest{Job: "j"})).GetFragments()[1].GetRecordsInPerSecond().GetValue(); r > 0 {
				rates.add(r)
			}
			return len(rates) > 6*b.few
		})
		rates = rates[b.few:] // the queues fill, or empty, at first
		for _, r := range rates {
			mean += r / float64(len(rates))
		}
		return mean
	}
	byCount := rate()
	b.await(interval, func() bool {
		return len(must(c.Scale.Rebalance(b.ctx, &metadv1.RebalanceRequest{By: metadv1.Balance_BALANCE_LOAD})).GetFragments()) > 0
	})
	byLoad := rate()
	c.checkUndisturbed()

	p := skew.ByCount(loads, actors)
	b.report(
		figure{what: "records a second through a saturated delay by load, against by count", unit: count, ours: math.Round(byLoad), baseline: math.Round(byCount)},
		figure{"that gain, against the gain that the bound allows", count, rounded(byLoad / byCount), rounded(p.Peak(p.Owners) / p.Bound()), atLeast(0.9)},
	)
}

// writeSkewedKeys writes a key on each line, and returns how many go to each vnode.
func writeSkewedKeys(path string, w skew.Workload, lines int) []float64 {
	sums := slices.Clone(w.Shares)
	for i := 1; i < len(sums); i++ {
		sums[i] += sums[i-1]
	}
	var text []byte
	loads, random := make([]float64, vnode.DefaultCount), rand.New(rand.NewPCG(firstSeed, 0))
	for range lines {
		rank, _ := slices.BinarySearch(sums, random.Float64())
		key := fmt.Sprint("key", rank)
		text = append(append(text, key...), '\n')
		loads[vnode.OfString(key, len(loads))]++
	}
	check(os.WriteFile(path, text, 0o600))
	return loads
}
