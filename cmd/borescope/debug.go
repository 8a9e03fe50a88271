package main

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
)

func debugCommand() *cobra.Command {
	var f clientFlags
	cmd := &cobra.Command{
		Use:   "upload-debug EXECUTABLE|BUILD DEBUG_FILE",
		Short: "Give the server the debug info of a stripped executable",
		Long: `Give the server the unstripped twin, or the separate debug file, of a stripped
executable. Name the executable exactly as it ships, or its SHA-256. It needs an admin token.

If an agent runs that build, it checks at once that the two belong together, and
active probes gain their values. If none does yet, the first that does will check.`,
		Example: `  go build -o shop.debug . && objcopy --strip-all shop.debug shop
  borescope upload-debug shop shop.debug`,
		Args: cobra.ExactArgs(2),
		RunE: f.calling(func(cmd *cobra.Command, c *client.Client, args []string) error {
			build, err := buildOf(args[0])
			if err != nil {
				return err
			}
			file, err := os.Open(args[1])
			if err != nil {
				return err
			}
			defer func() { _ = file.Close() }()
			debug, err := c.PutDebug(cmd.Context(), build, file)
			switch {
			case err != nil:
				return err
			case f.json:
				return printJSON(cmd.OutOrStdout(), debug)
			case debug.Verified:
				cmd.PrintErrf("The file belongs to the build %s, and agents are taking it.\n", build)
			default:
				cmd.PrintErrf("Stored for the build %s. No agent runs that yet; the first that does will check the file.\n", build)
			}
			return nil
		}),
	}
	f.register(cmd.Flags())
	return cmd
}

// buildOf hashes an executable, or takes a hash as it is.
func buildOf(arg string) (string, error) {
	file, err := os.Open(arg)
	if sum, notHex := hex.DecodeString(arg); errors.Is(err, fs.ErrNotExist) && notHex == nil && len(sum) == sha256.Size {
		return hex.EncodeToString(sum), nil
	} else if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}
