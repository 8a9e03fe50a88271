package rig

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// JSON is a request's body.
type JSON = map[string]any

func hostOf(address string) string {
	_, host, _ := strings.Cut(address, "://")
	return host
}

// Do calls a route under /api/v1 as the admin. A body that is not an io.Reader is sent as JSON.
func (r *Rig) Do(method, path string, body any) (status int, reply []byte) {
	r.T.Helper()
	reader, raw := body.(io.Reader)
	if !raw && body != nil {
		text, err := json.Marshal(body)
		Must(r.T, err)
		reader = bytes.NewReader(text)
	}
	req, err := http.NewRequest(method, r.URL+"/api/v1"+path, reader)
	Must(r.T, err)
	req.Header.Set("Authorization", "Bearer "+AdminToken)
	req.Header.Set("Content-Type", "application/json")
	if raw {
		req.Header.Set("Content-Type", "application/octet-stream")
	}
	return r.send(req)
}

func (r *Rig) send(req *http.Request) (int, []byte) {
	r.T.Helper()
	resp, err := r.Client.Do(req)
	Must(r.T, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	Must(r.T, err)
	return resp.StatusCode, reply
}

// Call is Do for an answer that must have this status, which it decodes.
func Call[T any](r *Rig, want int, method, path string, body any) (v T) {
	r.T.Helper()
	status, reply := r.Do(method, path, body)
	if status != want {
		r.T.Fatalf("%s %s with %v: got %d, want %d: %.2000s", method, path, body, status, want, reply)
	}
	if len(reply) > 0 {
		Must(r.T, json.Unmarshal(reply, &v))
	}
	return v
}

// Get decodes a route's answer.
func Get[T any](r *Rig, path string) T {
	r.T.Helper()
	return Call[T](r, http.StatusOK, http.MethodGet, path, nil)
}

// List returns the items of every page of a route.
func List[T any](r *Rig, path string) (all []T) {
	r.T.Helper()
	u, err := url.Parse(path)
	Must(r.T, err)
	query := u.Query()
	query.Set("limit", "1000")
	for {
		page := Get[struct {
			Items []T
			Next  string
		}](r, u.Path+"?"+query.Encode())
		if all = append(all, page.Items...); page.Next == "" {
			return all
		}
		query.Set("cursor", page.Next)
	}
}

// AgentMetrics returns the agent's metrics, each under its name with any labels.
func (r *Rig) AgentMetrics() map[string]float64 {
	r.T.Helper()
	return r.metrics(r.Agent.Logged(`metrics=(\S+)`), "")
}

// ServerMetrics is AgentMetrics for the server.
func (r *Rig) ServerMetrics() map[string]float64 {
	r.T.Helper()
	return r.metrics(r.URL+"/metrics", AdminToken)
}

func (r *Rig) metrics(url, token string) map[string]float64 {
	r.T.Helper()
	req, err := http.NewRequest(http.MethodGet, url, nil)
	Must(r.T, err)
	req.Header.Set("Authorization", "Bearer "+token)
	_, text := r.send(req)
	metrics := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			metrics[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return metrics
}
