package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
)

func backupCommand() *cobra.Command {
	var f clientFlags
	cmd := &cobra.Command{
		Use:   "backup [FILE]",
		Short: "Save a running server's store to a file",
		Long: `Save a running server's store, as it is at one moment, to FILE, or else to
standard output. It needs an admin token. The file holds captured values.

To restore it, stop the server and copy the file into its data folder as ` + storeFile + `.`,
		Example: "  borescope backup /backups/borescope.db",
		Args:    cobra.MaximumNArgs(1),
		RunE: f.calling(func(cmd *cobra.Command, c *client.Client, args []string) error {
			if len(args) == 0 || args[0] == "-" {
				if info, err := os.Stdout.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
					return usagef("a backup is not text; name a file, or redirect standard output")
				}
				_, err := c.Backup(cmd.Context(), cmd.OutOrStdout())
				return err
			}
			size, err := saveBackup(cmd.Context(), c, args[0])
			if err != nil {
				return err
			}
			if f.json {
				return printJSON(cmd.OutOrStdout(), map[string]any{"file": args[0], "size": size})
			}
			cmd.PrintErrf("Saved %s to %s\n", humanize.IBytes(uint64(size)), args[0])
			return nil
		}),
	}
	f.register(cmd.Flags())
	return cmd
}

// saveBackup replaces the file only with a whole backup.
func saveBackup(ctx context.Context, c *client.Client, path string) (int64, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return 0, usagef("%s is not a plain file; name one, or - for standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".borescope-backup-")
	if err != nil {
		return 0, fmt.Errorf("write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(file.Name()) }()
	size, err := c.Backup(ctx, file)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(file.Name(), path)
}
