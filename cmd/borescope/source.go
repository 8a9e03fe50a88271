package main

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/internal/source"
	"github.com/borescope/borescope/probes"
)

type sourceFlags struct {
	clientFlags
	dirs    []string
	ldflags string
}

func sourceCommand() *cobra.Command {
	var f sourceFlags
	cmd := &cobra.Command{
		Use:   "upload-source EXECUTABLE",
		Short: "Give the server the source that an executable was built from",
		Long: `Give the server the Go files that an executable names: its own, its dependencies'
and the standard library's. Run it where the executable was built, on the file
exactly as it ships. It needs an admin token.

Only files that are shown to belong to the build are sent. Active probes then gain
their values. The exit status is 1 if none of the program's own files could be sent.`,
		Example: `  go build -o shop . && borescope upload-source shop
  borescope upload-source dist/shop --source ~/src/shop`,
		Args: cobra.ExactArgs(1),
		RunE: f.calling(f.upload),
	}
	f.register(cmd.Flags())
	registerSource(cmd.Flags(), &f.dirs)
	cmd.Flags().StringVar(&f.ldflags, "ldflags", "", "the linker `flags` of a -trimpath build, which does not record them")
	return cmd
}

func (f *sourceFlags) upload(cmd *cobra.Command, c *client.Client, args []string) error {
	exe, err := openExecutable(args[0], "")
	if err != nil {
		return err
	}
	defer exe.bin.Close()
	if f.ldflags != "" {
		exe.file.Settings = append(exe.file.Settings, debug.BuildSetting{Key: "-ldflags", Value: f.ldflags})
	}
	lookup, err := exe.lookForSource(f.dirs)
	if err != nil {
		return err
	}
	found, err := lookup.Collect(cmd.Context())
	if err != nil {
		return err
	}
	printLeftOut(cmd, found.LeftOut)
	trimmed := slices.Contains(exe.file.Settings, debug.BuildSetting{Key: "-trimpath", Value: "true"})
	if trimmed && f.ldflags == "" && len(found.LeftOut) > 0 {
		cmd.PrintErrln("If it was built with -ldflags, pass the same as --ldflags: -trimpath keeps them out of the executable.")
	}
	if found.Own == 0 {
		return errors.New("none of the program's own files is shown to belong to this build, so nothing was uploaded")
	}
	stored, err := c.PutSource(cmd.Context(), exe.bin.Hash, found.Archive)
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(cmd.OutOrStdout(), struct {
			probes.BuildSource
			LeftOut []source.LeftOut `json:"left_out,omitempty"`
		}{stored, found.LeftOut})
	}
	cmd.PrintErrf("Stored %d files for the build %s, %d of them the program's own.\n", found.Files, stored.Build, found.Own)
	return nil
}

// printLeftOut gives each reason once.
func printLeftOut(cmd *cobra.Command, all []source.LeftOut) {
	alike := map[string]int{}
	for _, l := range all {
		alike[l.Reason]++
	}
	for _, l := range all {
		n := alike[l.Reason]
		if delete(alike, l.Reason); n == 0 {
			continue
		}
		what := l.File
		if n > 1 {
			what += fmt.Sprintf(" and %d more", n-1)
		}
		cmd.PrintErrln(render.Text(fmt.Sprintf("Left out %s, as %s; %s.", what, l.Reason, l.Advice)))
	}
}
