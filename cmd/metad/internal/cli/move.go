package cli

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

// maxMovesFile is as much as one request may hold.
const maxMovesFile = 80 << 20

func (lc layoutCommands) move() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move FRAGMENT [VNODES] --to WORKER | --from FILE",
		Short: "Hand vnodes or splits to another actor, while data flows",
		Long: `Hand vnodes or splits to another actor of their fragment, all or nothing. No job
restarts, no actor is added or removed, and no_shuffle partners move along.

VNODES is a list such as 224 or 0-15,224. A FILE is what a dry run of
'metad rebalance --by load' prints with -o json, and is applied exactly.`,
		Example: `  metad move wordcount/count 0-15,224 --to w3
  metad move wordcount/read --split orders/7 --to w2 --dry-run
  metad move --from moves.json`,
		ValidArgsFunction: lc.daemon.completer(completeFragment),
	}
	request, transfer := &metadv1.MoveRequest{}, &metadv1.Transfer{}
	cmd.Flags().StringVar(&transfer.Worker, "to", "", "the `WORKER` that gets them, which must have an actor of the fragment")
	cmd.Flags().Uint32Var(&transfer.ActorId, "actor", 0, "the `ID` of the actor on that worker; by default, its least loaded")
	cmd.Flags().StringArrayVar(&transfer.Splits, "split", nil, "move the split with this `ID`; may be repeated")
	from := cmd.Flags().String("from", "", "read the moves from a `FILE`, or - for standard input")
	revision := cmd.Flags().Uint64("revision", 0, "refuse if the job has changed since revision `N`; overrides the file's")
	dryRunFlag(cmd, &request.DryRun)
	completeFlag(cmd, "to", lc.daemon.completer(completeWorkers))

	cmd.PreRunE = func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case *from == "":
			request.Transfers, err = []*metadv1.Transfer{transfer}, readTransfer(cmd, args, transfer)
		case len(args) > 0 || transfer.Worker != "" || transfer.ActorId != 0 || len(transfer.Splits) > 0:
			err = usagef("give a FRAGMENT and --to, or --from, not both")
		default:
			var planned *metadv1.Outcome
			planned, err = readFile(cmd, *from, readMoves)
			if request.Transfers = planned.GetTransfers(); planned.GetRevision() != 0 {
				request.Revision = &planned.Revision
			}
		}
		if cmd.Flags().Changed("revision") {
			request.Revision = revision
		}
		return err
	}
	return lc.daemon.changes(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		request.RequestId = lc.daemon.requestID
		outcome, err := c.Balance.Move(ctx, request)
		if err != nil {
			return err
		}
		lc.printMoves(ctx, c, outcome, "vnode or split", "Moved")
		return nil
	})
}

// readTransfer completes a transfer from the arguments.
func readTransfer(cmd *cobra.Command, args []string, t *metadv1.Transfer) error {
	switch {
	case len(args) > 2:
		return errors.WithHint(usagef("%s takes a FRAGMENT and VNODES, and here are %d arguments", cmd.CommandPath(), len(args)),
			"Join the vnodes with commas, as in 0-15,224.")
	case len(args) == 0 || len(args) == 1 && len(t.Splits) == 0:
		return usagef("%s needs a FRAGMENT with VNODES or --split, or else --from FILE", cmd.CommandPath())
	case t.Worker == "":
		return usagef("%s needs --to WORKER", cmd.CommandPath())
	}
	if t.Fragment = args[0]; len(args) == 1 {
		return nil
	}
	for run := range strings.SplitSeq(args[1], ",") {
		from, to, isRange := strings.Cut(run, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(strings.TrimSpace(from), 10, 32)
		last, errLast := strconv.ParseUint(strings.TrimSpace(to), 10, 32)
		if errFirst != nil || errLast != nil || first > last {
			return errors.WithHint(usagef("%.40q is neither a vnode nor a range of them", run), "Write VNODES as 224 or 0-15,224.")
		}
		t.Vnodes = append(t.Vnodes, &metadv1.VnodeRange{First: uint32(first), Last: uint32(last)})
	}
	return nil
}

func readMoves(name string, r io.Reader) (*metadv1.Outcome, error) {
	const hint = "Make the file with: metad rebalance --by load --dry-run -o json"
	text, err := io.ReadAll(io.LimitReader(r, maxMovesFile))
	if err != nil {
		return nil, errors.Wrapf(err, "reading %s", name)
	}
	planned := &metadv1.Outcome{}
	if err := protojson.Unmarshal(text, planned); err != nil {
		return nil, errors.WithHint(errors.Wrapf(err, "%s is not the JSON of a dry run", name), hint)
	}
	if len(planned.GetTransfers()) == 0 {
		return nil, errors.WithHint(errors.Newf("%s has no transfers, so there is nothing to move", name), hint)
	}
	return planned, nil
}
