package specfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

const planYAML = `reschedule_revision: 7
reschedule_plan:
  3:
    actor_count_diff: {1: -1, 2: +1}
  4:
    actor_count_diff:
      1: 2
`

func TestPlan(t *testing.T) {
	want := &metadv1.RescheduleRequest{Revision: new(uint64(7)), Plan: map[uint32]*metadv1.WorkerDeltas{
		3: {Deltas: map[uint32]int32{1: -1, 2: 1}},
		4: {Deltas: map[uint32]int32{1: 2}},
	}}
	for _, text := range []string{
		planYAML,
		"\ufeff" + strings.ReplaceAll(planYAML, "\n", "\r\n"),
		strings.Replace(planYAML, "  4:", "---\nreschedule_plan:\n  4:", 1),
		`{"reschedule_revision": "7", "reschedule_plan": {"3": {"actor_count_diff": {"1": -1, "2": "+1"}}, "4": {"actor_count_diff": {"1": 2}}}}`,
	} {
		got, err := Plan("plan", strings.NewReader(text))
		require.NoError(t, err)
		require.True(t, proto.Equal(want, got), "got %v", got)
	}
}

func TestPlanWithoutRevision(t *testing.T) {
	got, err := Plan("plan", strings.NewReader("reschedule_plan: {3: {actor_count_diff: {1: 1}}}"))
	require.NoError(t, err)
	require.Nil(t, got.Revision)
}

func TestBadPlans(t *testing.T) {
	for text, message := range map[string]string{
		"reschedule_revision: 7":                                                  "plan.yaml has no plan in it",
		strings.Replace(planYAML, "7", "", 1):                                     `line 1: in a plan, "reschedule_revision" has no value`,
		strings.Replace(planYAML, "7", "null", 1):                                 `line 1: in a plan, "reschedule_revision" is null`,
		planYAML + "---\nreschedule_plan:":                                        `line 9: in a plan, "reschedule_plan" has no value`,
		planYAML + "---\nreschedule_plan: null":                                   `line 9: in a plan, "reschedule_plan" is null`,
		planYAML + "  5:":                                                         `line 8: in reschedule_plan, "5" has no value`,
		planYAML + "  5: ~":                                                       "line 8: a fragment's plan must be a mapping, not null",
		planYAML + "  5: {}":                                                      "line 8: a fragment's plan names no worker",
		planYAML + "  5:\n    actor_count_diff:":                                  `line 9: in a fragment's plan, "actor_count_diff" has no value`,
		planYAML + "  5: {actor_count_diff: null}":                                `line 8: in a fragment's plan, "actor_count_diff" is null`,
		planYAML + "  5: {actor_count_diff: {}}":                                  "line 8: a fragment's plan names no worker",
		planYAML + "  5: {added_parallel_units: [4], removed_parallel_units: []}": "line 8: added_parallel_units is from risectl before RisingWave 2.0",
		planYAML + "      2: null":                                                "must be a whole number, not null",
		planYAML + "      01: 1":                                                  "line 8: worker 1 is given twice",
		planYAML + "      w2: 1":                                                  `line 8: a worker must be given by its id, not "w2"`,
		planYAML + "      2: 2147483648":                                          `line 8: a change in the number of actors must be a whole number, not "2147483648"`,
		planYAML + "      2:":                                                     `line 8: in actor_count_diff, "2" has no value`,
		planYAML + "    actor_count_dif: {}":                                      `line 8: a fragment's plan has no field "actor_count_dif"`,
		planYAML + "---\n" + planYAML:                                             "line 11: fragment 3 is given twice",
		planYAML + "---\nreschedule_revision: 8":                                  "line 9: reschedule_revision is 8 here, and 7 in an earlier document",
		"reschedule_plan: {4294967296: {}}":                                       "a fragment must be given by its id",
		"reschedule_plan: [{actor_count_diff: }]":                                 "reschedule_plan must be a mapping, not a list",
	} {
		_, err := Plan("plan.yaml", strings.NewReader(text))
		require.ErrorContains(t, err, message)
	}
}
