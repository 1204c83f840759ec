package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

func (cc clusterCommands) mapping() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mapping FRAGMENT",
		Short: "Show which actor and worker own each vnode of a fragment",
		Long:  "Show which actor and worker own each vnode of a fragment, given as job/fragment or by id.",
		Example: `  metad mapping wordcount/count
  metad mapping wordcount/count --watch`,
		Args:              operands("FRAGMENT"),
		ValidArgsFunction: cc.daemon.completer(completeFragment),
	}
	watch := cmd.Flags().Bool("watch", false, "then print what changes, until Ctrl-C")
	return cc.daemon.calls(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if *watch {
			return cc.watchMapping(ctx, c, args[0])
		}
		mapping, err := c.Scale.GetMapping(ctx, &metadv1.GetMappingRequest{Fragment: args[0]})
		if err != nil {
			return err
		}
		cc.print(mapping, func() { cc.out.Mapping(mapping) })
		return nil
	})
}

func (cc clusterCommands) watchMapping(ctx context.Context, c *client.Client, fragment string) error {
	show := cc.out.MappingWatch()
	for update, err := range c.WatchMapping(ctx, fragment) {
		if err != nil {
			return unlessInterrupted(err)
		}
		if cc.print(update, func() { show(update) }); cc.out.Err() != nil {
			break
		}
	}
	return nil
}

func (cc clusterCommands) locate() *cobra.Command {
	return cc.daemon.calls(&cobra.Command{
		Use:   "locate FRAGMENT KEY",
		Short: "Show which actor and worker own a key",
		Example: `  metad locate wordcount/count the
  metad locate wordcount/count -- -1`,
		Args:              operands("FRAGMENT", "KEY"),
		ValidArgsFunction: cc.daemon.completer(completeFragment),
	}, func(ctx context.Context, c *client.Client, args []string) error {
		location, err := c.Scale.Locate(ctx, &metadv1.LocateRequest{Fragment: args[0], Key: []byte(args[1])})
		if err != nil {
			return err
		}
		cc.print(location, func() { cc.out.Location(location) })
		return nil
	})
}
