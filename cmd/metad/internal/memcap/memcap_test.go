package memcap

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestTheLowestCapOfTheCgroupsCounts(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no cgroups":  {nil, none},
		"no cap":      {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, none},
		"a container": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "4096\n"}, 4096},
		"a unit in a slice": {map[string]string{
			"proc/self/cgroup":                           "1:name=systemd:/other\n0::/a.slice/b.service\n",
			"sys/fs/cgroup/a.slice/b.service/memory.max": "8192\n",
			"sys/fs/cgroup/a.slice/memory.max":           "4096\n",
			"sys/fs/cgroup/other/memory.max":             "1024\n",
		}, 4096},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		require.Equal(t, c.want, cgroupCap(root), name)
	}
}
