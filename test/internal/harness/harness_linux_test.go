package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/await"
)

func TestMain(m *testing.M) { Main(m) }

// The test starts itself again, as a parent with a frozen child, and kills that parent.
func TestNoProcessOutlivesATestBinaryThatIsKilled(t *testing.T) {
	if os.Getenv("BE_THE_PARENT") != "" {
		child := Start(t, "child", []string{"sleep", "600"})
		child.Freeze()
		fmt.Println(child.cmd.Process.Pid)
		child.Wait()
	}
	self, err := os.Executable()
	require.NoError(t, err)
	parent := Start(t, "parent", []string{self, "-test.run=" + t.Name()}, "BE_THE_PARENT=1", "TMPDIR="+t.TempDir())
	await.That(t, "the child has started", func() bool { return strings.HasSuffix(parent.Log(), "\n") })
	childIs := func(state string) bool {
		stat, _ := os.ReadFile("/proc/" + strings.TrimSpace(parent.Log()) + "/stat")
		return strings.Contains(string(stat), "(sleep) "+state)
	}
	await.That(t, "the child is frozen", func() bool { return childIs("T") })

	parent.Kill()
	await.That(t, "the child is dead", func() bool { return !childIs("") || childIs("Z") })
}
