// Package memcap tells Go's garbage collector of the cap on the process's memory. The collector does not look
// for one, and lets the heap grow to twice what is live, so a process would be killed with half its memory garbage.
package memcap

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
)

const none = math.MaxInt64

// Apply sets Go's soft limit to three quarters of the cap, and returns it. It returns 0, and changes nothing,
// if there is no cap or GOMEMLIMIT is set.
func Apply() (limit int64) {
	capped := min(cgroupCap(os.DirFS("/")), dataCap())
	if capped == none || os.Getenv("GOMEMLIMIT") != "" {
		return 0
	}
	limit = capped / 4 * 3
	debug.SetMemoryLimit(limit)
	return limit
}

// cgroupCap returns the lowest memory.max of the process's cgroup and those above it, which is how containers
// and systemd set a cap.
func cgroupCap(root fs.FS) int64 {
	lowest := int64(none)
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // without it there are no cgroups
	for line := range strings.Lines(string(memberships)) {
		group, unified := strings.CutPrefix(strings.TrimSpace(line), "0::")
		for ; unified; group = path.Dir(group) {
			text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", group, "memory.max"))
			if bytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil { // or else it is "max"
				lowest = min(lowest, bytes)
			}
			if group == path.Dir(group) {
				break
			}
		}
	}
	return lowest
}

// dataCap returns the limit that ulimit -d sets.
func dataCap() int64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_DATA, &limit) != nil {
		return none
	}
	return int64(min(limit.Cur, none))
}
