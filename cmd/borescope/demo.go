//go:build linux

package main

import (
	"log/slog"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/borescope/borescope/internal/demo"
)

func demoCommand() *cobra.Command {
	var f localFlags
	f.register(pflag.NewFlagSet("", pflag.ContinueOnError)) // for local's defaults
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try borescope on a small shop with four bugs",
		Long: `Demo runs a server, an agent and a small web shop with customers of its own, all
on loopback, and prints a link to the dashboard. Some checkouts fail, some goods
are given away, some checkouts are slow and receipts stop going out; the shop's
log does not say why. docs/tutorial.md finds the four causes in a few minutes.`,
		Example: "  sudo borescope demo",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			if f.data == "" {
				if f.data, err = os.MkdirTemp("", "borescope-demo-"); err != nil {
					return err
				}
				defer func() { _ = os.RemoveAll(f.data) }()
			}
			f.server.embedded = demo.Source()
			shop := exec.Command(self, "demo", "shop") //nolint:noctx,gosec // this program, which runLocal ends gently
			shop.Env = append(os.Environ(), "BORESCOPE_SERVICE="+demo.Service)
			return runLocal(cmd, &f, shop)
		},
	}
	cmd.Flags().StringVar(&f.server.listen, "listen", f.server.listen, "`address` to listen on")
	cmd.Flags().StringVar(&f.data, "data", "", "`folder` to keep probes, snapshots and tokens in; without it nothing is kept")
	cmd.AddCommand(&cobra.Command{
		Use:    "shop",
		Hidden: true,
		Args:   noArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return demo.Run(cmd.Context(), slog.Default()) },
	})
	return cmd
}
