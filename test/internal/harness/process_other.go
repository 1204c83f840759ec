//go:build !linux

package harness

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }

// FillDisks skips the test: only Linux lets one process limit the files of another.
func (p *Process) FillDisks() { p.tb.Skip("it needs prlimit") }
