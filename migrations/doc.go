// Package migrations knows the formats in which metad has stored its records.
//
// A store says its format in the record under catalog.FormatKey, as a decimal number. That record
// looks the same in every format, so any release can tell whether it may touch a store before it
// reads anything else, and before it stands for election.
//
// A release writes only the Current format, and refuses a store in a newer one. The package does no I/O.
package migrations
