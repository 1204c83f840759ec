// Package catalog is what metad knows and stores: workers, jobs, fragments, edges and splits.
//
// Groups, dataflows and each worker's load are derived from those, and never stored.
//
// A Worker, Job, Fragment or Source is immutable once it is in a Catalog. To change one, copy it,
// change the copy and put that. Equal pointers therefore mean that nothing changed, and
// Catalog.Clone takes constant time. Any number of goroutines may read a catalog that none changes.
//
// Build and Rebuild turn a Spec into a Job, or refuse it with the field at fault and a way out.
// They only read the catalog. The limits that they apply are the Max and Min constants.
//
// A catalog remembers what was put since the last Seal. Seal returns that as a Batch, whose Write
// holds only the records that differ; LoadRecords reads them back, and skips none. The package
// does no I/O.
//
// It is one of metad's own layers. Engines and clients need only the api and compute packages.
package catalog
