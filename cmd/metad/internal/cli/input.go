package cli

import (
	"io"
	"os"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
)

func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	file, err := os.Open(path)
	return file, errors.WithHint(err, "Give the path of a file, or - for standard input.")
}

// readFile parses a file, or standard input if the path is "-".
func readFile[T any](cmd *cobra.Command, path string, parse func(name string, r io.Reader) (T, error)) (T, error) {
	f, err := openInput(cmd, path)
	if err != nil {
		var none T
		return none, err
	}
	defer func() { _ = f.Close() }()
	if path == "-" {
		path = "standard input"
	}
	return parse(path, f)
}
