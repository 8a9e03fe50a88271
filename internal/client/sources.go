package client

import (
	"context"
	"net/http"
	"net/url"
)

// Sources returns a function that gives the text of a build's file, or "" if the server has none that
// it is sure of. It asks once for each, and is not safe for concurrent use.
func (c *Client) Sources(ctx context.Context) func(build, file string) string {
	const mostKept = 256
	texts := map[string]string{}
	return func(build, file string) string {
		path := "/builds/" + url.PathEscape(build) + "/source?file=" + url.QueryEscape(file)
		if text, known := texts[path]; known {
			return text
		}
		var source struct{ Text, Warning string }
		if err := c.Do(ctx, http.MethodGet, path, nil, &source); err != nil || source.Warning != "" {
			source.Text = ""
		}
		if len(texts) == mostKept {
			clear(texts)
		}
		texts[path] = source.Text
		return source.Text
	}
}
