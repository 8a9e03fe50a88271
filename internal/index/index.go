// Package index makes a build's catalog from its binary.
package index

import (
	"runtime/debug"
	"strconv"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/gobin"
	"github.com/borescope/borescope/probes"
)

// Build lists the binary's functions with their verdicts, and its files. It
// reads no DWARF and decodes no code, so the planner may still find a function unsafe.
func Build(b *gobin.Binary) (*catalog.Catalog, error) {
	builder := catalog.NewBuilder(Info(b), b.NumFuncs()*9/8)
	files, err := b.Survey(func(s gobin.Symbol) { builder.Add(function(s)) })
	if err != nil {
		return nil, err
	}
	return builder.Finish(files), nil
}

func function(s gobin.Symbol) catalog.Function {
	f := catalog.Function{Name: s.Name, File: s.File, Line: s.Line, InlinedCalls: s.InlinedCalls, Wrapper: s.Wrapper}
	switch {
	case s.Unsafe != "":
		if f.Code, f.Reason = probes.UnsafeABI, s.Unsafe; len(s.Callers) == 0 {
			f.Reason += "; nothing that can be probed calls it directly"
		}
	case !s.OutOfLine:
		f.Code = probes.Inlined
	}
	for _, caller := range s.Callers {
		place := caller.Function
		if place == "" {
			place = caller.File + ":" + strconv.Itoa(caller.Line)
		}
		f.Suggestions = append(f.Suggestions, place)
	}
	return f
}

// Info returns what a build says of itself.
func Info(b *gobin.Binary) catalog.Info {
	info := catalog.Info{
		Build: b.Hash, GoVersion: b.GoVersion, Arch: b.Arch, DebugInfo: b.HasDWARF(), Untested: b.Untested,
		MainPackage: b.Info.Path, Module: module(&b.Info.Main),
	}
	for _, dep := range b.Info.Deps {
		info.Dependencies = append(info.Dependencies, module(dep))
	}
	for _, s := range b.Info.Settings {
		switch s.Key {
		case "vcs":
			info.VCS.System = s.Value
		case "vcs.revision":
			info.VCS.Revision = s.Value
		case "vcs.time":
			info.VCS.Time = s.Value
		case "vcs.modified":
			info.VCS.Modified = s.Value == "true"
		}
	}
	return info
}

func module(m *debug.Module) catalog.Module {
	out := catalog.Module{Path: m.Path, Version: m.Version, Sum: m.Sum}
	if m.Replace != nil {
		out.Replace = new(module(m.Replace))
	}
	return out
}
