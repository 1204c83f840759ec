package server

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

func TestPagesHoldEveryItemOnceAndAreFullButNotOverfull(t *testing.T) {
	text := strings.Repeat("x", 2*maxMessage)
	anySize := rapid.OneOf(rapid.IntRange(0, len(text)), rapid.IntRange(maxMessage/2-20, maxMessage/2))
	encoded := func(page ...*metadv1.Worker) int { return proto.Size(&metadv1.ListWorkersResponse{Workers: page}) }
	rapid.Check(t, func(t *rapid.T) {
		var items []*metadv1.Worker
		for _, size := range rapid.SliceOfN(anySize, 0, 20).Draw(t, "sizes") {
			items = append(items, &metadv1.Worker{Name: text[:size]})
		}
		var pages [][]*metadv1.Worker
		require.NoError(t, sendPages(slices.Values(items), func(page []*metadv1.Worker) error {
			pages = append(pages, page)
			return nil
		}))

		require.NotEmpty(t, pages)
		require.True(t, slices.Equal(items, slices.Concat(pages...)))
		for i, page := range pages {
			require.True(t, len(page) > 0 || len(items) == 0, "page %d is empty", i)
			require.True(t, len(page) == 1 || encoded(page...) <= maxMessage, "page %d is too large", i)
			if i+1 < len(pages) {
				require.Greater(t, encoded(page...)+encoded(pages[i+1][0])+framing*(len(page)+1), maxMessage, "page %d had room", i)
			}
		}
	})
}

func TestPagingStopsAtTheFirstError(t *testing.T) {
	large, broken, sent := &metadv1.Worker{Name: strings.Repeat("x", maxMessage)}, errors.New("broken"), 0
	err := sendPages(slices.Values([]*metadv1.Worker{large, large, large}), func([]*metadv1.Worker) error {
		sent++
		return broken
	})
	require.ErrorIs(t, err, broken)
	require.Equal(t, 1, sent)
}
