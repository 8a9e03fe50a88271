package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
)

func probeGroupsCommand(server *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "groups ID",
		Short: "Sum up the errors or panics that a probe has caught",
		Long: `Groups counts the snapshots of a probe that has --errors or --panics by origin
and type. It marks as new what only the service's newest build has.`,
		Example:           "  borescope probe groups k3xw",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: server.completing(probeIDs),
		RunE: server.calling(func(cmd *cobra.Command, c *client.Client, args []string) error {
			p, err := findProbe(cmd.Context(), c, args[0])
			if err != nil {
				return err
			}
			groups, partial, err := c.Groups(cmd.Context(), p.ID)
			if partial {
				cmd.PrintErrln("warning: there were too many snapshots to count them all")
			}
			switch {
			case err != nil:
				return err
			case server.json:
				return printJSON(cmd.OutOrStdout(), groups)
			case len(groups) == 0:
				cmd.PrintErrln("It has caught nothing.", printable(render.Why(&p)))
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), render.Style{}.Groups(groups))
			return err
		}),
	}
}
