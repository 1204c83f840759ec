package driver

import (
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator"
)

// encodeShared encodes once each Prepare that goes to several workers, where each stream would do it
// again. The bytes take its place as an item's unknown fields, which are sent as they are.
func encodeShared(sends []coordinator.Send) {
	encoded := map[*metadv1.Prepare]*metadv1.Item{}
	for _, send := range sends {
		items := send.Message.GetStep().GetItems()
		for i, item := range items {
			prepare := item.GetPrepare()
			if prepare == nil {
				continue
			}
			switch raw, seen := encoded[prepare]; {
			case !seen:
				encoded[prepare] = nil // if it is the only one, its stream's goroutine can do the work
			case raw == nil:
				items[i] = rawItem(item)
				encoded[prepare] = items[i]
			default:
				items[i] = raw
			}
		}
	}
}

func rawItem(item *metadv1.Item) *metadv1.Item {
	data, err := proto.Marshal(item)
	if err != nil {
		return item // and its stream will report that
	}
	raw := &metadv1.Item{}
	raw.ProtoReflect().SetUnknown(data)
	return raw
}
