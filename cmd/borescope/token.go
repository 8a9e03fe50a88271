package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/probes"
)

func tokenCommand() *cobra.Command {
	var f clientFlags
	cmd := &cobra.Command{
		Use:     "token",
		Short:   "Make, list and revoke tokens",
		Example: "  borescope token add on-call --role prober --ttl 12h",
		Args:    noArgs,
		RunE:    func(*cobra.Command, []string) error { return usagef("say what to do: add, list or rm") },
	}
	f.register(cmd.PersistentFlags())
	cmd.AddCommand(tokenAddCommand(&f), tokenListCommand(&f), tokenRemoveCommand(&f))
	return cmd
}

func tokenAddCommand(f *clientFlags) *cobra.Command {
	var ask probes.NewToken
	cmd := &cobra.Command{
		Use:     "add NAME",
		Aliases: []string{"create"},
		Short:   "Make a token, and print its secret this once",
		Example: `  borescope token add on-call --role prober --service shop --ttl 12h
  borescope token add web-1 --role agent --host web-1`,
		Args: cobra.ExactArgs(1),
		RunE: f.calling(func(cmd *cobra.Command, c *client.Client, args []string) error {
			ask.Name = args[0]
			t, err := c.CreateToken(cmd.Context(), ask)
			if err != nil {
				return err
			}
			if f.json {
				return printJSON(cmd.OutOrStdout(), t)
			}
			cmd.PrintErrf("Made the %s token %s. Its secret will not be shown again.\n", printable(string(t.Role)), printable(t.ID))
			_, err = fmt.Fprintln(cmd.OutOrStdout(), printable(t.Secret))
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&ask.Role), "role", string(probes.RoleViewer), "viewer, prober, admin or agent")
	flags.StringVar(&ask.TTL, "ttl", "", "how long it lasts, as a `duration` (default: until it is revoked)")
	flags.StringSliceVar(&ask.Services, "service", nil, "limit a viewer or a prober to this `service` (repeats)")
	flags.StringSliceVar(&ask.Namespaces, "namespace", nil, "limit a viewer or a prober to this Kubernetes `namespace` (repeats)")
	flags.StringVar(&ask.Host, "host", "", "limit an agent to this `name`")
	completeWith(cmd, "role", "viewer", "prober", "admin", "agent")
	return cmd
}

func tokenListCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List tokens, and the people who are signed in",
		Example: "  borescope token list --json",
		Args:    noArgs,
		RunE: f.calling(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			tokens, err := c.Tokens(cmd.Context())
			if err != nil {
				return err
			}
			if f.json {
				return printJSON(cmd.OutOrStdout(), tokens)
			}
			return printTokens(cmd.OutOrStdout(), tokens)
		}),
	}
}

func printTokens(out io.Writer, tokens []probes.Token) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, "ID\tNAME\tROLE\tLIMITED TO\tEXPIRES") // Flush reports it
	for _, t := range tokens {
		expires := "never"
		if !t.ExpiresAt.IsZero() {
			expires = t.ExpiresAt.Local().Format(time.DateTime)
		}
		if t.Subject != "" {
			t.Name += " (signed in)"
		}
		limit := cmp.Or(t.Host, scope(t.Services, t.Namespaces), "-")
		_, _ = fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n",
			printable(t.ID), printable(t.Name), printable(string(t.Role)), printable(limit), expires)
	}
	return w.Flush()
}

// scope says in a few words what a token is limited to, if anything.
func scope(services, namespaces []string) string {
	text := strings.Join(services, ", ")
	if len(namespaces) > 0 {
		text = cmp.Or(text, "anything") + " in " + strings.Join(namespaces, ", ")
	}
	return text
}

func tokenRemoveCommand(f *clientFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "rm ID|NAME...",
		Aliases: []string{"revoke"},
		Short:   "Revoke tokens or sign people out, and end their sessions and connections",
		Example: "  borescope token rm on-call",
		Args:    cobra.MinimumNArgs(1),
		RunE: f.calling(func(cmd *cobra.Command, c *client.Client, args []string) error {
			tokens, err := c.Tokens(cmd.Context())
			for i := 0; err == nil && i < len(args); i++ {
				var id string
				if id, err = findToken(tokens, strings.TrimSpace(args[i])); err == nil {
					err = c.DeleteToken(cmd.Context(), id)
				}
			}
			return err
		}),
	}
}

func findToken(tokens []probes.Token, typed string) (string, error) {
	var named []string
	for _, t := range tokens {
		if strings.EqualFold(t.ID, typed) {
			return t.ID, nil
		}
		if strings.EqualFold(t.Name, typed) {
			named = append(named, t.ID)
		}
	}
	switch len(named) {
	case 0:
		return "", fmt.Errorf("no token has the ID or the name %q", typed)
	case 1:
		return named[0], nil
	}
	return "", fmt.Errorf("%d tokens are named %q; give one of their IDs: %s", len(named), typed, strings.Join(named, ", "))
}
