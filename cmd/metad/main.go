// Command metad is the daemon, the reference compute node and the command line
// that talks to them. Run "metad --help" to see what it does.
package main

import (
	"os"

	_ "golang.org/x/crypto/x509roots/fallback" // for an image that has no authorities of its own

	"github.com/metad/metad/cmd/metad/internal/cli"
	_ "github.com/metad/metad/internal/tuning"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
