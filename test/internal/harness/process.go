package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/await"
)

const shownLogBytes = 8 << 10

var crash = regexp.MustCompile(`(?m)^panic: |^fatal error: |WARNING: DATA RACE|panicked`)

// A Process is one command. It can be started again after it has ended, and keeps one log.
type Process struct {
	Name string

	tb      testing.TB
	command []string
	env     []string
	logPath string

	cmd     *exec.Cmd
	exited  chan struct{}
	awaited bool
}

// Start starts any command, with further variables of the form KEY=VALUE.
func Start(tb testing.TB, name string, command []string, env ...string) *Process {
	tb.Helper()
	p := &Process{Name: name, tb: tb, command: command, env: environ(env...), logPath: filepath.Join(tb.TempDir(), "log")}
	p.Restart()
	tb.Cleanup(p.cleanUp)
	return p
}

// environ leaves out metad's variables, lest they point a process at a cluster that is not the test's.
func environ(own ...string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "METAD_") })
	return slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, own)
}

// Restart starts the same command again. The last process must have ended.
func (p *Process) Restart() {
	p.tb.Helper()
	require.True(p.tb, p.cmd == nil || p.awaited, "%s is still running", p.Name)
	log, err := os.OpenFile(p.logPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(p.tb, err)
	defer func() { _ = log.Close() }()

	cmd, started, exited := exec.Command(p.command[0], p.command[1:]...), make(chan error), make(chan struct{})
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = filepath.Dir(p.logPath), p.env, log, log, dieWithParent()
	go func() {
		defer close(exited)
		runtime.LockOSThread() // to the kernel, the parent is this thread
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	require.NoError(p.tb, <-started)
	p.cmd, p.exited, p.awaited = cmd, exited, false
}

// RestartAs is Restart with another binary in place of the command's.
func (p *Process) RestartAs(binary string) {
	p.tb.Helper()
	p.command = slices.Concat([]string{binary}, p.command[1:])
	p.Restart()
}

// RestartWith is Restart with further flags, which override the command's.
func (p *Process) RestartWith(flags ...string) {
	p.tb.Helper()
	p.command = slices.Concat(p.command, flags)
	p.Restart()
}

// Kill is kill -9. It returns when the process is gone.
func (p *Process) Kill() {
	p.tb.Helper()
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Terminate sends SIGTERM, and requires a clean exit.
func (p *Process) Terminate() {
	p.tb.Helper()
	p.Signal(syscall.SIGTERM)
	require.Zero(p.tb, p.Wait(), "the exit code of %s", p.Name)
}

// Freeze stops the process, and leaves its connections open.
func (p *Process) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Signal sends a signal to the process, which must not have ended.
func (p *Process) Signal(signal os.Signal) {
	p.tb.Helper()
	require.NoError(p.tb, p.cmd.Process.Signal(signal), "sending %s the signal %v", p.Name, signal)
}

// Wait waits for the process to end, and returns its exit code: -1 if a signal ended it.
func (p *Process) Wait() int {
	p.tb.Helper()
	await.Value(p.tb, "the exit of "+p.Name, p.exited)
	p.awaited = true
	return p.cmd.ProcessState.ExitCode()
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Log returns all that has gone to standard output and standard error.
func (p *Process) Log() string {
	p.tb.Helper()
	log, err := os.ReadFile(p.logPath)
	require.NoError(p.tb, err)
	return string(log)
}

func (p *Process) cleanUp() {
	if !p.Running() && !p.awaited {
		p.tb.Errorf("%s ended by itself: %v", p.Name, p.cmd.ProcessState)
	}
	_ = p.cmd.Process.Kill()
	<-p.exited
	log := p.Log()
	if at := crash.FindStringIndex(log); at != nil {
		p.tb.Errorf("%s has raced or panicked:\n%s", p.Name, log[at[0]:min(len(log), at[0]+shownLogBytes)])
	} else if p.tb.Failed() {
		p.tb.Logf("the log of %s:\n%s", p.Name, log[max(0, len(log)-shownLogBytes):])
	}
}
