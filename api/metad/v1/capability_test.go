package metadv1

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// A capability that is left out of the list is never offered, and nothing else would fail.
func TestEveryCapabilityIsListed(t *testing.T) {
	source, err := os.ReadFile("capability.go")
	require.NoError(t, err)
	var declared []Capability
	for _, match := range regexp.MustCompile(`Capability = "(.*)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, Capability(match[1]))
	}
	require.NotEmpty(t, declared)
	require.ElementsMatch(t, declared, Capabilities())
}
