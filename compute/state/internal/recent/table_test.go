package recent

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/compute/state/internal/checkpoint"
)

// fact is what the model knows of a key.
type fact struct {
	value   string
	present bool
	batch   uint64
}

func TestATableAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var table Table
		model, open := map[string]fact{}, uint64(1)
		draw := func() (key, value []byte, present bool) {
			key = bytes.Repeat([]byte{rapid.ByteRange('a', 'e').Draw(t, "letter")}, rapid.IntRange(0, 4).Draw(t, "letters"))
			if present = rapid.Bool().Draw(t, "present"); present {
				value = rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(t, "value")
			}
			return key, value, present
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				key, value, present := draw()
				if added := table.Write(key, value, present); model[string(key)].batch != open {
					require.Positive(t, added)
				}
				model[string(key)] = fact{string(value), present, open}
			},
			"remember": func(*rapid.T) {
				key, value, present := draw()
				if _, known := model[string(key)]; !known {
					table.Remember(key, value, present)
					model[string(key)] = fact{string(value), present, 0}
				}
			},
			"seal": func(t *rapid.T) {
				want, got := map[string]fact{}, map[string]fact{}
				for key, f := range model {
					if f.batch == open {
						want[key] = f
					}
				}
				require.Equal(t, len(want) > 0, table.HasWrites())
				number, records := table.Seal()
				var once checkpoint.Records
				require.NoError(t, records.EachLast(func(r checkpoint.Record) error {
					once = once.Append(r)
					got[string(r.Key)] = fact{string(r.Value), !r.Deleted, number}
					return nil
				}))
				require.Equal(t, want, got)
				require.Len(t, records, len(once), "a key is in the batch twice")
				open++
			},
			"evict": func(t *rapid.T) {
				target, stored := rapid.Int64Range(0, table.Size()).Draw(t, "target"), rapid.Uint64Range(0, open-1).Draw(t, "stored")
				table.Evict(target, stored)
				for key, f := range model {
					if _, _, known := table.Get([]byte(key)); !known {
						require.LessOrEqual(t, f.batch, stored, "a write that nothing else has was forgotten")
						delete(model, key)
					} else if f.batch <= stored {
						require.LessOrEqual(t, table.Size(), target, "more could have gone")
					}
				}
			},
			"": func(t *rapid.T) {
				for key, f := range model {
					value, present, known := table.Get([]byte(key))
					require.True(t, known)
					require.Equal(t, f, fact{string(value), present, f.batch})
				}
			},
		})
	})
}

func TestAValueThatKeepsGrowingWastesABoundedShare(t *testing.T) {
	var table Table
	var value []byte
	for range 10_000 {
		value = append(value, 'x')
		table.Write([]byte("list"), value, true)
	}
	require.Less(t, table.Size(), int64(5*len(value)))
}

func TestAValueCanBeWrittenUnderOtherKeysAndAppendedTo(t *testing.T) {
	var table Table
	table.Write([]byte("first"), []byte("value"), true)
	table.Write([]byte("second"), []byte("other"), true)
	value, _, _ := table.Get([]byte("first"))
	_ = append(value, bytes.Repeat([]byte{0xff}, headerSize)...)
	for i := range 1000 {
		table.Write([]byte(strconv.Itoa(i)), value, true)
	}
	for key, want := range map[string]string{"second": "other", "0": "value", "999": "value"} {
		got, _, _ := table.Get([]byte(key))
		require.Equal(t, want, string(got))
	}
}
