package metadv1

import "github.com/metad/metad/vnode"

// HashOf returns the wire's name for a hash.
func HashOf(h vnode.Hash) Hash {
	if h == vnode.Murmur2 {
		return Hash_HASH_MURMUR2
	}
	return Hash_HASH_CRC32
}

// Decode returns the hash that x names. It reports false for one that this version does not know.
func (x Hash) Decode() (vnode.Hash, bool) {
	if x == Hash_HASH_MURMUR2 {
		return vnode.Murmur2, true
	}
	return vnode.CRC32, x == Hash_HASH_UNSPECIFIED || x == Hash_HASH_CRC32
}
