// Package test holds the rules of the tree: which folder may import which, and which packages
// must stay free of I/O and clocks. The folders below it test the parts together.
//
//	api        the gRPC API, against the daemon and compute nodes in one process
//	cli        the commands, as scripts
//	client     the Go client, against daemons that fail
//	sim        the coordinator and the workers' protocol, in a seeded simulator
//	system     the built binary, as processes that are killed and frozen
//	release    the released binary beside this one, and the upgrade from it
//	security   tokens, TLS, and where a job's paths may lead
//	storage    backup, restore, import, and a frozen store of each format
//	web        the JSON API, the probes, the metrics, and the dashboard in a browser
//	bench      the measurements of docs/performance.md
//	internal   what those share: processes, waiting, and a word count that must be exact
//	metadtest  the helper that users import, to start metad in tests of their own
package test
