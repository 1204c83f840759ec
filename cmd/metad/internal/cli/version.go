package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

const platform = runtime.GOOS + "/" + runtime.GOARCH

// release is set by the linker's -X for a build that Go cannot date by itself.
var release string

func version() string {
	module := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return cmp.Or(release, module, "(devel)")
}

func versionLine() string {
	return fmt.Sprintf("metad %s, %s, %s", version(), runtime.Version(), platform)
}

func versionCommand(con *console) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version of this binary",
		Example:           "  metad version",
		Args:              operands(),
		ValidArgsFunction: cobra.NoFileCompletions,
		Run: func(cmd *cobra.Command, _ []string) {
			if typed(cmd, "addr") {
				con.warnOfIdleFlag("addr", "this is the version of the command, and no daemon is asked")
			}
			con.printFields(map[string]string{"version": version(), "go": runtime.Version(), "platform": platform}, "%s", versionLine())
		},
	}
}
