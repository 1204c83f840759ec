package render

import (
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

func TestWarmProgressAddsUpTheJobsThatWarm(t *testing.T) {
	jobs := []*metadv1.Job{
		{Name: "idle"},
		{Name: "a", Warming: &metadv1.Warming{BytesDone: 1 << 20, BytesTotal: 1 << 20}},
		{Name: "b", Warming: &metadv1.Warming{BytesTotal: 3 << 20}},
	}
	require.Equal(t, clearLine+"[######------------------] 1.0 MiB of 4.0 MiB  warming a, b",
		printed(80, false, func(p *Printer) { require.True(t, p.WarmProgress(jobs)) }))
	require.Empty(t, printed(80, false, func(p *Printer) { require.False(t, p.WarmProgress(jobs[:1])) }))
}
