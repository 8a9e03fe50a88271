package main

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// logAsNotes has the process's log printed as a console's notes. It is for the commands that run an agent's
// code in front of a person, who has no use for the times and levels of a daemon's log.
func logAsNotes(screen *console) { slog.SetDefault(slog.New(noteHandler{screen: screen})) }

// notesOf returns a console for a command that shows no snapshots.
func notesOf(cmd *cobra.Command) *console { return new(viewFlags).console(cmd, false) }

// A noteHandler prints a log record as a sentence, with its attributes in brackets:
//
//	warning: a debug file was not used (file: shop.debug, reason: it is of another build)
type noteHandler struct {
	screen *console
	attrs  []slog.Attr
}

func (h noteHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo
}

func (h noteHandler) Handle(_ context.Context, r slog.Record) error {
	text := r.Message
	if r.Level >= slog.LevelWarn {
		text = "warning: " + text
	}
	var details []string
	for _, attr := range slices.AppendSeq(slices.Clip(h.attrs), r.Attrs) {
		details = append(details, attr.Key+": "+attr.Value.Resolve().String())
	}
	if len(details) > 0 {
		text += " (" + strings.Join(details, ", ") + ")"
	}
	h.screen.note(text)
	return nil
}

func (h noteHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return noteHandler{h.screen, slices.Concat(h.attrs, attrs)}
}

// WithGroup leaves a group's name out, since a note is not parsed.
func (h noteHandler) WithGroup(string) slog.Handler { return h }
