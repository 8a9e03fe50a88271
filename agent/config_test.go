package agent

import (
	"strings"
	"testing"
)

func TestClearTextBeyondLoopbackTakesAFlag(t *testing.T) {
	for server, want := range map[string]string{
		"http://127.0.0.1:7070":    "",
		"HTTP://LocalHost:7070/":   "",
		"http://[::1]":             "",
		"https://borescope.test":   "",
		"http://borescope.test":    "--insecure-http",
		"http://127.0.0.1.x.test":  "--insecure-http",
		"http://localhost@x.test/": "--insecure-http",
		"borescope.test:7070":      "must start with http",
	} {
		c := DefaultConfig()
		c.Servers = []string{server}
		if err := c.Check(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", server, err, want)
		}
		if c.InsecureHTTP = true; want == "--insecure-http" && c.Check() != nil {
			t.Errorf("%s is refused in spite of the flag", server)
		}
	}
}
