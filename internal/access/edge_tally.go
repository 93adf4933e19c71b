package access

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/logic"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/functions"
)

// tally is what has come of the calls to one Edge Function. It says whether finding no hole in that means anything.
type tally struct {
	secrets  map[string]string // see placeholders
	restarts int

	// What variant.learn has found:
	links      logic.Facts // between parameters and columns
	paths      [][]string  // the parameters that make up the name of a file
	form       bool        // it reads one
	privileged bool        // it has used the service key
	gaveKey    bool

	calls    int
	failures int          // in which it did not run to its end
	gap      string       // the first
	accepted bool         // some request
	refusal  *result      // the most telling reply that was not a success
	uses     []layout.Use // its own requests that got as far as the data
}

const mostRestarts = 20

func (c *Client) tally(slug string) *tally {
	if c.tallies == nil {
		c.tallies = map[string]*tally{}
	}
	if c.tallies[slug] == nil {
		c.tallies[slug] = &tally{}
	}
	return c.tallies[slug]
}

func bars(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func (t *tally) add(r *result) {
	var platform struct{ Code any }
	_ = decode(r.Response.Body, &platform) // the function's own reply can be anything
	if t.calls++; r.Code == timedOut {
		t.failures += mostFailures
	} else if r.Status == functions.StatusLimit || slices.Contains([]any{"NOT_SERVED", "BOOT_ERROR", "WORKER_ERROR"}, platform.Code) {
		t.failures++
	}
	if t.gaveKey = t.gaveKey || r.ServiceKey; t.gap == "" {
		t.gap = r.Gap
	}
	if t.accepted = t.accepted || r.took(); !r.OK() && (t.refusal == nil || bars(t.refusal.Status) || t.refusal.unjudged && !r.unjudged) {
		t.refusal = r
	}
}

// Each such call starts a process, or takes seconds.
const mostFailures = 4

// stuck reports whether more calls would be a waste.
func (t *tally) stuck() bool { return t.failures >= mostFailures }

// reached notes a request of the function's, unless the values in that were at fault.
func (t *tally) reached(r *http.Request, writes bool, got *httptest.ResponseRecorder) {
	status, denied := got.Code, strings.Contains(got.Body.String(), `"42501"`)
	use := layout.Use{Path: r.URL.Path, Writes: writes}
	if (status/100 == 2 || denied || status == http.StatusNotAcceptable) && len(t.uses) < 1000 && !slices.Contains(t.uses, use) {
		t.uses = append(t.uses, use)
	}
}

// why returns "" if the calls have shown what f does.
func (t *tally) why(f *layout.Function) string {
	switch {
	case t.gap != "":
		return t.gap
	case t.refusal != nil && (t.stuck() || t.restarts == mostRestarts):
		return "it kept failing: " + t.refusal.Reason()
	case t.gaveKey:
		return "its reply holds the service key, with which a caller can do anything"
	case t.form && (f.Definer || t.privileged):
		return "it reads a form, and only JSON is sent"
	case !t.accepted && t.refusal != nil:
		return fmt.Sprintf("no request was found that it accepts. To %s it answered %s",
			table.Cut(blur(t.refusal.Request.String()), 200), table.Cut(t.refusal.Reason(), 400))
	}
	for _, use := range f.Edge.Uses {
		if (f.Definer || t.privileged) && !slices.ContainsFunc(t.uses, func(made layout.Use) bool {
			return strings.HasPrefix(made.Path+"/", strings.TrimSuffix(use.Path, "/")+"/") && (made.Writes || !use.Writes)
		}) {
			return fmt.Sprintf("it has the service key, and no request was found that makes it %s %s",
				map[bool]string{true: "write to", false: "ask for"}[use.Writes], use.Path)
		}
	}
	return ""
}

// Untried is an Edge Function that was called, and of which that showed too little.
type Untried struct {
	Function *layout.Function `json:"-"`
	Name     string           `json:"unmeasured_function"` // as in functions/v1/hello
	Why      string           `json:"why"`
	File     string           `json:"file,omitempty"`
	Lacked   bool             `json:"-"` // it needs something that is not here
}

func (u Untried) String() string { return u.Name + " was not measured: " + u.Why }

// UntriedFunctions lists those of the searches so far.
func (e *Engine) UntriedFunctions() (list []Untried) {
	for _, f := range e.Layout.Functions {
		if f.Edge == nil || e.Client.tally(f.Edge.Slug).calls == 0 {
			continue
		}
		if t := e.Client.tally(f.Edge.Slug); t.why(f) != "" {
			list = append(list, Untried{f, f.String(), t.why(f), f.Edge.File, t.gap != ""})
		}
	}
	return list
}

// MayUse reports whether the function could read or write a table. What its code does not name, it reaches only by names
// that it computes, or through a module that was not read.
func (u Untried) MayUse(l *layout.Layout, r *layout.Relation) bool {
	reach := l.Reach(&u.Function.Code)
	return reach.Mentions(r.Name) || reach.Mentions("execute") || u.Function.Definer && len(u.Function.Edge.Uses) == 0
}
