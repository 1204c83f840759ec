package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/api/client"
)

// A shell runs the programs in a folder, and shows each command as a user would type it.
type shell struct {
	dir, addr string
	started   []*exec.Cmd
}

func (s *shell) startJob(ctx context.Context, jobFile string) (err error) {
	if s.addr, err = freeAddr(); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.dir, "job.yaml"), []byte(jobFile), 0o600); err != nil {
		return err
	}
	for _, line := range []string{
		"metad serve --listen " + s.addr + " --http 127.0.0.1:0 --checkpoint-interval 200ms --worker-timeout 1m",
		"orders --name w1 --parallelism 2",
		"orders --name w2 --parallelism 2",
	} {
		fmt.Println("$", line, "&")
		cmd := s.command(ctx, strings.Fields(line))
		if err := cmd.Start(); err != nil {
			return err
		}
		s.started = append(s.started, cmd)
	}
	if err := s.awaitWorkers(ctx, 2); err != nil {
		return err
	}
	return s.run(ctx, "metad", "job", "create", "-f", "job.yaml")
}

func (s *shell) awaitWorkers(ctx context.Context, n int) error {
	c, err := client.New([]string{s.addr})
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	for ; ; time.Sleep(50 * time.Millisecond) {
		if list, err := c.ListWorkers(ctx); len(list.GetWorkers()) == n || ctx.Err() != nil {
			return errors.Wrap(err, "wait for the nodes")
		}
	}
}

func (s *shell) run(ctx context.Context, words ...string) error {
	fmt.Println("\n$", strings.Join(words, " "))
	return errors.Wrap(s.command(ctx, words).Run(), words[0])
}

// command leaves out the user's own settings for metad, which are meant for another cluster.
func (s *shell) command(ctx context.Context, words []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(s.dir, words[0]), words[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "METAD_") })
	cmd.Env = append(cmd.Env, "METAD_ADDR="+s.addr, "METAD_LOG_LEVEL=error", "TMPDIR="+s.dir)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, os.Stdout, os.Stderr
	return cmd
}

func (s *shell) stop() {
	for _, cmd := range s.started {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}
