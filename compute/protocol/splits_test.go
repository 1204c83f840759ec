package protocol_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute/protocol"
)

func assign(ids ...string) string {
	text := ""
	for _, id := range ids {
		text += fmt.Sprintf(`splits{actor_id:1 id:%q}`, id)
	}
	return `assign_splits{job_id:1 fragment_id:10 ` + text + `}`
}

// assigned completes the one new order, an Assign, and returns its splits.
func (s *story) assigned() (ids []string) {
	s.Helper()
	for _, split := range s.do("Assign").(protocol.Assign).Splits {
		ids = append(ids, split.ID)
	}
	return ids
}

func TestASplitIsKnownUntilTheCommitThatFinishesIt(t *testing.T) {
	s := running(t)
	const barrier, ack = `barrier{epoch:6 previous_epoch:5 job_ids:1}`, `acks{epoch:6 job_ids:1 finished_splits{fragment_id:10 ids:"a"}}`
	s.step(assign("a", "b", "a"), barrier)
	require.Equal(t, []string{"a", "b"}, s.assigned())
	s.orders("Barrier")
	s.finish("Barrier", protocol.Result{Finished: []protocol.SplitIDs{{Fragment: 10, IDs: []string{"a", "a", "unknown"}}}})
	s.reports(ack)

	s.attach(2)
	s.step(`commit{epoch:5 job_ids:1}`, assign("a", "b"), barrier)
	s.reports(ack)
	s.quiet()

	s.step(`commit{epoch:6 job_ids:1}`, assign("a", "b"))
	s.do("Commit")
	require.Equal(t, []string{"a"}, s.assigned())
}

func TestAReleasedSplitCanComeBack(t *testing.T) {
	s := running(t)
	s.step(assign("a", "b"), `prepare{change_id:2 job_id:1 run:1 released_splits{fragment_id:10 ids:"a"}}`)
	s.do("Assign")
	s.do("Prepare")
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1 change_id:2}`, assign("a", "b", "c"))
	s.do("Barrier")
	s.orders()
	s.step(`commit{epoch:6 job_ids:1}`, assign("a", "b", "c"))
	s.do("Commit")
	require.Equal(t, []string{"c"}, s.assigned())
	require.Equal(t, []string{"a"}, s.assigned())
}

func TestWithdrawnSplitsFinishAtTheNextBarrier(t *testing.T) {
	s := running(t)
	const withdraw = `assign_splits{job_id:1 fragment_id:10 end:true
		splits{actor_id:1 id:"a" withdrawn:true} splits{actor_id:1 id:"new" withdrawn:true}}`
	s.step(assign("a"), `barrier{epoch:6 previous_epoch:5 job_ids:1}`, withdraw, withdraw)
	s.do("Assign")
	s.do("Barrier")
	require.Equal(t, protocol.Assign{Fragment: 10, Withdrawn: []string{"a", "new"}, End: true}, s.do("Assign"))
	s.reports(`acks{epoch:6 job_ids:1}`)
	s.step(`commit{epoch:6 job_ids:1}`, `barrier{epoch:7 previous_epoch:6 job_ids:1}`)
	s.do("Commit")
	s.do("Barrier")
	s.reports(`acks{epoch:7 job_ids:1 finished_splits{fragment_id:10 ids:["a","new"]}}`)
}

func TestHungerIsToldOnceAndWhenABarrierCanStart(t *testing.T) {
	s := running(t)
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	run := s.orders("Barrier")[0].Run
	s.m.Hungry(run)
	s.finish("Barrier", ok)
	s.reports(`acks{epoch:6 job_ids:1}`)
	s.step(`commit{epoch:6 job_ids:1}`)
	s.do("Commit")
	s.reports(`hungry_job_ids:1`)
	s.m.Hungry(run)
	s.quiet()
	s.attach(2)
	s.reports(`hungry_job_ids:1`)
}

func TestListings(t *testing.T) {
	list := func(id int) string {
		return fmt.Sprintf(`list_splits{listing_id:%d job_id:1 fragment_id:10 limit:1 cursor:"%d"}`, id, id)
	}
	found := func(id string) protocol.Result {
		return protocol.Result{Listing: protocol.Listing{Splits: []protocol.Split{{ID: id}}, More: true}}
	}
	s := running(t)
	s.step(list(1), list(1), list(2), list(3), `barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	s.orders("List", "Barrier")
	s.finish("Barrier", ok)
	s.reports(`acks{epoch:6 job_ids:1}`)

	s.finish("List", found("superseded"))
	require.Equal(t, []byte("3"), s.orders("List")[0].Task.(protocol.List).Cursor)
	s.finish("List", found("a"))
	const answer = `listings{listing_id:3 fragment_id:10 splits{id:"a"} has_more:true}`
	s.reports(answer)
	s.step(list(3))
	s.reports(answer)

	s.step(list(4))
	s.orders("List")
	s.finish("List", found("\xff"))
	require.Contains(t, s.m.Report().GetListings()[0].GetError(), "UTF-8")

	s.step(list(5))
	s.orders("List")
	s.finish("List", protocol.Result{Listing: protocol.Listing{Withdrawn: slices.Repeat([]string{strings.Repeat("x", 4096)}, 5000)}})
	require.Contains(t, s.m.Report().GetListings()[0].GetError(), "over 16 MiB", "it would break the stream that all jobs share")
}
