package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/store"
)

func copyCommand() *cobra.Command {
	var data string
	var to store.NATS
	cmd := &cobra.Command{
		Use:   "copy --data DIR --nats URL",
		Short: "Copy a stopped server's store into NATS",
		Long: `Copy all of a stopped server's store into a JetStream that holds none yet.
Probes, snapshots and tokens keep their IDs. The store's file is only read.`,
		Example: `  borescope server copy --data /var/lib/borescope --nats nats://n1:4222`,
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if to.URL == "" {
				return usagef("name the NATS to copy into, with --nats")
			}
			if err := store.Copy(cmd.Context(), filepath.Join(data, storeFile), to); err != nil {
				return err
			}
			cmd.PrintErrln("Copied. Start the servers with --nats.")
			return nil
		},
	}
	cmd.Flags().StringVar(&data, "data", defaultServerData(), "the server's `folder`")
	registerNATS(cmd.Flags(), &to)
	return cmd
}
