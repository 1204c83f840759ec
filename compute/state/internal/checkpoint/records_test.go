package checkpoint

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachLastGivesTheLastChangeOfEachKeyInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var records Records
	var got []Record
	last := map[string]Record{}
	for i := range 5000 {
		key := make([]byte, random.IntN(12)) // Two letters make keys that repeat, and that differ only late or in length.
		for j := range key {
			key[j] = byte(random.IntN(2))
		}
		record := Record{Key: key, Value: []byte(strconv.Itoa(i))}
		records, last[string(key)] = records.Append(record), record
	}
	want := slices.SortedFunc(maps.Values(last), func(a, b Record) int { return bytes.Compare(a.Key, b.Key) })

	require.NoError(t, records.EachLast(func(r Record) error {
		got = append(got, r)
		return nil
	}))
	require.Equal(t, want, got)
	require.ErrorIs(t, records[:len(records)-1].EachLast(nil), errMalformed)
}
