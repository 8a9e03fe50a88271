package failures

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A link is one generated function, func name(x int) error. What it does with x is
// written twice: as Go, and as a model that says which errors are born.
type link struct {
	name  string
	body  string // with "// born" at the end of the line at which it bears an error
	model func(x int) (born []string, fails bool)
}

const library = `package lib

import (
	"errors"
	"fmt"
	"io"
)

//go:noinline
func Fail(bad bool) error {
	if bad {
		return errors.New("the library fails")
	}
	return nil
}

//go:noinline
func Read(bad bool) (int, error) {
	if bad {
		return 0, io.EOF
	}
	return 1, nil
}

type Reader interface{ Read(bad bool) (int, error) }
type file struct{}

func (file) Read(bad bool) (int, error) { return Read(bad) }

var Source Reader = file{}

var Hook = Fail

type Status struct{ bad bool }

//go:noinline
func Check(bad bool) *Status { return &Status{bad} }

// Err is inlined.
func (s *Status) Err() error {
	if s.bad {
		return io.ErrUnexpectedEOF
	}
	return nil
}

type Rows struct{ err error }

//go:noinline
func Query(bad bool) *Rows { return &Rows{Fail(bad)} }

// Err is inlined, as bufio.Scanner's is.
func (r *Rows) Err() error { return r.err }

type input bool

func (bad input) Read([]byte) (int, error) {
	if bad {
		return 0, io.ErrNoProgress
	}
	return 0, io.EOF
}

//go:noinline
func Input(bad bool) io.Reader { return input(bad) }

//go:noinline
func Later(f func(int) error, x int) *Rows { return &Rows{f(x)} }

// Must is inlined.
func Must(bad bool) error {
	if bad {
		return fmt.Errorf("must not be %v", bad)
	}
	return nil
}

//go:noinline
func Annotate(err error, text string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", text, err)
}

//go:noinline
func Many(bad bool) (a, b, c, d, e string, err error) { return "", "", "", "", "", Fail(bad) }

//go:noinline
func Fetch[T any](bad bool) (value T, err error) { return value, Fail(bad) }

//go:noinline
func Call(f func(int) error, x int) error { return f(x) }

//go:noinline
func Wrap(f func(int) error, x int) error {
	if err := f(x); err != nil {
		return fmt.Errorf("library: %w", err)
	}
	return nil
}

//go:noinline
func Go(f func(int) error, x int) error {
	done := make(chan error)
	go func() { done <- f(x) }()
	return <-done
}
`

const prelude = `package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"lib"
)

var (
	errStatic = errors.New("static")
	errOther  = errors.New("other")
	errLate   = fmt.Errorf("made at %s", "run time")
	sink      int
	_         = syscall.EINVAL
	_         = io.EOF
	_         = lib.Source
)

type custom struct {
	code  int
	cause error
}

func (c *custom) Error() string { return "custom" }

//go:noinline
func annotate(err error) error { return &custom{cause: err} }

//go:noinline
func newCustom(code int, cause error) *custom { return &custom{code, cause} }

type (
	wide struct {
		code  int
		cause error
	}
	text  string
	code  int
	empty struct{}
)

func (wide) Error() string  { return "wide" }
func (text) Error() string  { return "text" }
func (code) Error() string  { return "code" }
func (empty) Error() string { return "empty" }

type outcome struct {
	n   int
	err error
}

var (
	noted  []any
	latest = &outcome{}
	never  = make(chan int)
	_      sync.Once
)

//go:noinline
func note(values ...any) { noted = values }

//go:noinline
func validate(bad bool) *custom {
	if bad {
		return &custom{code: 1}
	}
	return nil
}

//go:noinline
func (c *custom) with(code int) *custom { c.code = code; return c }

var errTyped = &custom{code: 404}

type many []error

func (many) Error() string { return "many" }

//go:noinline
func errorf(format string, args ...any) error { return fmt.Errorf(format, args...) }

//go:noinline
func report(err error) { latest.err = err }

//go:noinline
func try[T any](f func() (T, error)) (T, error) { return f() }

//go:noinline
func newContext(ended bool) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	if ended {
		cancel()
	}
	return ctx
}

type caller interface{ call(int) error }
type adapter func(int) error

func (a adapter) call(x int) error { return a(x) }

//go:noinline
func hide(f func(int) error) caller { return adapter(f) }

func main() {
	for in := bufio.NewScanner(os.Stdin); in.Scan(); fmt.Println("done") {
		var chain, x int
		fmt.Sscan(in.Text(), &chain, &x)
		fmt.Println(chains[chain](x) != nil)
	}
}
`

// Each of these is a whole body, in which BAD says whether to fail. Those that return false swallow their error.
var births = []struct {
	body  string
	fails bool
}{
	{"if BAD {\nreturn errors.New(\"new\") // born\n}\nreturn nil", true},
	{"if BAD {\nreturn fmt.Errorf(\"x is %d\", x) // born\n}\nreturn nil", true},
	{"if BAD {\nreturn fmt.Errorf(\"plain\") // born\n}\nreturn nil", true},
	{"if BAD {\nreturn errStatic // born\n}\nreturn nil", true},
	{"if BAD {\nreturn errLate // born\n}\nreturn nil", true},
	{"if BAD {\nreturn &custom{code: x} // born\n}\nreturn nil", true},
	{"if BAD {\nreturn &custom{x, errStatic} // born\n}\nreturn nil", true},
	{"if BAD {\nreturn fmt.Errorf(\"x is %d: %w\", x, errStatic) // born\n}\nreturn nil", true},
	{"if BAD {\nreturn errors.Join(errStatic, errOther) // born\n}\nreturn nil", true},
	{"var all []error\nif BAD {\nall = append(all, fmt.Errorf(\"x is %d\", x)) // born\n}\nreturn errors.Join(all...)", true},
	{"var all [1]error\nif BAD {\nall[0] = errStatic\n}\nreturn errors.Join(all[:]...) // born", true},
	{"if BAD {\nreturn errors.Join(errors.New(\"one\"), nil) // born\n}\nreturn nil", true},
	{"done := make(chan error, 1)\nif BAD {\ndone <- errStatic // born\n}\nclose(done)\nreturn <-done", true},
	{"if BAD {\nreturn annotate(errOther) // born\n}\nreturn nil", true},
	{"if BAD {\nsink++\nreturn syscall.EINVAL // born\n}\nreturn nil", true},
	{"if BAD {\nerr = errStatic // born\nsink++\n}\nreturn err", true},
	{"if err := lib.Fail(BAD); err != nil {\nreturn err // born\n}\nreturn nil", true},
	{"n, err := lib.Read(BAD)\nif err != nil {\nreturn fmt.Errorf(\"read: %w\", err) // born\n}\nsink += n\nreturn nil", true},
	{"if _, err := lib.Source.Read(BAD); err != nil {\nreturn err // born\n}\nreturn nil", true},
	{"return lib.Fail(BAD) // born", true},
	{"if x < 99 {\nerr = lib.Fail(BAD) // born\n}\nreturn err", true},
	{"if x > 99 {\nerr = lib.Hook(true)\n} else {\nerr = lib.Fail(BAD) // born\n}\nsink++\nreturn err", true},
	{"_, err = lib.Source.Read(BAD) // born\nreturn err", true},
	{"if err := lib.Fail(BAD); err != nil {\nsink += len(err.Error()) // born\n}\nreturn nil", false},
	{"sink, _ = lib.Read(BAD) // born\nreturn nil", false},
	{"n, err := lib.Read(BAD) // born\nif err == io.EOF {\nreturn nil\n} else if err != nil {\nreturn err\n}\nsink += n\nreturn nil", false},
	{"n, err := lib.Read(BAD) // born\nif errors.Is(err, io.EOF) {\nreturn nil\n} else if err != nil {\nreturn err\n}\nsink += n\nreturn nil", false},
	{"if BAD {\nnote(errors.New(\"logged\")) // born\n}\nreturn nil", false},
	{"if BAD {\nnote(\"err\", fmt.Errorf(\"x is %d\", x)) // born\n}\nreturn nil", false},
	{"if BAD {\nnote(fmt.Errorf(\"plain\")) // born\n}\nreturn nil", false},
	{"note(lib.Fail(BAD)) // born\nreturn nil", false},
	{"lib.Fail(BAD) // born\nreturn nil", false},
	{"if lib.Fail(BAD) != nil {\nsink++ // born\n}\nreturn nil", false},
	{"if err := lib.Hook(BAD); err != nil {\nnote(err) // born\n}\nreturn nil", false},
	{"if BAD {\nreturn wide{code: x} // born\n}\nreturn nil", true},
	{"if BAD {\nreturn text(\"constant\") // born\n}\nreturn nil", true},
	{"if BAD {\nreturn text(os.Args[0]) // born\n}\nreturn nil", true},
	{"if BAD {\nreturn code(x) // born\n}\nreturn nil", true},
	{"if BAD {\nreturn empty{} // born\n}\nreturn nil", true},
	{"if BAD {\nreturn newCustom(x, nil) // born\n}\nreturn nil", true},
	{"if BAD {\nreturn &os.PathError{Op: \"open\", Err: os.ErrNotExist} // born\n}\nreturn nil", true},
	{"done := make(chan error, 1)\nif BAD {\nselect {\ncase done <- errStatic: // born\ncase <-never:\n}\n}\nclose(done)\nreturn <-done", true},
	{"done := make(chan outcome, 1)\nn, err := lib.Read(BAD) // born\ndone <- outcome{n, err}\nreturn (<-done).err", true},
	{"ctx := newContext(BAD)\nselect {\ncase <-ctx.Done():\nreturn ctx.Err() // born\ndefault:\nreturn nil\n}", true},
	{"if err := newContext(BAD).Err(); err != nil {\nreturn err // born\n}\nreturn nil", true},
	{"switch err := lib.Fail(BAD); {\ncase err != nil:\nreturn err // born\ncase x > 99:\nsink++\n}\nreturn nil", true},
	{"for i := 0; i < 3; i++ {\nif _, err = lib.Read(BAD); err != nil {\nreturn // born\n}\n}\nreturn", true},
	{"latest.err = lib.Fail(BAD) // born\nreturn latest.err", true},
	{"latest.n, latest.err = lib.Source.Read(BAD) // born\nsink++\nreturn latest.err", true},
	{"if _, _, _, _, _, err := lib.Many(BAD); err != nil {\nreturn err // born\n}\nreturn nil", true},
	{"if _, err := lib.Fetch[string](BAD); err != nil {\nreturn err // born\n}\nreturn nil", true},
	{"var once sync.Once\nonce.Do(func() {\nerr = lib.Fail(BAD) // born\n})\nreturn err", true},
	{"defer func() {\nerr = errors.Join(err, lib.Fail(BAD)) // born\n}()\nreturn nil", true},
	{"defer func() {\nif closing := lib.Fail(BAD); err == nil { // born\nerr = closing\n}\n}()\nreturn nil", true},
	{"defer func() { err, _ = recover().(error) }()\nif BAD {\npanic(errors.New(\"thrown\")) // born\n}\nreturn nil", true},
	{"byName := map[string]error{}\nif BAD {\nbyName[\"one\"] = errors.New(\"kept\") // born\n}\nreturn byName[\"one\"]", true},
	{"err = lib.Fail(BAD) // born\nif os.IsNotExist(err) {\nreturn nil\n}\nreturn err", true},
	{"if err := lib.Check(BAD).Err(); err != nil { // born\nreturn err\n}\nreturn nil", true},
	{"return lib.Check(BAD).Err() // born", true},
	{"if err := lib.Query(BAD).Err(); err != nil {\nreturn err // born\n}\nreturn nil", true},
	{"if err := lib.Query(BAD).Err(); err != nil {\nreturn fmt.Errorf(\"scan: %w\", err) // born\n}\nreturn nil", true},
	{"return lib.Query(BAD).Err() // born", true},
	{"return lib.Must(BAD) // born", true},
	{"return lib.Annotate(lib.Fail(BAD), \"text\") // born", true},
	{"if e := validate(BAD); e != nil {\nreturn e // born\n}\nreturn nil", true},
	{"if BAD {\nreturn newCustom(1, nil).with(x) // born\n}\nreturn nil", true},
	{"if BAD {\nreturn errTyped // born\n}\nreturn nil", true},
	{"if BAD {\nreturn many{errStatic} // born\n}\nreturn nil", true},
	{"if BAD {\nreport(errors.New(\"reported\")) // born\n}\nreturn nil", false},
	{"if BAD {\nreport(errStatic) // born\n}\nreturn nil", false},
	{"report(lib.Fail(BAD)) // born\nreturn nil", false},
	{"if BAD {\nlatest.err = errStatic // born\n}\nreturn nil", false},
	{"if BAD {\nreturn context.DeadlineExceeded // born\n}\nreturn nil", true},
	{"ctx, cancel := context.WithCancelCause(context.Background())\nif BAD {\ncancel(errors.New(\"cause\")) // born\n}\nnote(ctx, cancel)\nreturn nil", false},
	{"if n, err := lib.Read(BAD); err != nil || n == 0 { // born\nreturn err\n}\nreturn nil", true},
	{"if n, err := lib.Read(BAD); err == nil && n > 0 { // born\nsink++\n}\nreturn nil", false},
	{"if _, err := lib.Read(BAD); err != nil && err != io.ErrClosedPipe { // born\nreturn err\n}\nreturn nil", true},
	{"read := lib.Source.Read\n_, err = read(BAD) // born\nreturn err", true},
	{"switch {\ncase BAD:\nerr = errStatic // born\nsink++\ncase x > 99:\nerr = errOther\n}\nreturn err", true},
	{"var all []error\nfor i := 0; i < 2; i++ {\nif err := lib.Fail(BAD && i == 1); err != nil {\nall = append(all, err) // born\n}\n}\nreturn errors.Join(all...)", true},
	{"ctx := newContext(BAD)\nif ctx.Err() != nil {\nreturn ctx.Err() // born\n}\nreturn nil", true},
	{"rows := lib.Query(BAD)\nif rows.Err() != nil {\nreturn rows.Err() // born\n}\nreturn nil", true},
	{"lines := bufio.NewScanner(lib.Input(BAD))\nfor lines.Scan() {\nsink++\n}\nif err := lines.Err(); err != nil {\nreturn fmt.Errorf(\"scan: %w\", err) // born\n}\nreturn nil", true},
	{"if BAD {\nreturn errorf(\"x is %d\", x) // born\n}\nreturn nil", true},
	{"if BAD {\nreport(errStatic) // born\nreturn errStatic\n}\nreturn nil", true},
}

// These call the function NEXT with x.
var calls = []string{
	"NEXT(x)", "NEXT(x)", "NEXT(x)", "hide(NEXT).call(x)", "lib.Call(NEXT, x)", "lib.Wrap(NEXT, x)", "lib.Go(NEXT, x)",
	"lib.Later(NEXT, x).Err()",
	"func() error {\ndone := make(chan error)\ngo func() { done <- NEXT(x) }()\nreturn <-done\n}()",
}

// What a function does with the error of its CALL.
type handling int

const (
	handsOn    handling = iota // as it is, or wrapped
	swallows                   // and succeeds
	replaces                   // with one that is born here
	mayAlsoAdd                 // one of its own, if there was none and BAD holds
)

var handlings = []struct {
	body string
	does handling
}{
	{"return CALL", handsOn},
	{"if err := CALL; err != nil {\nreturn err\n}\nsink++\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn fmt.Errorf(\"at %d: %w\", x, err)\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn fmt.Errorf(\"%v\", err)\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn errors.New(\"text: \" + err.Error())\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn &custom{x, err}\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn annotate(err)\n}\nreturn nil", handsOn},
	{"return errors.Join(CALL, lib.Fail(false))", handsOn},
	{"defer func() {\nif err != nil {\nerr = fmt.Errorf(\"deferred: %w\", err)\n}\n}()\nreturn CALL", handsOn},
	{"defer func() { sink++ }()\nerr = CALL\nreturn err", handsOn},
	{"err = CALL\nnote(err)\nreturn err", handsOn},
	{"switch err := CALL; {\ncase errors.Is(err, io.ErrClosedPipe):\nsink++\ncase err != nil:\nreturn err\n}\nreturn nil", handsOn},
	{"var c *custom\nif err = CALL; errors.As(err, &c) {\nreturn c\n}\nreturn err", handsOn},
	{"switch e := CALL.(type) {\ncase nil:\nreturn nil\ncase *custom:\nreturn e\ndefault:\nreturn wide{x, e}\n}", handsOn},
	{"o := &outcome{}\nnote(o)\no.err = CALL\nnote(o)\nreturn o.err", handsOn},
	{"if err := CALL; err != nil {\nreturn wide{x, err}\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn newCustom(x, err)\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn fmt.Errorf(\"%w: %w\", errOther, err)\n}\nreturn nil", handsOn},
	{"_, err = try(func() (int, error) { return 0, CALL })\nreturn err", handsOn},
	{"defer func() { err, _ = recover().(error) }()\nif err := CALL; err != nil {\npanic(err)\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nnote(fmt.Errorf(\"logged: %w\", err))\n}\nreturn nil", swallows},
	{"return lib.Annotate(CALL, \"text\")", handsOn},
	{"if err := CALL; err != nil {\nreturn errorf(\"at %d: %w\", x, err)\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn newCustom(1, err).with(x)\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn many{err}\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\ne := &custom{code: x}\nnote(e)\ne.cause = err\nreturn e\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nmessage := fmt.Sprintf(\"at %d: %v\", x, err)\nnote(message)\nreturn errors.New(message)\n}\nreturn nil", handsOn},
	{"if err := CALL; err != nil {\nreturn fmt.Errorf(\"at %d: %s\", x, err.Error())\n}\nreturn nil", handsOn},
	{"var all []error\nif err := CALL; err != nil {\nall = append(all, err)\n}\nif len(all) > 0 {\nreturn many(all)\n}\nreturn nil", handsOn},
	{"var all []error\nif err := CALL; err != nil {\nall = append(all, err)\n}\nif len(all) > 0 {\nreturn fmt.Errorf(\"%d failed: %w\", len(all), errors.Join(all...))\n}\nreturn nil", handsOn},
	{"for i := 0; i < 1; i++ {\nif err = CALL; err == nil {\nreturn nil\n}\nsink++\n}\nreturn fmt.Errorf(\"gave up: %w\", err)", handsOn},
	{"if err = CALL; errors.Unwrap(err) != nil {\nreturn errors.Unwrap(err)\n}\nreturn err", handsOn},
	{"report(CALL)\nreturn nil", swallows},
	{"if err := CALL; err != nil {\nsink++\n}\nreturn nil", swallows},
	{"defer func() { err = nil }()\nreturn CALL", swallows},
	{"if err := CALL; err != nil {\nreturn errOther // born\n}\nreturn nil", replaces},
	{"defer func() {\nif err == nil && BAD {\nerr = errStatic // born\n}\n}()\nreturn CALL", mayAlsoAdd},
	{"if err := CALL; err != nil {\nreturn err\n}\nif BAD {\nreturn errors.New(\"later\") // born\n}\nreturn nil", mayAlsoAdd},
	{"defer func() {\nif r := recover(); r != nil {\nerr = fmt.Errorf(\"%v\", r) // born\n}\n}()\nif err := CALL; err != nil {\nreturn err\n}\nif BAD {\npanic(x)\n}\nreturn nil", mayAlsoAdd},
}

// inputs is how many values of x a chain is run with. Each link fails by one of its bits.
const inputs = 8

// newChain returns a chain's links, the outermost last.
func newChain(r *rand.Rand, number int) (links []link) {
	for depth := range 1 + r.IntN(4) {
		name, bit := fmt.Sprintf("f%d_%d", number, depth), 1<<r.IntN(3)
		l := link{name: name}
		if depth == 0 {
			birth := births[number%len(births)]
			l.body, l.model = birth.body, func(x int) ([]string, bool) {
				if x&bit != 0 {
					return []string{name}, birth.fails
				}
				return nil, false
			}
		} else {
			next, h := links[depth-1], handlings[r.IntN(len(handlings))]
			l.body = strings.Replace(h.body, "CALL", strings.ReplaceAll(calls[r.IntN(len(calls))], "NEXT", next.name), 1)
			l.model = func(x int) ([]string, bool) {
				born, fails := next.model(x)
				if h.does == replaces && fails || h.does == mayAlsoAdd && !fails && x&bit != 0 {
					return append(born, name), true
				}
				return born, fails && h.does != swallows
			}
		}
		l.body = fmt.Sprintf("func %s(x int) (err error) {\n%s\n}\n", name, strings.ReplaceAll(l.body, "BAD", fmt.Sprintf("x&%d != 0", bit)))
		if r.IntN(2) == 0 {
			l.body = "//go:noinline\n" + l.body
		}
		links = append(links, l)
	}
	return links
}
