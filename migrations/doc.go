// Package migrations knows the formats in which metad has stored its records, and the steps
// between them.
//
// A store says its format in the record under catalog.FormatKey, as a decimal number. That record
// looks the same in every format, so any release can tell whether it may touch a store before it
// reads anything else, and before it stands for election.
//
// A release writes only its own format, and refuses a store in a newer one. An older store takes
// each Step that is due, in order. Steps are functions from records to records, so the caller can
// show their result, or store it in one atomic write. The package does no I/O.
//
// Format 0 is RisingWave's, and never lies in a metad store. Its step is package legacy.
package migrations
