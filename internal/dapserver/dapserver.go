// Package dapserver shows borescope to an editor as a debugger, by the Debug
// Adapter Protocol. It is a client of the API like any other.
//
// A breakpoint is a probe, and a stop is one of its snapshots: the target has
// long gone on. One goroutine owns a session. Requests and the probes' streams
// come to it over channels.
package dapserver

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/google/go-dap"

	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

type session struct {
	out     io.Writer
	seq     int
	broken  error    // why the editor can no longer be written to
	pending []*event // events that must follow the response that is being made
	holding bool

	firstLine, firstColumn int // as the editor counts

	connect func() (*client.Client, error)
	client  *client.Client // nil until attached
	attachment
	sources *sources

	breakpoints map[string][]*breakpoint // by the request's file, or the kind of request
	lastID      int
	news        chan news
	followers   sync.WaitGroup

	configured bool
	hits       []hit // in order of arrival
	next       int   // indexes the first of hits that has not been shown
	stop       *stop // nil while it waits for a snapshot
	handles    handles
	ended      bool
}

// Serve talks to an editor until it disconnects, its input ends or ctx does, and then removes its probes.
func Serve(ctx context.Context, in io.Reader, out io.Writer, connect func() (*client.Client, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	s := &session{
		out: out, connect: connect, firstLine: 1, firstColumn: 1,
		breakpoints: map[string][]*breakpoint{}, news: make(chan news),
	}
	defer s.followers.Wait()
	defer cancel()
	requests, unreadable := read(ctx, in)
	renewal := time.NewTicker(lease / 2)
	defer renewal.Stop()
	for !s.ended && s.broken == nil {
		select {
		case <-ctx.Done():
			return s.removeAll(ctx)
		case err := <-unreadable:
			return errors.Join(err, s.removeAll(ctx))
		case text := <-requests:
			s.answer(ctx, text)
		case n := <-s.news:
			s.hear(ctx, n)
		case <-renewal.C:
			s.renew(ctx)
		}
	}
	return errors.Join(s.broken, s.removeAll(ctx))
}

// read hands on an editor's messages. Its goroutine ends with the input, whose reads cannot be cancelled.
func read(ctx context.Context, in io.Reader) (<-chan []byte, <-chan error) {
	messages, ended := make(chan []byte), make(chan error, 1)
	go func() {
		for r := bufio.NewReader(in); ctx.Err() == nil; {
			text, err := dap.ReadBaseMessage(r)
			if errors.Is(err, io.EOF) {
				ended <- nil
				return
			} else if err != nil {
				ended <- fmt.Errorf("the input is not the Debug Adapter Protocol: %w", err)
				return
			}
			select {
			case messages <- text:
			case <-ctx.Done():
			}
		}
	}()
	return messages, ended
}

// A handler reads a request's arguments and returns its response's body.
type handler func(ctx context.Context, arguments json.RawMessage) (any, error)

func takes[Arguments any](fn func(context.Context, Arguments) (any, error)) handler {
	return func(ctx context.Context, text json.RawMessage) (any, error) {
		var arguments Arguments
		if len(text) > 0 {
			if err := json.Unmarshal(text, &arguments); err != nil {
				return nil, fmt.Errorf("the arguments cannot be read: %w", err)
			}
		}
		return fn(ctx, arguments)
	}
}

func refuse(format string, args ...any) handler {
	return func(context.Context, json.RawMessage) (any, error) { return nil, fmt.Errorf(format, args...) }
}

func (s *session) handler(command string) handler {
	switch command {
	case "initialize":
		return s.initialize
	case "attach":
		return takes(s.attach)
	case "launch":
		return refuse(`borescope starts no program; use "request": "attach", with a "target"`)
	case "disconnect":
		return s.disconnect
	}
	if s.client == nil {
		return refuse("%.40s must come after attach", command)
	}
	found, ok := map[string]handler{
		"setBreakpoints":          takes(s.setLines),
		"setFunctionBreakpoints":  takes(s.setFunctions),
		"setExceptionBreakpoints": takes(s.setExceptions),
		"configurationDone":       s.configurationDone,
		"threads":                 s.threads,
		"stackTrace":              takes(s.stackTrace),
		"scopes":                  takes(s.scopes),
		"variables":               takes(s.variables),
		"source":                  takes(s.source),
		"exceptionInfo":           s.exceptionInfo,
		"evaluate":                takes(s.evaluate),
		"continue":                s.goOn,
		"reverseContinue":         s.goBack,
		"next":                    s.step((*replay).over),
		"stepIn":                  s.step((*replay).into),
		"stepOut":                 s.step((*replay).out),
		"stepBack":                s.step((*replay).back),
		"pause":                   refuse("borescope never stops a program; set a breakpoint to see a snapshot"),
	}[command]
	if !ok {
		return refuse("borescope does not do %.40q", command)
	}
	return found
}

func (s *session) answer(ctx context.Context, text []byte) {
	var request struct {
		dap.Request
		Arguments json.RawMessage `json:"arguments"`
	}
	if err := json.Unmarshal(text, &request); err != nil || request.Type != "request" {
		s.say("A message from the editor was not a request.")
		return
	}
	s.holding = true
	body, err := s.handler(request.Command)(ctx, request.Arguments)
	s.holding = false
	response := &struct {
		dap.Response
		Body any `json:"body,omitempty"`
	}{dap.Response{RequestSeq: request.Seq, Command: request.Command, Success: err == nil}, body}
	if err != nil {
		response.Message = explain(err)
		// A format's braces name variables, and a reason may hold braces of its own.
		response.Body = dap.ErrorResponseBody{Error: &dap.ErrorMessage{
			Id: 1, Format: "{_reason}", Variables: map[string]string{"_reason": response.Message},
			ShowUser: request.Command == "attach" || request.Command == "launch",
		}}
	}
	s.send(response, &response.ProtocolMessage, "response")
	for _, e := range s.pending {
		s.send(e, &e.ProtocolMessage, "event")
	}
	s.pending = nil
}

type event struct {
	dap.Event
	Body any `json:"body,omitempty"`
}

func (s *session) event(name string, body any) {
	e := &event{dap.Event{Event: name}, body}
	if s.holding {
		s.pending = append(s.pending, e)
	} else {
		s.send(e, &e.ProtocolMessage, "event")
	}
}

func (s *session) send(m dap.Message, header *dap.ProtocolMessage, kind string) {
	s.seq++
	*header = dap.ProtocolMessage{Seq: s.seq, Type: kind}
	if s.broken == nil {
		s.broken = dap.WriteProtocolMessage(s.out, m)
	}
}

// say writes a line in the debug console, which would act on escape codes.
func (s *session) say(format string, args ...any) {
	s.event("output", dap.OutputEventBody{Category: "console", Output: render.Text(fmt.Sprintf(format, args...)) + "\n"})
}

// explain words an error, with what would work in its place.
func explain(err error) string {
	const few = 5
	text := err.Error()
	if r, ok := errors.AsType[*probes.Refusal](err); ok && len(r.Suggestions) > 0 {
		text += " (try " + strings.Join(r.Suggestions[:min(len(r.Suggestions), few)], ", ") + ")"
	}
	return render.Text(text)
}
