package statements

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// Each comment says what its line assigns: surely, perhaps (?), or by passing it (~); and what opens it (<).
const example = `package p

var total int

func f(list []int, p *pair) (n int) {
	x, err := parse(list) // x=parse#0 err=parse#1 ~list
	p.a, total = 1, 2 // p total
	for i, v := range list { //
		x += v // x <i <v
		if y := x; y > i { // y
			x := 0 // x
			use(x) // ~x
		}
	}
	if err != nil { x = 1 } // ?x
	if n > 0 {
		n := 1 // n
		use(&n) // ?n
	}
	use(0) //
	q := &x // q
	*q = 2 // q ?x
	delete(m, 1) // m ?x
	switch t := any(p).(type) { //
	case int:
		_ = t // <t
	}
	return x // n?
}

func g() (n int) {
	return twice(n) // n?
}
`

func TestLinesAssignWhatTheirCommentsSay(t *testing.T) {
	file, err := Parse("p.go", []byte(example))
	if err != nil {
		t.Fatal(err)
	}
	for i, text := range strings.Split(example, "\n") {
		_, want, commented := strings.Cut(text, "//")
		line := file.Line(i + 1)
		var got []string
		for _, a := range line.Assigns {
			word := fmt.Sprintf(map[How]string{Returned: "%s?", Passed: "~%s", Perhaps: "?%s", Surely: "%s"}[a.How], a.Name)
			if a.Callee != "" {
				word += fmt.Sprintf("=%s#%d", a.Callee, a.Result)
			}
			got = append(got, word)
		}
		for _, a := range line.Opens {
			if a.How == Surely {
				got = append(got, "<"+a.Name)
			}
		}
		if commented && !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("line %d: got %v, want%s", i+1, got, want)
		}
	}
	outer, inner := file.Line(9).Assigns[0].Variable, file.Line(11).Assigns[0].Variable
	if outer != (Variable{"x", 6, 29}) || inner != (Variable{"x", 11, 13}) {
		t.Errorf("the two named x are %v and %v", outer, inner)
	}
	if opened := file.Line(26).Opens[0].Variable; opened != (Variable{"t", 24, 27}) {
		t.Errorf("a case's own variable is %v", opened)
	}
	if got := file.LinesIn(8); !slices.Equal(got, []int{9, 10, 11, 12}) || *file.Line(9).Heads != *file.Line(8).Starts {
		t.Errorf("the loop has the lines %v", got)
	}
}

func FuzzParse(f *testing.F) {
	own, err := os.ReadFile("effects.go")
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte(example))
	f.Add(own)
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := Parse("p.go", text)
		if err != nil {
			return
		}
		for number, line := range file.lines {
			if line.Heads != nil && !slices.Contains(line.Loops, *line.Heads) {
				t.Errorf("line %d heads a loop that it is not in", number)
			}
		}
	})
}
