package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/probefile"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

// A filedProbe is a probe from a file, and what the server made of it in a dry run.
type filedProbe struct {
	probefile.Probe
	file    string
	checked probes.Probe
}

// where names the line of the field that err is about, or else the probe's first.
func (p *filedProbe) where(err error) string {
	field := ""
	if refusal, ok := errors.AsType[*probes.Refusal](err); ok {
		field = refusal.Field
	}
	return fmt.Sprintf("%s, line %d", p.file, p.Line(field))
}

func probeApplyCommand(server *clientFlags) *cobra.Command {
	var files []string
	var dry bool
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Add the probes of a YAML or JSON file, and print their IDs",
		Long: `Apply reads one probe or a list of them, with the fields that the API takes:

  - target: {service: shop}
    function: Cart.Add
    when: failed()
    limits: {rate: 10}

If any is refused, none is added. One that is already running, with every field
the same, is left as it is, so a file can be applied again.`,
		Example: `  borescope probe apply -f probes.yaml
  borescope probe list --json | borescope probe apply --server https://staging:7070 -f -`,
		Args: noArgs,
		RunE: server.calling(func(cmd *cobra.Command, c *client.Client, _ []string) error {
			var all []filedProbe
			for _, name := range files {
				some, err := readProbes(name, cmd.InOrStdin())
				if err != nil {
					return err
				}
				all = append(all, some...)
			}
			if err := checkProbes(cmd, c, all); err != nil {
				return err
			}
			return applyProbes(cmd, c, all, dry, server.json)
		}),
	}
	cmd.Flags().StringArrayVarP(&files, "file", "f", nil, "a YAML or JSON `file`, or - for standard input (repeats)")
	cmd.Flags().BoolVar(&dry, "dry-run", false, "check them, and attach nothing")
	_ = cmd.MarkFlagRequired("file")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml", "json")
	return cmd
}

func readProbes(name string, r io.Reader) (all []filedProbe, err error) {
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		r = file
	}
	read, err := probefile.Read(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, p := range read {
		all = append(all, filedProbe{Probe: p, file: name})
	}
	return all, nil
}

// checkProbes prints every refusal, so that a file is mended in one go.
func checkProbes(cmd *cobra.Command, c *client.Client, all []filedProbe) (err error) {
	refused := 0
	for i := range all {
		p := &all[i]
		p.checked, err = c.CreateProbe(cmd.Context(), p.Fields, true)
		if hasStatus(err, http.StatusUnprocessableEntity) {
			refused++
			printError(cmd.ErrOrStderr(), fmt.Errorf("%s: %w", p.where(err), err))
		} else if err != nil {
			return err
		}
	}
	if refused > 0 {
		return errors.New("nothing was added: the server refused " + render.Count(refused, "probe"))
	}
	return nil
}

func applyProbes(cmd *cobra.Command, c *client.Client, all []filedProbe, dry, asJSON bool) error {
	existing, err := c.Probes(cmd.Context())
	if err != nil {
		return err
	}
	key := func(p *probes.Probe) string {
		text, _ := json.Marshal(p.Spec) // it came as JSON
		return string(text)
	}
	running := map[string]probes.Probe{}
	for _, p := range existing {
		if p.State != probes.Done && p.State != probes.Expired {
			running[key(&p)] = p
		}
	}
	var added []probes.Probe
	for _, filed := range all {
		p, found := running[key(&filed.checked)]
		outcome := "is already there"
		switch {
		case !found && dry:
			p, outcome = filed.checked, "can be added"
		case !found:
			if p, err = c.CreateProbe(cmd.Context(), filed.Fields, false); err != nil {
				return fmt.Errorf("%s was not added, nor any after it: %w", filed.where(err), err)
			}
			running[key(&p)], outcome, added = p, "is added", append(added, p)
		}
		if err := reportProbe(cmd, &p, outcome, asJSON); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), attachTime)
	defer cancel()
	for _, p := range added {
		if awaitAttached(ctx, c, &p); p.State == probes.Failed {
			cmd.PrintErrln("warning:", printable(p.ID+": "+render.Why(&p)))
		}
	}
	return nil
}
