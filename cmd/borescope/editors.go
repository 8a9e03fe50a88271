package main

import (
	"os/signal"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/dapserver"
	"github.com/borescope/borescope/internal/mcpserver"
)

func mcpCommand() *cobra.Command {
	var f clientFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Give a coding agent tools, by the Model Context Protocol on standard input and output",
		Long: `A coding agent starts this command. Its tools call --server with the token in
BORESCOPE_TOKEN, or as whoever ran borescope login. The server also has them at /mcp.`,
		Example: "  borescope mcp --server https://borescope.example.com",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			err := mcpserver.New(ctx, buildVersion(), f.connectLater()).Run(ctx, &mcp.StdioTransport{})
			if ctx.Err() != nil {
				return nil
			}
			return err
		},
	}
	f.register(cmd.Flags())
	return cmd
}

func dapCommand() *cobra.Command {
	var f clientFlags
	cmd := &cobra.Command{
		Use:   "dap",
		Short: "Be an editor's debugger, by the Debug Adapter Protocol on standard input and output",
		Long: `An editor starts this command. Its breakpoints become probes on --server, placed with
the token in BORESCOPE_TOKEN, or as whoever ran borescope login. Nothing is stopped.`,
		Example: "  borescope dap --server https://borescope.example.com",
		Args:    noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return dapserver.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), f.connectLater())
		},
	}
	f.register(cmd.Flags())
	return cmd
}

// connectLater is for a command that another program starts. It fails only when it is used, so
// that the cause reaches the user through that program, and a later login needs no restart.
func (f *clientFlags) connectLater() func() (*client.Client, error) {
	// If that program dies, a write must fail and not end this process, which has probes to remove.
	signal.Ignore(syscall.SIGPIPE)
	c, err := f.connectAs(func() (string, error) { return "", nil })
	return func() (*client.Client, error) {
		if err != nil {
			return nil, err
		}
		token, err := new(*f).token()
		return c.As(token), err
	}
}
