// Package node makes a program a compute node like metad compute, with operators of its own.
//
//	func main() {
//		node.Main(engine.Config{Operators: map[string]engine.Operator{"total": engine.Keyed(total)}})
//	}
//
// A program that has a command line of its own, or must stay small, calls engine.Run instead.
package node

import (
	"os"
	"path/filepath"

	"github.com/metad/metad/cmd/metad/internal/cli"
	"github.com/metad/metad/compute/engine"
)

// Main runs a node and exits. The program has the flags, variables, signals and exit codes of metad compute,
// and its operators and sources, Kafka's included. Of own it takes Operators, Sources and Tap: flags set the rest.
func Main(own engine.Config) {
	os.Exit(cli.NodeMain(filepath.Base(os.Args[0]), own, os.Args[1:], os.Stdout, os.Stderr))
}
