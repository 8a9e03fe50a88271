package main

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/borescope/borescope/agent"
	"github.com/borescope/borescope/probes"
)

// aloneFlags are for a look that needs no server.
type aloneFlags struct{ config agent.Config }

func (f *aloneFlags) register(flags *pflag.FlagSet) {
	var host pflag.FlagSet
	registerHost(&host, &f.config)
	registerSource(&host, &f.config.Source)
	host.VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(aloneOnly, flag.Name) {
			flag.Usage = "with no server: " + flag.Usage
			flags.AddFlag(flag)
		}
	})
}

func (f *aloneFlags) prepare() error {
	f.config.Data = cacheFolder()
	limitAgentMemory()
	if err := f.config.Check(); err != nil {
		return usageError{err}
	}
	return nil
}

func (f *aloneFlags) eval(ctx context.Context, req probes.EvalRequest) (probes.Evaluation, error) {
	if err := f.prepare(); err != nil {
		return probes.Evaluation{}, err
	}
	return agent.Eval(ctx, f.config, req)
}

func (f *aloneFlags) goroutines(ctx context.Context, req probes.GoroutinesRequest) (probes.Goroutines, error) {
	if err := f.prepare(); err != nil {
		return probes.Goroutines{}, err
	}
	return agent.Goroutines(ctx, f.config, req)
}
