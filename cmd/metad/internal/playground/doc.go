// Package playground runs a daemon, three compute nodes and a word count in one
// process, for people to try commands on. They are the real ones, and talk over
// loopback as separate processes would.
//
// Everything is in one folder:
//
//	wordcount.yaml  the job
//	input/          copies of the user's files, or generated text
//	output/         what the job has published
//	data/, state/   the daemon's records, and the engine's state
//
// The input appears whole or not at all, so a playground that is stopped at any
// point carries on, with exact counts, when it is started on the same folder.
package playground
