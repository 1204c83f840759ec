package specfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

func TestAJobIsWrittenAsAPersonWouldWriteIt(t *testing.T) {
	const file = `name: wordcount
parallelism: 4
placement: {rack: "7", zone: a}
checkpoint_interval: 500ms
fragments:
  - name: read
    operator: files
    config:
      follow: true
      path: input
      rate: 2000
    source: true
  - name: count
    distribution: single
edges:
  - {from: read, to: count, type: no_shuffle}
---
name: other
fragments:
  - name: only
    config_base64: /w==
`
	jobs, err := Jobs("file", strings.NewReader(file))
	require.NoError(t, err)
	written, err := Write(jobs...)
	require.NoError(t, err)
	require.Equal(t, file, string(written))
}

func TestAnyConfigAndTextIsReadBackAsItWas(t *testing.T) {
	awkward := rapid.SampledFrom([]string{"<<", "~", "null", "no", "1e3", "010", "0x1f", " a", "a: b", "#", "2026-01-01", "\ufeff", "a\r\nb", "=", "*a", "1_0", ".inf"})
	text := rapid.OneOf(awkward, rapid.StringN(1, 8, -1))
	rapid.Check(t, func(t *rapid.T) {
		var config bytes.Buffer
		encoder := json.NewEncoder(&config)
		encoder.SetEscapeHTML(rapid.Bool().Draw(t, "escaped"))
		require.NoError(t, encoder.Encode(map[string]any{
			text.Draw(t, "key"): []any{text.Draw(t, "value"), "", nil, rapid.Float64().Draw(t, "number"), map[string]any{}, []any{}},
		}))
		job := &metadv1.JobSpec{
			Name: "j", Placement: map[string]string{text.Draw(t, "label"): text.Draw(t, "its value")},
			Fragments: []*metadv1.FragmentSpec{
				{Name: "json", Operator: text.Draw(t, "operator"), Config: bytes.TrimSpace(config.Bytes())},
				{Name: "bytes", Config: rapid.SliceOfN(rapid.Byte(), 1, 4).Draw(t, "bytes")},
			},
		}
		written, err := Write(job)
		require.NoError(t, err)
		reread, err := Jobs("file", bytes.NewReader(written))
		require.NoError(t, err, "%s", written)
		require.True(t, proto.Equal(job, reread[0]), "%s", written)
	})
}
