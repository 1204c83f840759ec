package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set by the linker's -X for a build that Go cannot date by itself.
var release string

func version() string {
	module := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return cmp.Or(release, module, "(devel)")
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version of this binary",
		Example:           "  metad version",
		Args:              operands(),
		ValidArgsFunction: cobra.NoFileCompletions,
		Run: func(*cobra.Command, []string) {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			a.printFields(map[string]string{"version": version(), "go": runtime.Version(), "platform": platform},
				"metad %s, %s, %s", version(), runtime.Version(), platform)
		},
	}
}
