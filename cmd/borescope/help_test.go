package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasExamplesWhoseFlagsExist(t *testing.T) {
	root := rootCommand(commands()...)
	quoted, call := regexp.MustCompile(`'[^']*'|"[^"]*"`), regexp.MustCompile(`(?m)(?:^|[ (])borescope ([^|()#>\n]*)`)
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !cmd.Hidden && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, m := range call.FindAllStringSubmatch(quoted.ReplaceAllString(cmd.Example, "text"), -1) {
			called, args, err := rootCommand(commands()...).Find(strings.Fields(m[1]))
			if err == nil {
				err = called.ParseFlags(args)
			}
			if err != nil {
				t.Errorf("borescope %s: %v", m[1], err)
			}
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(root)
}
