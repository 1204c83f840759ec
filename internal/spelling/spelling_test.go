package spelling

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNearest(t *testing.T) {
	known := []string{"--dry-run", "distribution", "list", "restart", "restore", "status"}
	for wrong, want := range map[string]string{
		"stauts": "status", "restor": "restore", "ls": "list", "DRY_RUN": "--dry-run", "dist": "distribution",
		"verbose": "", "d": "", "": "",
	} {
		nearest, found := Nearest(wrong, known)
		require.Equal(t, want, nearest, wrong)
		require.Equal(t, want != "", found, wrong)
	}
}
