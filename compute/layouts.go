package compute

import (
	"encoding/binary"
	"runtime"
	"sync"
	"weak"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// sharedLayouts lets all the workers and jobs of a process decode and hold a layout
// once. That is safe because layouts are immutable.
var sharedLayouts = layoutCache{byContent: map[string]weak.Pointer[workerslot.Layout]{}}

// layoutCache keeps each layout for as long as something else refers to it.
type layoutCache struct {
	mu        sync.Mutex
	byContent map[string]weak.Pointer[workerslot.Layout]
}

func (c *layoutCache) decode(sent *metadv1.Layout) (*workerslot.Layout, error) {
	content := make([]byte, 0, 2048)
	for _, list := range [][]uint32{sent.GetActorIds(), sent.GetWorkerIds(), sent.GetRunLengths(), sent.GetRunActors()} {
		content = binary.AppendUvarint(content, uint64(len(list)))
		for _, n := range list {
			content = binary.AppendUvarint(content, uint64(n))
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if layout := c.byContent[string(content)].Value(); layout != nil {
		return layout, nil
	}
	layout, err := protocol.DecodeLayout(sent)
	if err != nil {
		return nil, err
	}
	key := string(content)
	c.byContent[key] = weak.Make(layout)
	runtime.AddCleanup(layout, c.evict, key)
	return layout, nil
}

func (c *layoutCache) evict(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byContent[key].Value() == nil { // It may have been decoded again since.
		delete(c.byContent, key)
	}
}
