package harness

import (
	"syscall"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// FillDisks has every later write of the process to a file fail, its log's too.
func (p *Process) FillDisks() {
	require.NoError(p.tb, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{}, nil))
}
