package display

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, text string) (map[string]string, error) {
	path := filepath.Join(t.TempDir(), "display.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestAFileIsReadAsEditorsSaveIt(t *testing.T) {
	got, err := read(t, "\ufeff# money\r\nshop.Money: '{Cents} {Currency}'\r\n'*example.com/shop.Cart': \"{len(items)} items\"\r\n")
	if err != nil || len(got) != 2 || got["shop.Money"] != "{Cents} {Currency}" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAMistakeInAFileIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"shop.Money: {Cents} {Currency}": "a template in quotes",
		"shop.Money: {Cents}":            "a template in quotes",
		"- shop.Money":                   "a template in quotes",
		"a.B: '{C}'\na.B: '{D}'":         "already defined",
		"Money: '{Cents}'":               `"Money" is not a type with its package`,
		"shop.Money:":                    "shop.Money has no template",
		"shop.Money: '{Cents'":           "shop.Money, column 1: this { is not closed",
		"shop.Money: '{Cents/100}'":      "shop.Money, column 2: a display has only fields",
		strings.Repeat("#\n", 1<<20):     "more than 1 MiB",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gets %v, want %q", text, err, want)
		}
	}
}
