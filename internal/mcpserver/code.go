package mcpserver

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/borescope/borescope/internal/catalog"
	"github.com/borescope/borescope/internal/client"
	"github.com/borescope/borescope/internal/render"
	"github.com/borescope/borescope/probes"
)

func listServices(ctx context.Context, c *client.Client, arguments []byte, a *answer) error {
	var ask struct{ Query string }
	if err := decode(arguments, &ask); err != nil {
		return err
	}
	all, err := client.List[probes.Service](ctx, c, "/services", nil, 0)
	if err != nil {
		return err
	}
	var lines []string
	for _, s := range all {
		if strings.Contains(strings.ToLower(s.Name), strings.ToLower(strings.TrimSpace(ask.Query))) {
			lines = append(lines, describeService(&s))
		}
	}
	if left := a.data(lines); left > 0 {
		a.say("Left out: %s. Give a query.", render.Count(left, "service"))
	}
	if len(all) == 0 {
		a.say("No agent reports a process that you may see. %s/agents says which agents there are, and why.", c.Server())
	} else {
		a.say("%d of %s. Dashboard: %s/", len(lines), render.Count(len(all), "service"), c.Server())
	}
	return nil
}

func describeService(s *probes.Service) string {
	const few = 3
	var builds []string
	for _, b := range s.Builds[:min(len(s.Builds), few)] {
		text := fmt.Sprintf("%.10s (%s, ×%d", b.Build, b.GoVersion, b.Processes)
		if !b.DebugInfo {
			text += ", no debug info"
		}
		builds = append(builds, text+")")
	}
	more := func(all int) string {
		if all <= few {
			return ""
		}
		return fmt.Sprintf(" and %d more", all-few)
	}
	return linef("%s: ×%d on %s%s; builds %s%s", s.Name, s.Processes,
		strings.Join(s.Hosts[:min(len(s.Hosts), few)], ", "), more(len(s.Hosts)), strings.Join(builds, ", "), more(len(s.Builds)))
}

// inBuild is the arguments that name a build.
type inBuild struct{ Service, Build string }

// route returns the start of the build's routes.
func (b inBuild) route(ctx context.Context, c *client.Client) (string, error) {
	all, err := client.List[probes.Service](ctx, c, "/services", nil, 0)
	if err != nil {
		return "", err
	}
	missing := &probes.Refusal{Code: probes.NoTarget, Field: "service", Detail: fmt.Sprintf("no service %q is running", b.Service)}
	at := slices.IndexFunc(all, func(s probes.Service) bool { return s.Name == strings.TrimSpace(b.Service) })
	if at < 0 {
		for _, s := range all {
			missing.Suggestions = append(missing.Suggestions, s.Name)
		}
		return "", missing
	}
	missing.Field, missing.Detail = "build", fmt.Sprintf("the service does not run the build %q", b.Build)
	for _, running := range all[at].Builds {
		if strings.HasPrefix(running.Build, strings.ToLower(strings.TrimSpace(b.Build))) {
			return "/builds/" + url.PathEscape(running.Build), nil
		}
		missing.Suggestions = append(missing.Suggestions, fmt.Sprintf("%.10s", running.Build))
	}
	return "", missing
}

func (b inBuild) link(c *client.Client, at url.Values) string {
	return strings.TrimSuffix(c.Server()+"/services/"+url.PathEscape(strings.TrimSpace(b.Service))+"?"+at.Encode(), "?")
}

func findCode(ctx context.Context, c *client.Client, arguments []byte, a *answer) error {
	const most = 15
	var ask struct {
		inBuild
		Query string
	}
	if err := decode(arguments, &ask); err != nil {
		return err
	}
	route, err := ask.route(ctx, c)
	if err != nil {
		return err
	}
	found, err := client.List[catalog.Function](ctx, c, route+"/functions", url.Values{"q": {ask.Query}}, most+1)
	if err != nil {
		return err
	}
	var lines []string
	for _, f := range found[:min(len(found), most)] {
		text := fmt.Sprintf("%s %s:%d", render.Place(&probes.Spec{Function: f.Name}), path.Base(f.File), f.Line)
		if !f.Probeable {
			text += " (" + string(f.Code) + ")"
		}
		if !f.Probeable && len(f.Suggestions) > 0 {
			text += ": capture at " + f.Suggestions[0]
		}
		lines = append(lines, linef("%s", text))
	}
	if left := a.data(lines); left > 0 || len(found) > most {
		a.say("Left out: worse matches. Make the query longer.")
	} else if len(found) == 0 {
		a.say("No function of the build is like that.")
	}
	a.say("Dashboard: %s", ask.link(c, nil))
	return nil
}

func readCode(ctx context.Context, c *client.Client, arguments []byte, a *answer) error {
	var ask struct {
		inBuild
		Place string
	}
	if err := decode(arguments, &ask); err != nil {
		return err
	}
	place, err := catalog.ParsePlace(ask.Place)
	if err != nil {
		return err
	}
	route, err := ask.route(ctx, c)
	if err != nil {
		return err
	}
	at := url.Values{"file": {place.File}, "line": {strconv.Itoa(place.Line)}}
	if place.Function != "" {
		at = url.Values{"function": {place.Function}}
	}
	variables, refused := client.List[probes.Variable](ctx, c, route+"/variables", at, 0)
	first := place.Line - 10
	if place.Function != "" {
		if refused != nil {
			return refused
		}
		found, err := client.List[catalog.Function](ctx, c, route+"/functions", url.Values{"q": {place.Function}}, 1)
		if err != nil {
			return err
		}
		for _, f := range found {
			place.File, first = f.File, f.Line
			at.Set("function", f.Name)
		}
	}
	// A line that cannot be captured is still worth reading, to pick one that can.
	if err := showSource(ctx, c, route, place, max(first, 1), a); err != nil {
		return err
	}
	if refused != nil {
		a.text.WriteString(refusal(refused).text.String())
	} else {
		showVariables(variables, a)
	}
	a.say("Dashboard: %s", ask.link(c, at))
	return nil
}

func showVariables(variables []probes.Variable, a *answer) {
	var lines []string
	for _, v := range variables {
		if v.Unavailable != nil {
			v.Type += " (cannot be read: " + v.Unavailable.Reason + ")"
		}
		lines = append(lines, linef("%s %s", v.Name, v.Type))
	}
	a.say("In scope there: %s.", render.Count(len(variables), "name"))
	if left := a.data(lines); left > 0 {
		a.say("Left out: %s.", render.Count(left, "name"))
	}
}

// showSource lists some lines from first on, up to the end of a function.
func showSource(ctx context.Context, c *client.Client, route string, place probes.Spec, first int, a *answer) error {
	const most = 40
	file := url.Values{"file": {place.File}}
	probeable, err := client.List[probes.Line](ctx, c, route+"/lines", file, 0)
	if err != nil {
		return err
	}
	var marked []int
	for _, l := range probeable {
		if l.Line >= first && l.Line < first+most {
			marked = append(marked, l.Line)
		}
	}
	var source struct{ Text, Warning string }
	if err := c.Do(ctx, http.MethodGet, route+"/source?"+file.Encode(), nil, &source); err != nil {
		a.say("There is no source: %v. From line %d, these lines can be captured: %v.", err, first, marked)
		return nil
	}
	all := strings.Split(strings.ReplaceAll(source.Text, "\r\n", "\n"), "\n")
	var lines []string
	for n, ended := first, false; n <= len(all) && n < first+most && !ended; n++ {
		mark := " "
		if slices.Contains(marked, n) {
			mark = "*"
		}
		lines = append(lines, linef("%d%s %s", n, mark, strings.ReplaceAll(all[n-1], "\t", " ")))
		ended = all[n-1] == "}" && n >= place.Line
	}
	shown := len(lines) - a.data(lines)
	a.say("That is %d of the %d lines of %s; * marks those that can be captured. %s",
		shown, len(all), path.Base(place.File), source.Warning)
	return nil
}
