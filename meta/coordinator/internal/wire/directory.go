package wire

import (
	"github.com/tidwall/btree"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// An entry numbers an address in the order of its announcement, from 1.
type entry uint64

// A directory holds the workers' addresses, so that a stream can be sent just those that it lacks.
type directory struct {
	last    entry
	peers   btree.Map[entry, *metadv1.Peer]
	entries btree.Map[workerslot.WorkerID, entry]
}

func (d *directory) announce(w workerslot.WorkerID, address string) {
	d.remove(w)
	d.last++
	d.entries.Set(w, d.last)
	d.peers.Set(d.last, &metadv1.Peer{WorkerId: uint32(w), Address: address})
}

func (d *directory) remove(w workerslot.WorkerID) {
	if e, listed := d.entries.Delete(w); listed {
		d.peers.Delete(e)
	}
}

// appendSince appends the addresses announced after an entry, and gives the last entry.
func (d *directory) appendSince(peers []*metadv1.Peer, known entry) ([]*metadv1.Peer, entry) {
	if known < d.last {
		d.peers.Ascend(known+1, func(_ entry, peer *metadv1.Peer) bool {
			peers = append(peers, peer)
			return true
		})
	}
	return peers, d.last
}
