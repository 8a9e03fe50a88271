package main

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestLogRecordsBecomePlainNotes(t *testing.T) {
	var notes strings.Builder
	log := slog.New(noteHandler{screen: &console{notes: &notes, waiting: true}})
	log.Debug("hidden")
	log.Info("compiling")
	log.With("pid", 7).Warn("not attached", "reason", errors.New("no\x1b[2J luck"))
	const erasesStatus = "\r\x1b[K"
	want := erasesStatus + "compiling\n" + `warning: not attached (pid: 7, reason: no\x1b[2J luck)` + "\n"
	if notes.String() != want {
		t.Errorf("got %q, want %q", notes.String(), want)
	}
}

func TestCommandsForOneAnswerLogAsNotes(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	for _, args := range []string{"inspect no-such-file", "eval --pid 0 x", "goroutines --pid 0"} {
		var stderr strings.Builder
		root := rootCommand(commands()...)
		root.SetErr(&stderr)
		execute(t.Context(), root, strings.Fields(args))
		slog.Info("compiling", "folder", "/src")
		if !strings.HasSuffix(stderr.String(), "\ncompiling (folder: /src)\n") {
			t.Errorf("%s wrote %q", args, stderr.String())
		}
	}
}
