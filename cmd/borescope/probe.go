package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func probeCommand() *cobra.Command {
	var f clientFlags
	cmd := &cobra.Command{
		Use:     "probe",
		Aliases: []string{"probes"},
		Short:   "Add, list, change and remove a server's probes",
		Long: `These commands call the server at --server with the token in BORESCOPE_TOKEN, or as whoever ran login.
Where one takes a probe's ID, the start of it or the probe's link will do.`,
		Example: `  id=$(borescope probe add --service shop Cart.Add --when 'failed()')
  borescope tail $id
  borescope probe rm $id`,
		RunE: func(*cobra.Command, []string) error {
			return usagef("say what to do: add, apply, list, show, groups, edit, pause, resume or rm")
		},
	}
	f.register(cmd.PersistentFlags())
	cmd.AddCommand(
		probeAddCommand(&f), probeApplyCommand(&f), probeListCommand(&f), probeShowCommand(&f), probeGroupsCommand(&f),
		probeEditCommand(&f), probePauseCommand(&f, true), probePauseCommand(&f, false), probeRemoveCommand(&f),
	)
	return cmd
}

// calling makes a command of a function that needs a server.
func (f *clientFlags) calling(run func(*cobra.Command, *client.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := f.connect()
		if err != nil {
			return err
		}
		return f.explain(run(cmd, c, args))
	}
}

// explain says what to do about a server that gave no answer.
func (f *clientFlags) explain(err error) error {
	if f.loggedIn && hasStatus(err, http.StatusUnauthorized) {
		return fmt.Errorf("your sign-in has ended; run borescope login --server %s", strings.Join(f.servers, ","))
	}
	cause := err
	request, failed := errors.AsType[*url.Error](err)
	if failed {
		cause = request.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, unreached := errors.AsType[*net.OpError](err)
	if (failed || untrusted || unreached) && !errors.Is(err, context.Canceled) {
		hint := "check that it runs, and --server or BORESCOPE_SERVER"
		if errors.As(err, new(x509.HostnameError)) {
			hint = "call it by a name that its certificate has"
		} else if untrusted {
			hint = "name the certificate that signed it with --tls-ca"
		} else if failed && request.Op != "Get" && (!unreached || network.Op != "dial") {
			hint = "it may have made the change; look before you try again"
		}
		return fmt.Errorf("cannot reach the server at %s: %w\n%s", strings.Join(f.servers, " or "), cause, hint)
	}
	return err
}

func hasStatus(err error, status int) bool {
	e, ok := errors.AsType[*client.Error](err)
	return ok && e.Status == status
}

// typedID cuts a link to the dashboard down to its ID.
func typedID(typed string) string {
	link, _, _ := strings.Cut(strings.TrimSpace(typed), "?")
	if link == "" {
		return ""
	}
	return strings.ToLower(path.Base(link))
}

// findProbe takes an ID, the start of one, or a link to the dashboard.
func findProbe(ctx context.Context, c *client.Client, typed string) (probes.Probe, error) {
	id := typedID(typed)
	if strings.Trim(id, "./") == "" {
		return probes.Probe{}, usagef("%q is not a probe's ID", typed)
	}
	p, err := c.Probe(ctx, id)
	if !hasStatus(err, http.StatusNotFound) {
		return p, err
	}
	all, err := c.Probes(ctx)
	if err != nil {
		return p, err
	}
	var ids []string
	for _, candidate := range all {
		if strings.HasPrefix(candidate.ID, id) {
			p, ids = candidate, append(ids, candidate.ID)
		}
	}
	switch len(ids) {
	case 0:
		return p, fmt.Errorf("no probe has the ID %q; borescope probe list shows them", id)
	case 1:
		return c.Probe(ctx, p.ID) // a list has only some of what it skipped
	}
	return p, fmt.Errorf("%d probes' IDs start with %q, such as %s and %s", len(ids), id, ids[0], ids[1])
}

// findProbes finds all or none, so that a mistake in one ID changes nothing.
func findProbes(ctx context.Context, c *client.Client, typed []string) ([]probes.Probe, error) {
	var found []probes.Probe
	seen := map[string]bool{}
	for _, text := range typed {
		p, err := findProbe(ctx, c, text)
		if err != nil {
			return nil, err
		}
		if !seen[p.ID] {
			seen[p.ID], found = true, append(found, p)
		}
	}
	return found, nil
}

// completing makes a completion of a function that needs a server. It fails without a word.
func (f *clientFlags) completing(list func(context.Context, *client.Client, string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		_ = flagsFromEnv(cmd.Flags())
		c, err := f.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		return list(ctx, c, typed), cobra.ShellCompDirectiveNoFileComp
	}
}

func probeIDs(ctx context.Context, c *client.Client, typed string) (ids []string) {
	all, _ := c.Probes(ctx)
	for _, p := range all {
		if strings.HasPrefix(p.ID, typed) {
			ids = append(ids, printable(p.ID)+"\t"+printable(render.Place(&p.Spec)+" in "+render.Target(p.Target)))
		}
	}
	return ids
}

func serviceNames(ctx context.Context, c *client.Client, _ string) (names []string) {
	all, _ := client.List[probes.Service](ctx, c, "/services", nil, 0)
	for _, service := range all {
		names = append(names, printable(service.Name))
	}
	return names
}
