package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metad/metad/api/client"
)

// A lookup returns the words that may come next on a command line, given its
// arguments so far and the start of the word. It gives none if it cannot tell.
type lookup func(ctx context.Context, c *client.Client, args []string, start string) []string

func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() != "completion" {
			continue
		}
		parent(cmd).Example = "  source <(metad completion bash)\n  metad completion fish | source"
		for _, shell := range cmd.Commands() {
			shell.Example = "  metad completion " + shell.Name() + " > metad." + shell.Name()
		}
	}
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag is not defined
	}
}

func completeChoices(cmd *cobra.Command, flag string, choices ...string) {
	completeFlag(cmd, flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// completePaths has the shell offer files for a FILE, folders for a DIR, and no path for any other flag.
func completePaths(cmd *cobra.Command) {
	for _, flags := range []*pflag.FlagSet{cmd.Flags(), cmd.PersistentFlags()} {
		flags.VisitAll(func(f *pflag.Flag) {
			placeholder, _ := pflag.UnquoteUsage(f)
			switch _, has := cmd.GetFlagCompletionFunc(f.Name); {
			case has || placeholder == "FILE":
			case placeholder == "DIR":
				completeFlag(cmd, f.Name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
			default:
				completeFlag(cmd, f.Name, cobra.NoFileCompletions)
			}
		})
	}
	for _, sub := range cmd.Commands() {
		completePaths(sub)
	}
}

// completer asks the daemon for completions.
func (r *remote) completer(find lookup) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		directive := cobra.ShellCompDirectiveNoFileComp
		_ = applyEnv(cmd) // running the command reports a bad variable
		c, err := r.connect()
		if err != nil {
			return nil, directive
		}
		defer func() { _ = c.Close() }()
		ctx, cancel := context.WithTimeout(cmd.Context(), lookupTimeout)
		defer cancel()

		words := slices.DeleteFunc(find(ctx, c, args, start), func(w string) bool { return !strings.HasPrefix(w, start) })
		if len(words) > 0 && strings.ContainsAny(words[0][len(words[0])-1:], "/:") {
			directive |= cobra.ShellCompDirectiveNoSpace // the word goes on
		}
		return words, directive
	}
}

func completeWorkers(ctx context.Context, c *client.Client, args []string, _ string) (names []string) {
	list, _ := c.ListWorkers(ctx)
	for _, w := range list.GetWorkers() {
		if !slices.Contains(args, w.Name) {
			names = append(names, w.Name)
		}
	}
	return names
}

func completeJob(ctx context.Context, c *client.Client, args []string, _ string) (names []string) {
	if len(args) > 0 {
		return nil
	}
	list, _ := c.ListJobs(ctx)
	for _, j := range list.GetJobs() {
		names = append(names, j.Name)
	}
	return names
}

func completeFragmentOfJob(ctx context.Context, c *client.Client, args []string, _ string) (names []string) {
	if len(args) == 0 {
		return nil
	}
	job, _ := c.GetJob(ctx, args[0])
	for _, f := range job.GetFragments() {
		names = append(names, f.Name)
	}
	return names
}

// completeFragment completes the job first, so that it never fetches more than one.
func completeFragment(ctx context.Context, c *client.Client, args []string, start string) []string {
	job, _, hasJob := strings.Cut(start, "/")
	if !hasJob || len(args) > 0 {
		return wrap("", completeJob(ctx, c, args, start), "/")
	}
	return wrap(job+"/", completeFragmentOfJob(ctx, c, []string{job}, start), "")
}

// completePlan completes the first fragment of a plan.
func completePlan(ctx context.Context, c *client.Client, args []string, start string) []string {
	words := completeFragment(ctx, c, args, start)
	if strings.Contains(start, "/") {
		return wrap("", words, ":")
	}
	return words
}

func wrap(before string, words []string, after string) []string {
	for i, w := range words {
		words[i] = before + w + after
	}
	return words
}
