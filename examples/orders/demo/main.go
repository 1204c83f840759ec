// Command demo runs the orders example with nothing but Go installed. It starts an imitation of Kafka, metad
// and two nodes, places some orders, and prints the totals. Half way, it moves the totals to one node.
package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const module = "github.com/metad/metad"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "orders-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	jobFile, err := build(ctx, dir)
	if err != nil {
		return err
	}
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "orders", "totals"))
	if err != nil {
		return err
	}
	defer kafka.Close()
	broker := kafka.ListenAddrs()[0]
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics("totals"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer client.Close()

	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	s := &shell{dir: dir}
	defer s.stop()
	if err := s.startJob(ctx, strings.ReplaceAll(jobFile, "localhost:9092", broker)); err != nil {
		return err
	}
	if err := trade(ctx, client); err != nil {
		return err
	}
	if err := s.run(ctx, "metad", "reschedule", "orders/total:[w1:-2]"); err != nil {
		return err
	}
	return trade(ctx, client)
}

// build puts the programs metad and orders in a folder, and returns the example's job file.
func build(ctx context.Context, dir string) (jobFile string, err error) {
	fmt.Println("Building metad and orders...")
	if out, err := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", dir, module+"/cmd/metad", module+"/examples/orders").CombinedOutput(); err != nil {
		return "", errors.Wrapf(err, "%s", out)
	}
	source, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", module+"/examples/orders").Output()
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(source)), "job.yaml"))
	return string(text), err
}

// trade places some orders one by one, and prints the total that each brings.
func trade(ctx context.Context, client *kgo.Client) error {
	fmt.Println()
	for i := range 6 {
		order := fmt.Sprintf(`{"customer":%q,"cents":%d}`, []string{"north", "south", "west"}[i%3], 100*(1+rand.N(9)))
		if err := client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte(order)}).FirstErr(); err != nil {
			return err
		}
		var totals []*kgo.Record
		for len(totals) == 0 {
			fetches := client.PollFetches(ctx)
			if totals = fetches.Records(); fetches.Err() != nil {
				return fetches.Err()
			}
		}
		for _, total := range totals {
			fmt.Printf("order %-34s -> total of %-5s %s\n", order, total.Key, total.Value)
		}
	}
	return nil
}

// freeAddr leaves the default port to any metad that is running already.
func freeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
