package define

import (
	"context"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
)

// requireSavedAs holds an encoding still: users' checkpoints are in it.
func requireSavedAs[S any](t *testing.T, value S, want string) {
	t.Helper()
	state := value
	v, err := newVariable(&state)
	require.NoError(t, err)
	encoded, err := v.Encode()
	require.NoError(t, err)
	require.Equal(t, want, string(encoded))

	require.NoError(t, v.Load(nil))
	require.Zero(t, state)
	encoded, err = v.Encode()
	require.NoError(t, err)
	require.Empty(t, encoded, "the zero value deletes the key")

	require.NoError(t, v.Load([]byte(want)))
	require.Equal(t, value, state)
}

func TestStateIsSavedInEncodingsThatNeverChange(t *testing.T) {
	type cents int64
	type account struct {
		Total  cents
		Opened time.Time
		cache  int `json:"-"`
	}
	requireSavedAs(t, uint64(300), "\xac\x02")
	requireSavedAs(t, cents(-2), "\x03")
	requireSavedAs(t, 1.5, "\x3f\xf8\x00\x00\x00\x00\x00\x00")
	requireSavedAs(t, "\xff", "\xff")
	requireSavedAs(t, []byte{0}, "\x00")
	requireSavedAs(t, true, "true")
	requireSavedAs(t, map[string]int{"a": 1}, `{"a":1}`)
	requireSavedAs(t, account{Total: 5, Opened: time.Unix(0, 0).UTC(), cache: 0}, `{"Total":5,"Opened":"1970-01-01T00:00:00Z"}`)
}

func TestStateOfAnotherTypeIsAnError(t *testing.T) {
	for _, pointer := range []any{new(uint8), new(int8), new(float64), new(struct{ A int })} {
		v, err := newVariable(pointer)
		require.NoError(t, err)
		require.ErrorContains(t, v.Load([]byte("\xac\x02")), "is not of type")
	}
}

func keyedOn[S any]() Operator {
	return Keyed(func(context.Context, Record, *S, Emit) error { return nil })
}

func TestWhatCannotBeBuilt(t *testing.T) {
	type list struct {
		Next *list
		Rest []struct{ total int }
	}
	limited := Configured(func(c struct{ Limit int }) (Operator, error) {
		if c.Limit == 0 {
			return Operator{}, errors.New("limit is required")
		}
		_ = make([]int, c.Limit)
		return keyedOn[int](), nil
	})
	for _, c := range []struct {
		op           Operator
		config, want string
	}{
		{Operator{}, `{}`, "it is the zero Operator"},
		{keyedOn[list](), `{}`, "the field total is not exported"},
		{keyedOn[map[string]any](), `{}`, "JSON does not bring back"},
		{keyedOn[int](), `{"limit": 1}`, `unknown config field "limit"; it takes none`},
		{limited, `{"limt": 1}`, `unknown config field "limt"`},
		{limited, `{"limit": "secret"}`, "must be of type int"},
		{limited, `{}`, "limit is required"},
		{limited, `{"limit": -1}`, "panic: "},
	} {
		_, err := Build(c.op, []byte(c.config))
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, err.Error(), "secret")
	}
}
