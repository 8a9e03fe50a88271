package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Errors as people write them.

var errGone = errors.New("gone")

type notFound struct {
	Kind string
	ID   int
}

func (e *notFound) Error() string { return fmt.Sprintf("no %s with ID %d", e.Kind, e.ID) }

type stepError struct {
	step string
	err  error
}

func (e *stepError) Error() string { return e.step + ": " + e.err.Error() }
func (e *stepError) Unwrap() error { return e.err }

type retryError struct {
	tries uint8
	after time.Duration
	last  error
}

func (e retryError) Error() string {
	return fmt.Sprintf("%d tries in %s: %v", e.tries, e.after, e.last)
}
func (e retryError) Unwrap() error { return e.last }

type batchError struct{ errs []error }

func (e *batchError) Unwrap() []error { return e.errs }

func (e *batchError) Error() string {
	var b strings.Builder
	for i, err := range e.errs {
		if i > 0 {
			b.WriteString("; ")
		}
		b.WriteString(err.Error())
	}
	return b.String()
}

type textError string

func (e textError) Error() string { return string(e) }

type storedError struct {
	code int
	text string
}

func (e *storedError) Error() string { return e.text }

type codeError int

func (e codeError) Error() string {
	if e < 0 {
		return "internal"
	}
	return "code " + strconv.Itoa(int(e))
}

// leaves and wrappers make errors. Other files add to them.
var (
	leaves = []func() error{
		func() error { return oneOf(errGone, io.EOF, error(syscall.ENOENT)) },
		func() error { return &notFound{oneOf("user", "order"), random.Intn(1000)} },
		func() error { return oneOf[error](textError("x"+oneOf("a", "b")), &storedError{1, "y" + word()}) },
		func() error { return codeError(random.Intn(600) - 100) },
	}
	wrappers = []func(inner func() error) error{
		func(inner func() error) error { return fmt.Errorf("a: %w", inner()) },
		func(inner func() error) error { return fmt.Errorf("%w, %w", inner(), inner()) },
		func(inner func() error) error { return errors.Join(inner(), inner()) },
		func(inner func() error) error { return &fs.PathError{Op: "open", Path: word(), Err: inner()} },
		func(inner func() error) error { return &stepError{word(), inner()} },
		func(inner func() error) error { return &batchError{append(several(1, inner), inner())} },
		func(inner func() error) error {
			return retryError{uint8(number()), time.Duration(random.Intn(1e9)), inner()}
		},
	}
)

func anError(depth int) error {
	if random.Intn(depth+1) == 0 {
		return oneOf(leaves...)()
	}
	return oneOf(wrappers...)(func() error { return anError(depth - 1) })
}

// wrapped lists the text of all that an error wraps, in the order in which errors.Is looks.
func wrapped(err error) (texts []string) {
	var inner []error
	switch err := err.(type) {
	case interface{ Unwrap() error }:
		inner = []error{err.Unwrap()}
	case interface{ Unwrap() []error }:
		inner = err.Unwrap()
	}
	for _, err := range inner {
		texts = append(append(texts, err.Error()), wrapped(err)...)
	}
	return texts
}

//go:noinline
func failure(err error) {}

// These are in the executable's data, so a test can read them from a build for another CPU.
var fixed = [...]error{
	&notFound{"user", -7}, codeError(404), codeError(-1), textError("plain"),
	&stepError{"load", &batchError{[]error{&storedError{1, "one"}, &notFound{"order", 1 << 40}}}},
	&retryError{3, 1500 * time.Millisecond, &fs.PathError{Op: "open", Path: "/a", Err: syscall.ENOENT}},
}

// No text can be worked out for these.

var language = "en"

type localError struct{ Code int }

func (e *localError) Error() string { return language + strconv.Itoa(e.Code) }

type loginError struct{ User, Password string }

func (e *loginError) Error() string { return e.User + "/" + e.Password }

func init() {
	describe := func(err error) {
		failure(err)
		check(output.Encode(append([]string{err.Error()}, wrapped(err)...)))
	}
	commands["errors"] = []func(int){func(int) { describe(anError(3)) }}
	commands["fixed"] = []func(int){func(int) {
		for _, err := range fixed {
			describe(err)
		}
	}}
	commands["opaque"] = []func(int){func(int) {
		language = "fr"
		describe(&localError{7})
		describe(&loginError{"ann", "hunter2"})
		describe(&stepError{"login", &loginError{"ann", "hunter2"}})
	}}
}
