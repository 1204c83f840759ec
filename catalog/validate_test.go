package catalog

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/vnode"
)

func text(length int) string { return strings.Repeat("x", length) }

func manyLabels(n int) Labels {
	labels := Labels{}
	for i := range n {
		labels[fmt.Sprint("k", i)] = text(MaxLabelLength)
	}
	return labels
}

func manyFragments(n int, config string) []FragmentSpec {
	fragments := make([]FragmentSpec, n)
	for i := range fragments {
		fragments[i] = FragmentSpec{Name: fmt.Sprint("f", i), Config: config}
	}
	return fragments
}

func TestBadFieldsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Spec){
		`name is missing`:                     func(s *Spec) { s.Name = "" },
		`name "123" is not a valid`:           func(s *Spec) { s.Name = "123" },
		`name ".." is not a valid`:            func(s *Spec) { s.Name = ".." },
		`name "a/b" is not a valid`:           func(s *Spec) { s.Name = "a/b" },
		`name "café" is not a valid`:          func(s *Spec) { s.Name = "café" },
		`name "a\x1b\xff" is not a valid`:     func(s *Spec) { s.Name = "a\x1b\xff" },
		`name has 257 bytes`:                  func(s *Spec) { s.Name = text(MaxNameLength + 1) },
		`vnodes 0 is out of range`:            func(s *Spec) { s.VNodes, s.Policy = 0, 4 },
		`vnodes 32769 is out of range`:        func(s *Spec) { s.VNodes = vnode.MaxCount + 1 },
		`parallelism 257 is above the vnode`:  func(s *Spec) { s.Policy = 257 },
		`parallelism custom cannot`:           func(s *Spec) { s.Policy = Custom },
		`placement has 65 entries`:            func(s *Spec) { s.Placement = manyLabels(MaxLabels + 1) },
		`placement has the key ""`:            func(s *Spec) { s.Placement = Labels{"": "a"} },
		`placement has the key "a=b"`:         func(s *Spec) { s.Placement = Labels{"a=b": "a"} },
		`a key of placement is not printable`: func(s *Spec) { s.Placement = Labels{"\n": "a"} },
		`placement.zone is not printable`:     func(s *Spec) { s.Placement = Labels{"zone": "a\u202eb"} },
		`placement.zone has 513 bytes`:        func(s *Spec) { s.Placement = Labels{"zone": text(MaxLabelLength + 1)} },
		`max_concurrent -1 is out of range`:   func(s *Spec) { s.MaxConcurrent = -1 },
		`split_batch 0 is out of range`:       func(s *Spec) { s.SplitBatch = 0 },
		`split_batch 10001 is out of range`:   func(s *Spec) { s.SplitBatch = MaxSplitBatch + 1 },
		`checkpoint_interval 999µs is below`:  func(s *Spec) { s.CheckpointInterval = 999 * time.Microsecond },
		`checkpoint_interval -1s is below`:    func(s *Spec) { s.CheckpointInterval = -time.Second },
		`job j has no fragments`:              func(s *Spec) { s.Fragments = nil },
		`job j has 2001 fragments`:            func(s *Spec) { s.Fragments = manyFragments(MaxFragments+1, "") },
		`job j has 20001 edges`:               func(s *Spec) { s.Edges = make([]EdgeSpec, MaxEdges+1) },
		`the configs of job j have`:           func(s *Spec) { s.Fragments = manyFragments(33, text(MaxConfigSize)) },
		`fragments[1].name "b c" is not`:      func(s *Spec) { s.Fragments[1].Name = "b c" },
		`fragments[1].name: a is given twice`: func(s *Spec) { s.Fragments[1].Name = "a" },
		`fragment b: config has 2097153`:      func(s *Spec) { s.Fragments[1].Config = text(MaxConfigSize + 1) },
		`fragment b: operator has 1025`:       func(s *Spec) { s.Fragments[1].Operator = text(MaxOperatorLength + 1) },
		`fragment b: operator is not print`:   func(s *Spec) { s.Fragments[1].Operator = "\xff" },
		`fragment b: distribution 3`:          func(s *Spec) { s.Fragments[1].Distribution = 3 },
		`fragment b: parallelism 257`:         func(s *Spec) { s.Fragments[1].Policy = 257 },
		`edges[0]: type 4 is unknown`:         func(s *Spec) { s.Edges[0].Type = 4 },
		`to: job j has no fragment "\x1bxx`:   func(s *Spec) { s.Edges[0].To = "\x1b" + text(1<<20) },
	} {
		t.Run(want, func(t *testing.T) {
			c, s := newCluster(t), sketch("j", "a > b")
			spoil(&s)
			_, _, err := c.Build(s, c.next)
			requireRefusal(t, err, ErrInvalid, want)

			c.add("j", "a > b")
			_, _, err = c.Rebuild(s, c.next)
			requireRefusal(t, err, ErrInvalid, want)
		})
	}
}

func TestASpecAtEveryLimitPasses(t *testing.T) {
	s := Spec{
		Name: text(MaxNameLength), Fragments: manyFragments(MaxFragments, ""),
		Settings: Settings{
			Policy: vnode.MaxCount, VNodes: vnode.MaxCount, Placement: manyLabels(MaxLabels),
			MaxConcurrent: MaxFragments, SplitBatch: MaxSplitBatch, CheckpointInterval: MinCheckpointInterval,
		},
	}
	copy(s.Fragments, manyFragments(MaxJobConfigSize/MaxConfigSize, text(MaxConfigSize)))
	s.Fragments[0].Operator = text(MaxOperatorLength)
	for step := 1; len(s.Edges) < MaxEdges; step++ {
		for i := step; i < MaxFragments && len(s.Edges) < MaxEdges; i++ {
			s.Edges = append(s.Edges, EdgeSpec{s.Fragments[i-step].Name, s.Fragments[i].Name, NoShuffle})
		}
	}
	j, _, err := New().Build(s, IDs{1, 1, 1})
	require.NoError(t, err)
	require.Len(t, j.Edges, MaxEdges)
}

func TestWorkerValidate(t *testing.T) {
	good := Worker{Name: "node-1.eu_west", Address: "[::1]:80", Parallelism: vnode.MaxCount, Labels: Labels{"k8s.io/zone": "Zürich 1"}, Nonce: 1}
	require.NoError(t, good.Validate())
	for want, spoil := range map[string]func(*Worker){
		`name "7" is not`:          func(w *Worker) { w.Name = "7" },
		`address has 513 bytes`:    func(w *Worker) { w.Address = text(MaxAddressLength + 1) },
		`address is not printable`: func(w *Worker) { w.Address = "a\r\n" },
		`parallelism 0 is out`:     func(w *Worker) { w.Parallelism = 0 },
		`parallelism 32769 is out`: func(w *Worker) { w.Parallelism++ },
		`max_actors -1 is out`:     func(w *Worker) { w.MaxActors = -1 },
		`labels.a is not print`:    func(w *Worker) { w.Labels = Labels{"a": "\x1b[0m"} },
		`nonce is zero`:            func(w *Worker) { w.Nonce = 0 },
	} {
		w := good
		spoil(&w)
		requireRefusal(t, w.Validate(), ErrInvalid, want)
	}
}

func TestParsePolicy(t *testing.T) {
	for text, want := range map[string]Policy{"": Unset, "Adaptive": Adaptive, "1": 1, "32768": vnode.MaxCount} {
		got, err := ParsePolicy(" " + text + " ")
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.Equal(t, strings.ToLower(text), got.String())
	}
	for _, text := range []string{"0", "-1", "32769", "custom", "1.5"} {
		_, err := ParsePolicy(text)
		requireRefusal(t, err, ErrInvalid, text)
	}
}
