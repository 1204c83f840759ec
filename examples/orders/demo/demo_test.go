package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The demo fails unless each of its orders brings a total.
func TestTheDemoRunsToItsEnd(t *testing.T) { require.NoError(t, run(t.Context())) }
