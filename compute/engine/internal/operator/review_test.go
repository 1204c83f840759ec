package operator

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/workerslot"
)

func TestReview(t *testing.T) {
	env := Env{Files: newEnv(t).Files}
	unlisted, begun, ended := compute.Redefinition{}, compute.Redefinition{Cursor: []byte("1")}, compute.Redefinition{ListingEnded: true}
	for _, c := range []struct {
		before, after string // An operator, and its config.
		listing       compute.Redefinition
		loss, refusal string
	}{
		{before: `count`, after: `pass`, loss: "operator pass does not keep the state of count"},
		{before: `count`, after: ``, loss: "operator pass does not keep the state of count"},
		{before: `count`, after: `sink {"path": "out"}`, loss: "operator sink does not keep"},
		{before: `count`, after: `sequence`, loss: "operator sequence does not keep"},
		{before: `sequence`, after: `count`, loss: "operator count does not keep"},
		{before: `foreign`, after: `pass`, loss: "cannot make operator foreign"},
		{before: `count`, after: `count {}`},
		{before: `pass`, after: `count`},
		{before: ``, after: `pass`},
		{before: `words`, after: `pass`},
		{before: `sink {"path": "a"}`, after: `sink {"path": "b"}`},
		{before: `count`, after: `cuont`, refusal: `unknown operator "cuont"`},
		{before: `sequence`, after: `files {"path": "a"}`, refusal: "operator files cannot read the splits of sequence"},

		{before: `files {"path": "a"}`, after: `files {"path": "b"}`, listing: unlisted},
		{before: `files {"path": "a"}`, after: `files {"path": "./a/", "rate": 5, "skip_lost": true}`, listing: ended},
		{before: `files {"path": "a"}`, after: `files {"path": "b"}`, listing: begun, refusal: `its path cannot become "b"; give the new source another name`},
		{before: `files {"path": "a"}`, after: `files {"path": "b"}`, listing: ended, refusal: `its path cannot become "b"`},
		{before: `files {"path": "a"}`, after: `files {"path": "a", "follow": true}`, listing: begun},
		{before: `files {"path": "a"}`, after: `files {"path": "a", "follow": true}`, listing: ended, refusal: "follow would find no new file"},
		{before: `files {"path": "a", "follow": true}`, after: `files {"path": "a"}`, listing: begun},
		{before: `sequence {"splits": 2}`, after: `sequence {"splits": 3}`, listing: begun},
		{before: `sequence {"splits": 2}`, after: `sequence {"splits": 3}`, listing: ended, refusal: "their number cannot become 3"},
		{before: `sequence {"splits": 2}`, after: `sequence {"splits": 1}`, listing: begun, refusal: "their number cannot become 1"},
	} {
		define := func(text string) compute.Fragment {
			operator, config, _ := strings.Cut(text, " ")
			return definition(operator, config)
		}
		after, next := plan(workerslot.Counts{1: 1}), define(c.after)
		next.Layout, c.listing.Before = after.Fragments[0].Layout, define(c.before)
		after.Fragments[0] = next
		losses, err := Review(env, compute.Review{After: after, Redefined: []compute.Redefinition{c.listing}})

		name := c.before + " to " + c.after
		switch {
		case c.refusal != "":
			require.ErrorContains(t, err, c.refusal, name)
		case c.loss != "":
			require.NoError(t, err, name)
			require.Len(t, losses, 1, name)
			require.Contains(t, losses[0].Reason, c.loss, name)
		default:
			require.NoError(t, err, name)
			require.Empty(t, losses, name)
		}
	}
}
