// Package recent keeps the recently used keys of one vnode in memory, and knows which have been written.
//
// A Go map would do the same with two pointers for each key. The garbage collector then took a fifth
// of a counting node's time, so a Table packs all its entries into one slice of bytes.
package recent
