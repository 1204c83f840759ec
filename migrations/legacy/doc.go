// Package legacy is the step from format 0 to the current format: it drops parallel units.
//
// Format 0 is how RisingWave kept workers and jobs in etcd up to mid-2024. Each worker had stored,
// global parallel units, each actor was bound to one, and each fragment stored a mapping from
// vnodes to units. [Import] reads a dump of such a store:
//
//   - A worker's units become its parallelism, and an actor's unit becomes its worker.
//   - A stored mapping is dropped, once it is known to agree with the actors on every vnode's worker.
//   - Ids, bitmaps, edges, policies, cordons and splits are kept. New ids start above them.
//   - The result loads as a catalog. A dump that could not give one is refused, naming the record.
//
// That carries placement over and no more: plans and state stay behind. The same dump always
// gives the same records.
package legacy
