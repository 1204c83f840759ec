package checkpoint

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachSortedKeepsTheChangesToAKeyInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var records Records
	var want, got []Record
	for i := range 5000 {
		key := make([]byte, random.IntN(12)) // Two letters make keys that repeat, and that differ only late or in length.
		for j := range key {
			key[j] = byte(random.IntN(2))
		}
		record := Record{Key: key, Value: []byte(strconv.Itoa(i))}
		records, want = records.Append(record), append(want, record)
	}
	slices.SortStableFunc(want, func(a, b Record) int { return bytes.Compare(a.Key, b.Key) })

	require.NoError(t, records.EachSorted(func(r Record) error {
		got = append(got, r)
		return nil
	}))
	require.Equal(t, want, got)
	require.ErrorIs(t, records[:len(records)-1].EachSorted(nil), errMalformed)
}
