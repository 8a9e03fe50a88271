package debugfind

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/borescope/borescope/internal/gobin"
)

func settings(env map[string]string) (Settings, []string) {
	return ReadSettings(func(name string) string { return env[strings.TrimPrefix(name, "DEBUGINFOD_")] })
}

func TestURLsAreReadAsElfutilsReadsThem(t *testing.T) {
	s, warnings := settings(map[string]string{
		"URLS":    "https://a/ ima:enforcing https://user:secret@b ima:ignore\tc:8002 http://d/buildid/ file:///srv/debug ftp://e\r\n",
		"MAXSIZE": "1G",
	})
	if got := fmt.Sprint(s.URLs); got != "[https://a http://c:8002 http://d file:///srv/debug]" {
		t.Errorf("got %s", got)
	}
	said := strings.Join(warnings, "\n")
	if len(warnings) != 3 || !strings.Contains(warnings[0], "signatures") || !strings.Contains(said, "MAXSIZE") || strings.Contains(said, "secret") {
		t.Errorf("the warnings are:\n%s", said)
	}
}

func FuzzReadSettings(f *testing.F) {
	f.Add("ima:enforcing http://a ima:ignore b file:///c", "-1")
	f.Add("%zz ://", "9223372036854775807")
	f.Fuzz(func(t *testing.T, urls, number string) {
		s, _ := settings(map[string]string{"URLS": urls, "TIMEOUT": number, "MAXTIME": number, "MAXSIZE": number})
		if s.Timeout < 0 || s.MaxTime <= 0 || s.MaxSize <= 0 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestHeadersAreSentAndFoldersAreRead(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, strings.ToUpper(r.Header.Get("Authorization")+" "+r.Header.Get("X-Debuginfod-Maxsize")))
	}))
	defer server.Close()
	write("my files/buildid/abcd/debuginfo", "on disk")
	folder := "file://" + dir + "/my%20files"
	for want, env := range map[string]map[string]string{
		"BEARER A:B 99":           {"URLS": server.URL, "MAXSIZE": "99", "HEADERS_FILE": write("good", "\ufeffAuthorization: Bearer a:b\r\n \r\n")},
		"line 2 of":               {"URLS": server.URL, "HEADERS_FILE": write("bad", "A: b\nBearer secret:x\n")},
		"DEBUGINFOD_HEADERS_FILE": {"URLS": server.URL, "HEADERS_FILE": filepath.Join(dir, "missing")},
		"on disk":                 {"URLS": "file://" + dir + " " + folder},
		"limit of 6 bytes":        {"URLS": folder, "MAXSIZE": "6"},
	} {
		var got []byte
		s := &Search{Stalled: func() {}, Save: func(file io.Reader) (err error) { got, err = io.ReadAll(file); return err }}
		s.Settings, _ = settings(env)
		if err := s.Run(t.Context(), gobin.IDs{GNU: "abcd"}); err != nil {
			got = []byte(err.Error())
		}
		if !strings.Contains(string(got), want) || strings.Contains(string(got), "secret") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
