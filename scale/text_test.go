package scale_test

import (
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

var goodPlans = map[string]string{
	"wordcount/count:[w1:-2,w3:+2]":      "wordcount/count:[w1:-2,w3:+2]",
	"3:[1:+1,2:-1,3:1]; 4:[1:1]":         "3:[1:+1,2:-1,3:+1]; 4:[1:+1]",
	" a/b : [ w-1.x : - 2 , ]\n; ":       "a/b:[w-1.x:-2]",
	"1:[1:0],":                           "1:[1:+0]",
	"1:[1:2147483647,2:-2147483648];\t ": "1:[1:+2147483647,2:-2147483648]",
}

var badPlans = map[string]string{
	"":                 "position 1: expected a fragment's name or id, found the end",
	"3":                `position 2: expected ":", found the end`,
	"3:1":              `position 3: expected "[", found "1"`,
	"3:[]":             `position 4: expected a worker's name or id, found "]"`,
	"3:[1:1":           `position 7: expected "," or "]", found the end`,
	"3:[1:1 0]":        `position 8: expected "," or "]", found "0]"`,
	"é:[1:1.5]":        `position 6: expected a whole number of actors, found "1.5]"`,
	"3:[1:+-1]":        "position 7: expected a whole number of actors",
	"3:[1:2147483648]": "position 6: +2147483648 does not fit in 32 bits",
	"3:[1:1],4:[1:1]":  `position 8: expected ";"`,
	"3:[1:1];;":        "position 9: expected a fragment's name or id",
	"3:[1:1,1:2]":      `position 8: worker "1" is given twice`,
	"3:[1:1]; 3:[2:1]": `position 10: fragment "3" is given twice`,
}

func TestParsePlan(t *testing.T) {
	for text, want := range goodPlans {
		plan, err := scale.ParsePlan(text)
		require.NoError(t, err, text)
		require.Equal(t, want, plan.String())
	}
	for text, want := range badPlans {
		_, err := scale.ParsePlan(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestResolve(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 1, "x > y")
	resolve := func(text string) (scale.Deltas, error) {
		plan, err := scale.ParsePlan(text)
		require.NoError(t, err)
		return plan.Resolve(c.Catalog)
	}
	deltas, err := resolve("j/x:[A:-1,2:+1]; 2:[B:0]")
	require.NoError(t, err)
	require.Equal(t, scale.Deltas{1: {1: -1, 2: 1}, 2: {2: 0}}, deltas)

	_, err = resolve("j/x:[A:1]; 1:[B:1]")
	c.Refused(err, catalog.ErrInvalid, "fragment j/x (id 1) is given twice")
	_, err = resolve("j/x:[A:0,1:1]")
	c.Refused(err, catalog.ErrInvalid, "worker A (id 1) is given twice")
}

func FuzzParsePlan(f *testing.F) {
	for _, plans := range []map[string]string{goodPlans, badPlans} {
		for text := range plans {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := scale.ParsePlan(text)
		if err != nil {
			require.True(t, errors.Is(err, catalog.ErrInvalid))
			require.ErrorContains(t, err, "at position ")
			return
		}
		again, err := scale.ParsePlan(plan.String())
		require.NoError(t, err)
		require.Equal(t, plan, again)
	})
}
