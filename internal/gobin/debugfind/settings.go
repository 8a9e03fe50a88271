package debugfind

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/borescope/borescope/internal/gobin/image"
)

// Settings are those of debuginfod-client-config(7).
type Settings struct {
	URLs []string // best first; http, https or file

	Timeout     time.Duration // in which a server must send leastPerTimeout; 0 for none
	MaxTime     time.Duration // for one download
	MaxSize     int64
	HeadersFile string // read for each search, since a token in it may be renewed
}

// Where debuginfod has no limit, we have these.
const (
	defaultTimeout = 90 * time.Second
	defaultMaxTime = 10 * time.Minute
)

// ReadSettings reads DEBUGINFOD_URLS and the variables that go with it. They are shared with other tools, so what
// we cannot follow is a warning and no error.
func ReadSettings(getenv func(string) string) (s Settings, warnings []string) {
	s = Settings{Timeout: defaultTimeout, MaxTime: defaultMaxTime, MaxSize: image.MaxSize}
	if s.URLs, warnings = parseURLs(getenv("DEBUGINFOD_URLS")); len(s.URLs) == 0 {
		return s, warnings
	}
	number := func(name, unit string) (int64, bool) {
		text := strings.TrimSpace(getenv(name))
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil && text != "" {
			warnings = append(warnings, fmt.Sprintf("%s is %.40q, which is not a whole number of %s, so it is ignored", name, text, unit))
		}
		return n, err == nil
	}
	seconds := func(n int64) time.Duration { return time.Duration(min(max(n, 0), 1<<31)) * time.Second }
	if n, ok := number("DEBUGINFOD_TIMEOUT", "seconds"); ok {
		s.Timeout = seconds(n)
	}
	if n, ok := number("DEBUGINFOD_MAXTIME", "seconds"); ok && n > 0 {
		s.MaxTime = seconds(n)
	}
	if n, ok := number("DEBUGINFOD_MAXSIZE", "bytes"); ok && n > 0 {
		s.MaxSize = min(n, s.MaxSize)
	}
	s.HeadersFile = strings.TrimSpace(getenv("DEBUGINFOD_HEADERS_FILE"))
	return s, warnings
}

// parseURLs reads URLs, and the tags that set the policy for those after them.
func parseURLs(list string) (urls, warnings []string) {
	signed := false
	for word := range strings.FieldsSeq(list) {
		if policy, isTag := strings.CutPrefix(strings.ToLower(word), "ima:"); isTag {
			signed = policy != "ignore" // one that we do not know may be as strict
			continue
		}
		if !strings.Contains(word, "://") {
			word = "http://" + word // as curl takes it
		}
		u, err := url.Parse(word)
		switch {
		case err != nil:
			warnings = append(warnings, "a word of DEBUGINFOD_URLS is not a URL, so it is ignored") // it may hold a password
		case u.Scheme != "file" && (u.Scheme != "http" && u.Scheme != "https" || u.Host == ""):
			warnings = append(warnings, u.Redacted()+" in DEBUGINFOD_URLS is not an http, https or file URL, so it is ignored")
		case signed:
			warnings = append(warnings, u.Redacted()+" in DEBUGINFOD_URLS is not asked: its ima: tag requires signatures, "+
				"which borescope does not check. To ask it all the same, put ima:ignore before it")
		default:
			urls = append(urls, strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/buildid"))
		}
	}
	return urls, warnings
}

// headers returns those of every request. Its errors never quote the file, which holds secrets.
func (s *Settings) headers() (http.Header, error) {
	headers := http.Header{}
	headers.Set("X-Debuginfod-Maxsize", strconv.FormatInt(s.MaxSize, 10))
	if s.HeadersFile == "" {
		return headers, nil
	}
	text, err := os.ReadFile(s.HeadersFile)
	if err != nil {
		return nil, fmt.Errorf("DEBUGINFOD_HEADERS_FILE: %w", err)
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		name, value, ok := strings.Cut(line, ":")
		switch name = strings.TrimSpace(name); {
		case name == "" && !ok:
		case name == "" || !ok || strings.ContainsAny(name, " \t"):
			return nil, fmt.Errorf("line %d of DEBUGINFOD_HEADERS_FILE, %s, is not NAME: VALUE", i+1, s.HeadersFile)
		default:
			headers.Add(name, strings.TrimSpace(value))
		}
	}
	return headers, nil
}
