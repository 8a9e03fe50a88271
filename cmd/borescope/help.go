package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// plainSwitches keeps help from spelling every switch as --json[=true|false].
func plainSwitches(root *cobra.Command) {
	const values = "[=true|false]"
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		var text strings.Builder
		out := cmd.OutOrStdout()
		cmd.SetOut(&text)
		help(cmd, args)
		cmd.SetOut(nil)
		_, _ = io.WriteString(out, strings.ReplaceAll(text.String(), values, strings.Repeat(" ", len(values))))
	})
}

// versionCommand is --version, for those who try the word first.
func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "version",
		Hidden: true,
		Args:   noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), "borescope version "+buildVersion()+"\n")
			return err
		},
	}
}
