package api

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
	"github.com/borescope/borescope/server/internal/problem"
	"github.com/borescope/borescope/store"
)

// A view turns a stored document into the one that is sent.
type view func(document []byte) ([]byte, error)

// view returns the one in which snapshots were asked for, or nil for them whole.
func (c *call) view() (view, error) {
	switch name := c.query("view"); strings.ToLower(name) {
	case "", "whole":
		return nil, nil
	case "brief":
		return c.brief, nil
	default:
		return nil, problem.Invalid("view", "view is %.40q; it must be whole or brief", name)
	}
}

// replySnapshots is replyDocuments in that view.
func replySnapshots(c *call, page *store.Page, more string) error {
	view, err := c.view()
	if err != nil {
		return err
	}
	if view != nil {
		page = page.Edited(view)
	}
	return replyDocuments(c, page, more)
}

// brief takes a turn, since a decoded snapshot is many times the size of its JSON.
func (c *call) brief(document []byte) ([]byte, error) {
	if err := c.prepare(c.memory.encoding); err != nil {
		return nil, err
	}
	defer c.endTurn()
	var snapshot probes.Snapshot
	if err := json.Unmarshal(document, &snapshot); err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err := render.JSON(&text, render.Brief(&snapshot), "")
	return bytes.TrimSpace(text.Bytes()), err
}
