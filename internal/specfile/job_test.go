package specfile

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

var wordcount = &metadv1.JobSpec{
	Name: "wordcount", Parallelism: "4", Vnodes: new(uint32(256)), Placement: map[string]string{"zone": "a"},
	Deploy: metadv1.Deploy_DEPLOY_PHASED, MaxConcurrent: new(uint32(1)), SplitBatch: new(uint32(500)),
	CheckpointInterval: durationpb.New(500 * time.Millisecond),
	Fragments: []*metadv1.FragmentSpec{
		{Name: "read", Operator: "files", Source: true, Config: []byte(`{"path":"données","rate":2000}`)},
		{Name: "count", Operator: "count", Distribution: metadv1.Distribution_DISTRIBUTION_SINGLE, Parallelism: "adaptive"},
	},
	Edges: []*metadv1.EdgeSpec{{From: "read", To: "count", Type: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE}},
}

const wordcountJSON = `{
	"name": "wordcount", "parallelism": 4.0, "vnodes": 256, "placement": {"zone": "a"}, "deploy": "DEPLOY_PHASED",
	"max_concurrent": 1, "split_batch": 500, "checkpoint_interval": "0.5s",
	"fragments": [
		{"name": "read", "operator": "files", "source": true, "config": {"rate": 2000, "path": "donn\u00e9es"}},
		{"name": "count", "operator": "count", "distribution": "single", "parallelism": "adaptive", "config": null}
	],
	"edges": [{"from": "read", "to": "count", "type": "EDGE_TYPE_NO_SHUFFLE"}]
}`

func utf16(t *testing.T, text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestJobAsPeopleSaveIt(t *testing.T) {
	data, err := os.ReadFile("testdata/wordcount.yaml")
	require.NoError(t, err)
	clean := string(data)
	with := func(pairs ...string) string {
		changed := strings.NewReplacer(pairs...).Replace(clean)
		require.NotEqual(t, clean, changed)
		return changed
	}
	for name, text := range map[string]string{
		"clean":              clean,
		"byte-order mark":    "\ufeff" + clean,
		"CRLF":               with("\n", "\r\n"),
		"CR":                 with("\n", "\r"),
		"no final newline":   strings.TrimSpace(clean),
		"UTF-16 LE":          utf16(t, with("\n", "\r\n"), unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE":          utf16(t, clean, unicode.BigEndian, unicode.UseBOM),
		"UTF-16 LE, no mark": utf16(t, clean, unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16 BE, no mark": utf16(t, clean, unicode.BigEndian, unicode.IgnoreBOM),
		"comments":           "# A job.\n" + with("\n", " # why\n"),
		"empty documents":    "---\n# nothing\n---\n" + clean + "---\n...\n",
		"NO_SHUFFLE":         with("no_shuffle", "NO_SHUFFLE", "adaptive", "Adaptive", "true", "Yes"),
		"no-shuffle":         with("no_shuffle", "no-shuffle"),
		"NoShuffle":          with("no_shuffle", "NoShuffle"),
		"quoted":             with(": 4", `: "4"`, "256", `'256'`, "true", `"true"`),
		"merged":             with("operator: count,", "<<: [{operator: count, name: other}, {operator: other}],"),
		"aliased":            with("- name: read", "- name: &first read", "from: read", "from: *first"),
		"null for a default": with("operator: count,", "operator: count, source: null, config: ~,"),
		"JSON":               wordcountJSON,
		"JSON, UTF-16":       utf16(t, wordcountJSON, unicode.LittleEndian, unicode.UseBOM),
		"JSON, commented":    "// A job.\n" + wordcountJSON,
		"JSON, in a list":    "[" + wordcountJSON + "]",
	} {
		t.Run(name, func(t *testing.T) {
			jobs, err := Jobs("job.yaml", strings.NewReader(text))
			require.NoError(t, err)
			require.Len(t, jobs, 1)
			require.True(t, proto.Equal(wordcount, jobs[0]), "got %v", jobs[0])
		})
	}
}

func TestSeveralJobs(t *testing.T) {
	const b, a = `{"name": "b", "fragments": [{"name": "f"}]}`, `{"name": "a", "fragments": [{"name": "f"}]}`
	for _, text := range []string{b + "\n---\n" + a, b + "\n" + a + "\n", "- " + b + "\n- " + a, "\ufeff" + b + "\n\ufeff---\n" + a} {
		jobs, err := Jobs("jobs", strings.NewReader(text))
		require.NoError(t, err, text)
		require.Len(t, jobs, 2)
		require.Equal(t, []string{"b", "a"}, []string{jobs[0].Name, jobs[1].Name})
	}
}

func TestConfigKeepsItsValues(t *testing.T) {
	for written, want := range map[string]string{
		`{n: 9007199254740993}`:                  `{"n":9007199254740993}`,
		`[123456789012345678901234567890, -0.1]`: `[123456789012345678901234567890,-0.1]`,
		`[0x1F, 0o17, 1_000, +5, .5, 1e400]`:     `[31,15,1000,5,0.5,1e400]`,
		`["4", '007', no, true, ~, 2024-01-02]`:  `["4","007","no",true,null,"2024-01-02"]`,
		`{b: {}, a: [], 1: "<&>"}`:               `{"1":"<&>","a":[],"b":{}}`,
		`text`:                                   `"text"`,
	} {
		jobs, err := Jobs("job", strings.NewReader("{name: j, fragments: [{name: f, config: "+written+"}]}"))
		require.NoError(t, err, written)
		require.Equal(t, want, string(jobs[0].Fragments[0].Config))
	}

	jobs, err := Jobs("job", strings.NewReader(`{"name": "j", "fragments": [{"name": "f", "config": ["\ud83d\ude00\/", 18446744073709551617]}]}`))
	require.NoError(t, err)
	require.Equal(t, `["😀/",18446744073709551617]`, string(jobs[0].Fragments[0].Config))
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	return text
}

func TestBadJobs(t *testing.T) {
	const start = "name: j\nfragments:\n  - name: f\n"
	for _, c := range []struct{ text, message, hint string }{
		{"", "job.yaml has no job in it", "The least job"},
		{"hello", `job.yaml: line 1: a job must be a mapping, not "hello"`, "name: value"},
		{"name: j", "line 1: the job has no fragments", "The least job"},
		{start + "paralelism: 4", `line 4: a job has no field "paralelism"`, `Did you mean "parallelism"?`},
		{start + "splitBatch: 4", `line 4: a job has no field "splitBatch"`, `Did you mean "split_batch"?`},
		{start + "    opertaor: x", `line 4: a fragment has no field "opertaor"`, `Did you mean "operator"?`},
		{start + "edges: [{form: f, to: f}]", `line 4: an edge has no field "form"`, `Did you mean "from"?`},
		{start + "edges: [{to: f}]", `line 4: the edge needs both "from" and "to"`, "{from: words"},
		{start + "edges: [{from: f, to: f, type: hsah}]", `line 4: type cannot be "hsah"`, `Did you mean "hash"?`},
		{start + "edges: {from: f}", "line 4: edges must be a list, not a mapping", `"- "`},
		{start + "vnodes: 1.5", `line 4: vnodes must be a whole number, not "1.5"`, "from 0 to 4294967295"},
		{start + "vnodes: 1.000", `not "1.000"`, "plain digits"},
		{start + "vnodes: 4294967552", `not "4294967552"`, "plain digits"},
		{start + "parallelism: -1", `parallelism must be "adaptive" or a whole number, not "-1"`, "adaptive"},
		{start + "checkpoint_interval: 5", `must be a duration, not "5"`, "a unit"},
		{start + "placement: {zone:a}", `line 4: in placement, "zone:a" has no value`, "space after the colon"},
		{start + "placement: {zone: null}", `line 4: the label "zone" must be text, not null`, "{zone: a}"},
		{start + "placement:\nvnodes: 4", `line 4: in a job, "placement" has no value`, "leave it out"},
		{start + "    parallelism:", `line 4: in a fragment, "parallelism" has no value`, "leave it out"},
		{start + `    operator: ""`, "line 4: operator is empty", "leave it out"},
		{start + "    config: {path: in, rate: }", `line 4: in the config, "rate" has no value`, "leave it out"},
		{start + "    config:\n      - a\n      -\n      - b", "line 6: in the config, an item is empty", "Fill it in"},
		{start + "  -\n", "line 4: in fragments, an item is empty", "Fill it in"},
		{start + "edges: [{from: f, to: f, type: }]", `line 4: in an edge, "type" has no value`, "leave it out"},
		{start + "    source: maybe", `source must be true or false, not "maybe"`, "true or false"},
		{start + "    config: {mode: 0755}", `line 4: the config's "0755" could be decimal, octal or text`, "quotes"},
		{start + "    config: {n: .inf}", "is not a number that JSON has", "quotes"},
		{start + "name: k", `line 4: a job has "name" twice, first at line 1`, "---"},
		{start + "\toperator: x", "line 4: YAML cannot be indented with a tab", "Indent with spaces"},
		{"```yaml\n" + start + "```", "line 1: a Markdown fence is not YAML", "Delete"},
		{"name:\u00a0j\nfragments: []", "line 1 has a no-break space", "plain space"},
		{start + "# caf\xe9", "line 4: the text is neither UTF-8 nor UTF-16", "Save the file as UTF-8"},
		{start + "---\n" + start + "nane: k", `line 8: a job has no field "nane"`, `Did you mean "name"?`},
		{"{\n\t\"name\": \"j\",\n\t\"fragment\": []\n}", `line 3: a job has no field "fragment"`, `Did you mean "fragments"?`},
		{`{"name": "j", "fragments": [`, "line ", "brackets"},
		{"a: &a [*a]", "nested more than 100 deep", "alias"},
		{aliasBomb(), "with its aliases written out, the file is larger than", "fewer aliases"},
		{strings.Repeat("#", maxFileBytes+1), "the file is larger than", "Split it"},
		{"[" + strings.Repeat("0,", maxSeparators) + "]", "lines, commas and brackets", "Split it"},
	} {
		_, err := Jobs("job.yaml", strings.NewReader(c.text))
		require.ErrorContains(t, err, c.message)
		require.Contains(t, errors.FlattenHints(err), c.hint, c.message)
	}
}

func FuzzFiles(f *testing.F) {
	for _, seed := range []string{wordcountJSON, planYAML, "a: &a {<<: *a}", "\xff\xfe{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		jobs, err := Jobs("job", strings.NewReader(text))
		require.True(t, len(jobs) > 0 || errors.FlattenHints(err) != "", "neither jobs nor a hint: %v", err)
		plan, err := Plan("plan", strings.NewReader(text))
		require.True(t, len(plan.GetPlan()) > 0 || errors.FlattenHints(err) != "", "neither a plan nor a hint: %v", err)
	})
}
