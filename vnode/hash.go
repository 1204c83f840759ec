package vnode

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"unsafe"
)

// A Hash is how a job maps keys to vnodes. It is set when the job is created.
type Hash uint8

const (
	// CRC32 is the default, and the hash of [Of].
	CRC32 Hash = iota
	// Murmur2 is the hash of Kafka's default partitioner. With as many vnodes as a topic has
	// partitions, a key's vnode is its partition.
	Murmur2
)

// String returns the hash's name in a job's file.
func (h Hash) String() string {
	switch h {
	case CRC32:
		return "crc32"
	case Murmur2:
		return "murmur2"
	}
	return fmt.Sprintf("hash %d", uint8(h))
}

// Of returns the vnode of key among count vnodes. The count must be from 1 to [MaxCount].
func (h Hash) Of(key []byte, count int) ID {
	if h == Murmur2 {
		return ID(murmur2(key) & math.MaxInt32 % uint32(count)) // Kafka clears the sign bit of a Java int.
	}
	return Of(key, count)
}

// OfString is [Hash.Of] for a string. It does not allocate.
func (h Hash) OfString(key string, count int) ID {
	// A hash only reads, but the checksum's argument escapes, so []byte(key) would copy.
	return h.Of(unsafe.Slice(unsafe.StringData(key), len(key)), count)
}

// checksum is CRC-32 (IEEE). For a short key, the library takes as long to choose its method as to apply it.
func checksum(key []byte) uint32 {
	if len(key) >= 16 {
		return crc32.ChecksumIEEE(key)
	}
	sum, table := ^uint32(0), crc32.IEEETable
	for _, b := range key {
		sum = table[byte(sum)^b] ^ sum>>8
	}
	return ^sum
}

// murmur2 is Austin Appleby's 32-bit MurmurHash2, with the seed that Kafka uses.
func murmur2(key []byte) uint32 {
	const seed, multiplier = 0x9747b28c, 0x5bd1e995
	sum := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		word := binary.LittleEndian.Uint32(key) * multiplier
		sum = sum*multiplier ^ (word^word>>24)*multiplier
	}
	if len(key) > 0 {
		var rest [4]byte
		copy(rest[:], key)
		sum = (sum ^ binary.LittleEndian.Uint32(rest[:])) * multiplier
	}
	sum = (sum ^ sum>>13) * multiplier
	return sum ^ sum>>15
}
