package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/borescope/borescope/probes"
)

var (
	// FILE:LINE, also as compilers, tracebacks, editors and code hosts write it.
	fileAndLine = regexp.MustCompile(`(?i)^(?:at\s+|\()?(.+?\.\w{1,5})["']?\s*(?::|(?:\?\S*)?#L|,?\s+line\s)\s*(\d+)(?:[\s:),.;-].*)?$`)
	noColon     = regexp.MustCompile(`\.go[\s(]+(\d+)\)?$`) // after any other name, that is an argument
	noExtension = regexp.MustCompile(`^((?:\S*[/\\])?[\pL\pN_-]+)\s*:\s*(\d+)$`)
	sourceFile  = regexp.MustCompile(`(?i)\.go\s*(:.*)?$`)

	createdBy   = regexp.MustCompile(`^created by\s+|\s+in goroutine \d+$|\s*\+0x[0-9a-fA-F]+$`)
	declaration = regexp.MustCompile(`^func(?:\s*\(\s*(?:\pL\w*\s+|\pL\w*\s*\*|_\s+)?\*?\s*([\pL_][\pL\pN_]*)(?:\[.*?\])?\s*\)\s*|\s+)` +
		`([\pL_][\pL\pN_]*)`)
	arguments = regexp.MustCompile(`([^.\s])\s*\([^()]*\)$`)
	typeList  = regexp.MustCompile(`\[[^\[\]]*\]`)
)

// ErrNoLine means that a place names a file and no line.
var ErrNoLine = errors.New("a file and needs a line's number, as in cart.go:41")

// ParsePlace reads a function or FILE:LINE, as people type or paste them: from
// a traceback, a compiler's message, a declaration or a link.
func ParsePlace(text string) (probes.Spec, error) {
	if len(text) > MaxPlaceLength {
		return probes.Spec{}, fmt.Errorf("the place has %d bytes, over the limit of %d", len(text), MaxPlaceLength)
	}
	// A traceback gives a frame two lines, of which the second says more.
	lines := strings.Split(trim(text), "\n")
	text = trim(lines[len(lines)-1])
	m := fileAndLine.FindStringSubmatch(noExtension.ReplaceAllString(noColon.ReplaceAllString(text, ".go:$1"), "$1.go:$2"))
	switch {
	case text == "":
		return probes.Spec{}, errors.New("the place is empty; give a function, such as Cart.Add, or FILE:LINE")
	case len(lines) > 2 || len(lines) == 2 && m == nil:
		return probes.Spec{}, fmt.Errorf("the place has %d lines; give one function, or one FILE:LINE", len(lines))
	case m != nil:
		line, err := strconv.ParseInt(m[2], 10, 32)
		if err != nil || line < 1 {
			return probes.Spec{}, fmt.Errorf("%s is not a line's number; they count from 1", m[2])
		}
		return probes.Spec{File: slashed(trim(m[1])), Line: int(line)}, nil
	case sourceFile.MatchString(text) && !strings.HasSuffix(text, ".Go"): // as in errgroup.Group.Go
		return probes.Spec{}, fmt.Errorf("%s is %w", text, ErrNoLine)
	}
	name := cleanName(text)
	if name == "" {
		return probes.Spec{}, fmt.Errorf("%s names no function", text)
	}
	return probes.Spec{Function: name}, nil
}

// trim undoes what pasting does to text: invisible marks and no-break spaces in it, and spaces and quotes round it.
func trim(text string) string {
	text = strings.Map(func(c rune) rune {
		switch {
		case unicode.Is(unicode.Cf, c):
			return -1
		case unicode.Is(unicode.Zs, c):
			return ' '
		}
		return c
	}, text)
	return strings.TrimFunc(text, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("`\"'“”‘’", c) })
}

// stripCall drops what surrounds a function's name in a traceback or a declaration.
func stripCall(text string) string {
	text = createdBy.ReplaceAllString(trim(text), "")
	if m := declaration.FindStringSubmatch(text); m != nil {
		return strings.TrimPrefix(m[1]+"."+m[2], ".")
	}
	for range 16 { // lists of type arguments nest
		text = typeList.ReplaceAllString(text, "")
	}
	return arguments.ReplaceAllString(text, "$1")
}

func cleanName(text string) string { return strings.Join(strings.Fields(stripCall(text)), "") }
