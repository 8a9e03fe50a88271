package source

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestCheckRefusesOnlyWhatIsPastTheLimits(t *testing.T) {
	value := func(expression string) string { return "package p\nvar x = " + expression }
	nested := func(n int) string { return value(strings.Repeat("(", n) + "1" + strings.Repeat(")", n)) }
	for i, c := range []struct{ text, says string }{
		{"\ufeffpackage p\r\n", ""},
		{"not Go at all", ""},
		{"", ""},
		{nested(MaxNesting - 10), ""},
		{nested(MaxNesting + 10), "levels deep"},
		{nested(500_000), "levels deep"},
		{value("1" + strings.Repeat("+1", 2*MaxNesting)), "levels deep"},
		{"package p\n//" + strings.Repeat("x", MaxFile), "over 4 MiB"},
	} {
		if err := Check("p.go", []byte(c.text)); (err == nil) != (c.says == "") || err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("case %d: got %v, want %q", i, err, c.says)
		}
	}
}

func pack(t testing.TB, build string, pairs ...string) []byte {
	t.Helper()
	p := NewPacker(build)
	for i := 0; i < len(pairs); i += 2 {
		if err := p.Add(pairs[i], []byte(pairs[i+1])); err != nil {
			t.Fatal(err)
		}
	}
	packed, err := p.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func TestMergedArchivesHaveTheLastTextOfEachFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	folders := []string{"/ci/", "C:/é b/", "../", "./", "a.b/c@v1.0.0/", `x\y`}
	want := map[string]string{}
	var all []*Archive
	for range 20 {
		var pairs []string
		for _, i := range random.Perm(30)[:random.IntN(10)] {
			name, text := fmt.Sprint(folders[i%len(folders)], i, ".go"), strings.Repeat(fmt.Sprint(random.Int()), random.IntN(50))
			pairs, want[name] = append(pairs, name, text), text
		}
		a, err := OpenArchive("b", pack(t, "b", pairs...))
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, a)
	}
	packed, err := Merge("b", all...)
	if err != nil {
		t.Fatal(err)
	}
	merged, err := OpenArchive("b", packed)
	if err != nil || merged.Len() != len(want) {
		t.Fatalf("got %v, %v; want %d files", merged, err, len(want))
	}
	for name, text := range want {
		if got, err := merged.File(name); err != nil || string(got) != text {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestABadArchiveIsRefusedWithItsFault(t *testing.T) {
	damaged := pack(t, "b", "a.go", "package a")
	damaged[bytes.Index(damaged, []byte("a.go"))+len("a.go")+3] ^= 1
	for says, packed := range map[string][]byte{
		"for this build": pack(t, "another", "a.go", ""),
		"upload-source":  []byte("a tar file"),
		"not a Go file":  pack(t, "b", ".env", ""),
		"twice":          pack(t, "b", "a.go", "", "a.go", ""),
		"over 16 MiB":    pack(t, "b", "a.go", strings.Repeat(" ", maxShown+1)),
		"50000 files":    bytes.Repeat([]byte("PK\x01\x02"), 3*maxFiles),
		"damaged":        damaged,
	} {
		a, err := OpenArchive("b", packed)
		if err == nil {
			err = a.Verify()
		}
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func FuzzAnArchiveThatVerifiesCanBeMerged(f *testing.F) {
	f.Add(pack(f, "b", "a.go", "package a", "/b/b.go", ""))
	f.Fuzz(func(t *testing.T, packed []byte) {
		a, err := OpenArchive("b", packed)
		if err != nil || a.Verify() != nil {
			return
		}
		if _, err := Merge("b", a); err != nil {
			t.Error(err)
		}
	})
}
