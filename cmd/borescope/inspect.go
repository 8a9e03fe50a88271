package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/plan"
	"github.com/borescope/borescope/probes"
)

func inspectCommand() *cobra.Command {
	var in inspection
	cmd := &cobra.Command{
		Use:   "inspect BINARY [PLACE]",
		Short: "Say what can be probed in a binary, and what a probe could read",
		Long: `Inspect gives the verdicts that a server would, from the file alone: it needs no
root, no server and no running process.

With no PLACE it describes the build and lists its own functions; with --json, all
of them. PLACE is a function, FILE:LINE, or a file, for all of its lines. The exit
status is 1 if the place cannot be probed.`,
		Example: `  borescope inspect ./shop
  borescope inspect ./shop Cart.Add --when 'qty > 3'
  borescope inspect /proc/4121/exe cart.go:41
  borescope inspect ./shop cart.go --json`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			logAsNotes(notesOf(cmd))
			return in.run(cmd.Context(), cmd.OutOrStdout(), args)
		},
	}
	cmd.Flags().BoolVar(&in.json, "json", false, "write JSON")
	cmd.Flags().StringVar(&in.when, "when", "", "a `CONDITION` to check at the place")
	cmd.Flags().StringSliceVar(&in.allow, "allow", nil, "a `REFUSAL` to waive: inlined")
	cmd.Flags().StringVar(&in.debugFile, "debug-file", "", "a stripped build's unstripped twin or debug `FILE`")
	registerSource(cmd.Flags(), &in.source)
	return cmd
}

type inspection struct {
	json            bool
	when, debugFile string
	allow, source   []string

	*executable
	options plan.Options
}

// report is what inspect writes: as JSON, or by its print method.
type report interface{ print(p *table) }

func (in *inspection) run(ctx context.Context, w io.Writer, args []string) error {
	ask := in.build
	if len(args) == 2 {
		switch spec, err := catalog.ParsePlace(args[1]); {
		case errors.Is(err, catalog.ErrNoLine):
			ask = func() (report, error) { return in.file(args[1]) }
		case err != nil:
			return usagef("%v", err)
		default:
			ask = func() (report, error) { return in.place(spec) }
		}
	}
	var err error
	if in.executable, err = openExecutable(args[0], in.debugFile); err != nil {
		return err
	}
	defer in.bin.Close()
	lookup, err := in.lookForSource(in.source)
	if err != nil {
		return err
	}
	in.options.Source = lookup.Files(ctx)

	r, err := ask()
	if refusal, refused := errors.AsType[*probes.Refusal](err); refused && in.json {
		r = placeReport{Refusal: refusal}
	} else if err != nil {
		return err
	}
	if !in.json {
		return printTable(w, r)
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return errors.Join(err, out.Encode(r))
}

type buildReport struct {
	catalog.Info
	Functions []catalog.Function `json:"functions"`
}

func (in *inspection) build() (report, error) {
	functions, _ := in.cat.SearchFunctions(catalog.Query{Limit: in.cat.Len()})
	return buildReport{in.cat.Info, functions}, nil
}

type placeReport struct {
	Probeable bool `json:"probeable"`
	*probes.Refusal

	Function  string            `json:"function,omitempty"`
	File      string            `json:"file,omitempty"`
	Line      int               `json:"line,omitempty"`
	Warnings  []probes.Note     `json:"warnings,omitempty"`
	Variables []probes.Variable `json:"variables,omitzero"`
}

func (in *inspection) place(spec probes.Spec) (report, error) {
	spec.When, spec.Limits = in.when, probes.DefaultLimits()
	for _, code := range in.allow {
		spec.Allow = append(spec.Allow, probes.Code(code))
	}
	compiled, err := plan.Compile(in.bin, in.cat, spec, in.options)
	if err != nil {
		return nil, err
	}
	place, _ := in.cat.Resolve(spec) // Compile has just done the same
	r := placeReport{
		Probeable: true, Function: cmp.Or(place.Function, compiled.Function),
		File: place.File, Line: place.Line, Warnings: compiled.Warnings,
	}
	r.Variables, err = plan.Variables(in.bin, in.cat, spec, "", in.options)
	return r, err
}

type fileReport struct {
	File  string        `json:"file"`
	Lines []probes.Line `json:"lines"`

	noSource error // why its variables are unproven
}

func (in *inspection) file(typed string) (report, error) {
	file, refusal := in.cat.ResolveFile(typed)
	if refusal != nil {
		return nil, refusal
	}
	lines, err := plan.Lines(in.bin, file, in.options)
	_, noSource := in.options.Source.File(file)
	return fileReport{file, lines, noSource}, err
}
