package cli

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

type processesKey struct{}

// processes are what one script runs in the background. Unlike testscript's
// own, their output can be read while they run.
type processes struct {
	env    *testscript.Env
	binary string
	byName map[string]*process
}

type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error
}

// inherited are the variables that a script can set for its processes, since testscript cannot list them.
const inherited = "ADDR LISTEN HTTP TOKEN TLS_CA TLS_CERT TLS_KEY ETCD ETCD_CA ETCD_CERT ETCD_KEY ETCD_USER ETCD_PASSWORD"

func start(ts *testscript.TestScript, args []string) {
	all, name := ts.Value(processesKey{}).(*processes), args[0]
	log, err := os.Create(ts.MkAbs(name + ".log"))
	ts.Check(err)
	defer func() { ts.Check(log.Close()) }()

	p := &process{cmd: exec.Command(all.binary, args[1:]...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = ts.MkAbs("."), log, log
	p.cmd.Env = slices.Clone(all.env.Vars)
	for _, name := range strings.Fields(inherited) {
		p.cmd.Env = append(p.cmd.Env, "METAD_"+name+"="+ts.Getenv("METAD_"+name))
	}
	ts.Check(p.cmd.Start())
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	all.byName[name] = p
	ts.Defer(func() {
		_ = p.cmd.Process.Kill() // it may have exited
		<-p.exited
	})
}

var signals = map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL, "SEGV": syscall.SIGSEGV}

func end(ts *testscript.TestScript, args []string) {
	name := args[0]
	p := ts.Value(processesKey{}).(*processes).byName[name]
	if args[1] != "none" {
		ts.Check(p.cmd.Process.Signal(signals[args[1]]))
	}
	select {
	case <-p.exited:
	case <-time.After(patience):
		ts.Fatalf("%s still runs:\n%s", name, ts.ReadFile(name+".log"))
	}
	if got := exitCode(ts, p.err); got != number(ts, args[2]) {
		ts.Fatalf("%s exited with %d:\n%s", name, got, ts.ReadFile(name+".log"))
	}
}
