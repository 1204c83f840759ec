package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestImportingTheDaemonLeavesAProgramsSettingsAlone(t *testing.T) {
	libraries := strings.Fields(goCommand(t, "list", "-deps", "./meta", "./test/metadtest", "./api/...", "./compute"))
	require.Contains(t, libraries, "go.etcd.io/etcd/server/v3/etcdserver")
	require.NotContains(t, libraries, "net/http/pprof", "it serves profiles on the default mux")
	require.NotContains(t, libraries, module+"/internal/tuning")
	require.Contains(t, strings.Fields(goCommand(t, "list", "-deps", "./cmd/metad")), module+"/internal/tuning")
}
