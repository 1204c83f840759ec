package server

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

func (s clusterService) ListEvents(r *metadv1.ListEventsRequest, wire metadv1.ClusterService_ListEventsServer) error {
	after := r.GetAfter()
	sendNew := func(view *coordinator.View) error {
		for e := range view.Catalog.Events(after) {
			if after = e.Sequence; !selects(r, e) {
				continue
			}
			if err := wire.Send(&metadv1.Event{
				Sequence: e.Sequence, Time: timestamppb.New(e.Time), Kind: e.Kind, Subject: e.Subject, Message: e.Message, Caller: e.Caller,
			}); err != nil {
				return err
			}
		}
		return nil
	}
	if r.GetFollow() {
		return s.watch(wire.Context(), sendNew)
	}
	view, err := s.view()
	if err != nil {
		return err
	}
	return sendNew(view)
}

func selects(r *metadv1.ListEventsRequest, e catalog.Event) bool {
	subjects := r.GetJob()
	if strings.HasPrefix(e.Kind, "worker_") { // a job and a worker can have the same name
		subjects = r.GetWorker()
	}
	return (len(r.GetKind()) == 0 || slices.Contains(r.GetKind(), e.Kind)) &&
		(len(r.GetJob())+len(r.GetWorker()) == 0 || slices.Contains(subjects, e.Subject))
}
