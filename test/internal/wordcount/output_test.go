package wordcount

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCheckPassesExactOutputOnly(t *testing.T) {
	want := Counts{}
	want.Add("to be\tto\r\n")
	for output, fault := range map[string]string{
		"to\t2\nbe\t1\n":        "",
		"be\t1\n":               `"to" occurs 2 times, but its lines end at 1`,
		"to\t2\n":               `"be" occurs 1 times, but its lines end at 0`,
		"to\t1\nbe\t1\n":        "line 1 is there twice",
		"to\t3\nbe\t1\n":        "line 2 is missing",
		"to\t2\nbe\t1\nbe\t2\n": "its lines end at 2",
		"to\t2\nbe\t1\nor\t1\n": `"or" occurs 0 times`,
		"to\t2\nbe\n":           "is not a word and its count",
		"to\t2\nbe\t1":          "ends in the middle of a line",
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{"1.out": "to\t1\n", "2.out": output, "3.ready": "to\t1\n"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		if err := Check(dir, want); fault == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, fault)
		}
	}
}
