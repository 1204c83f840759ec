package cache

import (
	"encoding/binary"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/vnode"
)

// A key in Pebble is a fragment's id in four bytes, a vnode in two, one of these tags, and then,
// for data, the user's key. Tables in shared storage have the same keys.
const (
	versionTag byte = iota
	dataTag
	endTag
)

const prefixSize = 4 + 2 + 1

// clusterKey has the id of the cluster that the cache is of. It sorts before all fragments.
var clusterKey = []byte{0}

// place is one vnode of one fragment.
type place struct {
	fragment compute.FragmentID
	vnode    vnode.ID
}

func (p place) appendKey(to []byte, tag byte, key []byte) []byte {
	to = binary.BigEndian.AppendUint32(to, uint32(p.fragment))
	to = binary.BigEndian.AppendUint16(to, uint16(p.vnode))
	return append(append(to, tag), key...)
}

func (p place) key(tag byte) []byte { return p.appendKey(make([]byte, 0, prefixSize), tag, nil) }

func placeOf(key []byte) place {
	return place{compute.FragmentID(binary.BigEndian.Uint32(key)), vnode.ID(binary.BigEndian.Uint16(key[4:]))}
}
