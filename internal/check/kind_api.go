package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/strict"
	"pgtrial/internal/base/value"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/storage"
)

func init() { register[apiCheck]("api") }

// apiCheck is one request to the Data API, to Storage or to an Edge Function.
type apiCheck struct {
	As      string            `json:"as"`
	Request string            `json:"request"` // a method, and a path below /rest/v1, or from /storage/v1 or /functions/v1 on
	Schema  string            `json:"schema"`
	Headers map[string]string `json:"headers"`
	Body    any               `json:"body"`
	Expect  expect            `json:"expect"`
	Control string            `json:"control"` // a persona for whom the same request must work

	Lines strict.Lines `json:"-"`
}

func (k *apiCheck) requestLine() (method, path string) {
	method, path, _ = strings.Cut(strings.TrimSpace(k.Request), " ")
	return strings.ToUpper(method), strings.TrimSpace(path)
}

func (k *apiCheck) Validate(v *eval.Validator, c *eval.Check) eval.Traits {
	p := attempt{Validator: v, check: c, lines: k.Lines, as: k.As, control: k.Control, actors: v.Actors(spec.Anon, spec.Service)}
	if v.Project != nil && v.Project.Plain != nil {
		v.Mistake(c.Line(), "%v; use sql or access", access.NoAPI("api"))
	}
	if v.NeedsAPI(c.Line()); k.As == "" {
		v.Mistake(p.at("as"), "api needs as: a persona, or %s", spec.Anon)
	} else {
		v.OneOf(p.at("as"), "persona", p.actors, k.As)
	}
	asksBack := k.validateRequest(p)
	k.validateFunction(p)
	method, path := k.requestLine()
	x, isCall := k.Expect, strings.Contains(path, "/rpc/") || k.callsFunction()
	writes := method != http.MethodGet && !isCall && !storage.Reads(method, path)
	switch {
	case writes && asksBack && (x.isRefusal() || x.Never != ""):
		v.Mistake(p.at("headers"), "%s", readBack)
		return eval.Traits{UsesMarkers: true}
	case x.Kept != "":
		v.Mistake(p.at("expect"), "kept is for a sql check")
	case x.Never != "":
		k.validateNever(p)
		return eval.Traits{UsesMarkers: true}
	case x.Stored != "" || x.isRefusal():
	case writes && (!x.looks() || !x.affirms()):
		v.Mistake(p.at("expect"), "a write that is refused can answer as one that worked does; "+
			"say under expect what must be stored, or refused: true")
	case !x.looks() && (!isCall || x.Status == 0):
		v.Mistake(p.at("expect"), "a read that is refused answers 200 with no rows; "+
			"say under expect what it must give, such as {shows: MARKER} or {min_rows: 1}")
	}
	x.validate(p)
	return eval.Traits{Affirms: x.affirms(), TestsWork: x.affirms(), UsesMarkers: true}
}

// validateRequest also reports whether the request asks for the rows that it writes.
func (k *apiCheck) validateRequest(p attempt) (asksBack bool) {
	method, path := k.requestLine()
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodPut, http.MethodDelete}
	if !slices.Contains(methods, method) || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "/auth/v1") {
		p.Mistake(p.at("request"), "request is a method and a path of the Data API or of Storage, such as GET /notes?select=id, "+
			"or of an Edge Function, such as POST /functions/v1/hello")
	}
	p.refers("request", path)
	p.refers("body", k.Body)
	for _, name := range slices.Sorted(maps.Keys(k.Headers)) {
		p.refers("headers", k.Headers[name])
		asksBack = asksBack || strings.EqualFold(name, "prefer") && strings.Contains(k.Headers[name], "return=representation")
		if (strings.EqualFold(name, "authorization") || strings.EqualFold(name, "apikey")) && !k.callsFunction() {
			p.Mistake(p.at("headers"), "%s is sent for you; as says who asks", name)
		}
	}
	if _, err := url.Parse(strings.ReplaceAll(path, " ", "%20")); err != nil || strings.Contains(path, "#") {
		p.Mistake(p.at("request"), "in a path, write %%25 for a percent sign and %%23 for #")
	}
	return asksBack
}

func (k *apiCheck) validateNever(p attempt) {
	line := p.at("expect")
	p.undoable("expect", k.Expect.Never)
	switch {
	case !k.Expect.only(expect{Never: k.Expect.Never}):
		p.Mistake(line, "never takes any answer, so it stands alone")
	case p.control != "":
		p.validateControl()
	case len(p.check.Needs) == 0:
		p.Mistake(line, "this has no control: a request that can never work would pass it. Name under control a persona "+
			"for whom it is stored, or under needs a check that the same works with good values")
	}
	p.Rights(p.check, line, true, p.control != "" && p.control != spec.Service)
}

func (*apiCheck) stage() stage { return ofRequests }

// No schema can cause this error, so it is the eval's own.
const badRequest = "PGRST100"

const notExposed = "PGRST106"

func (k *apiCheck) score(ctx context.Context, s *scoring, c *eval.Check) verdict {
	if k.callsFunction() {
		return k.tryFunction(func(watch func(*access.Actor, access.Reply)) verdict { return k.try(ctx, s, watch) }).explained(c)
	}
	return k.try(ctx, s, func(*access.Actor, access.Reply) {}).explained(c)
}

// sent says that a made the request. It is given as the eval has it, since references say more than ids.
func (k *apiCheck) sent(a *access.Actor) string {
	method, path := k.requestLine()
	deed := fmt.Sprintf("%s sent %s %s", a, method, table.Cut(path, 120))
	if k.Body != nil {
		deed += " with " + table.Cut(value.Text(k.Body), 120)
	}
	return deed
}

// try tells watch of each reply.
func (k *apiCheck) try(ctx context.Context, s *scoring, watch func(*access.Actor, access.Reply)) verdict {
	self, other, problem := s.actors(k.As, k.Control)
	if problem != nil {
		return *problem
	}
	req, stored, err := k.request(s, self)
	var x expectation
	if err == nil {
		x, err = s.expectation(k.Expect, self)
	}
	if err != nil {
		return fail("%v", err)
	}

	send := func(a *access.Actor, then string) outcome {
		out := s.access.Client.Send(ctx, a, req, then)
		o := outcome{status: out.Status, code: out.SQLState(), rows: out.Rows(), wrote: out.Wrote, text: string(out.Body), then: out.Then}
		o.Exhibit = record.Exhibit{Persona: a.Name, Request: req.String(), Response: out.String()}
		if watch(a, out); req.ToFunction() {
			o.rows = functionRows(out)
		}
		if !out.OK() {
			o.failure = cmp.Or(out.Message, out.String())
		} else if req.Method == http.MethodGet && len(o.rows) == s.access.Layout.MaxRows && !req.ToFunction() {
			o.rows, o.text = s.access.Client.AllPages(ctx, a, req)
		}
		o.count, o.value = len(o.rows), append([]any{}, o.rows...)
		return o
	}
	got := send(self, stored)
	if k.Schema == "storage" && got.code == notExposed {
		return unmeasured("%s:%d: the Data API does not serve the schema storage; send the request to Storage, "+
			"as in POST /storage/v1/object/BUCKET/NAME", s.eval.ChecksPath, k.Lines.Of("schema"))
	} else if got.code == badRequest || req.ToStorage() && (got.status == http.StatusNotImplemented || got.status == http.StatusNotFound) {
		return unmeasured("%s:%d: %s", s.eval.ChecksPath, k.Lines.Of("request"), got.failure)
	}
	deed := k.sent(self)
	if k.Expect.Never != "" {
		return k.never(deed, stored, got, other, send)
	}
	var control func() outcome
	if other != nil {
		control = func() outcome { return send(other, "") }
	}
	v := withinReads(x.judge(deed, got, control), x.MaxRead.Value, got, func() (int, bool) {
		return s.access.Client.RowsRead(ctx, self, req)
	})
	if v.status == record.Fail || stored == "" {
		return v
	}
	if after := answered(got.then, "", stored); !value.Equal(after.value, true) {
		got.Stored = stored + " gives " + after.Response
		came := "it gave " + after.gave()
		if after.failure != "" {
			came = "it failed: " + after.failure
		} else if !got.wrote {
			came = "the request stored nothing"
		}
		return failure(got, "%s: afterwards %s must be true, but %s", deed, code(k.Expect.Stored), came)
	}
	if !got.wrote && control == nil {
		return unmeasured("%s: it wrote nothing, so that stored is true shows nothing; a refusal needs a control", deed)
	}
	return v
}

// request looks up the references in an api check's request, and in its SQL.
func (k *apiCheck) request(s *scoring, self *access.Actor) (req access.Request, stored string, err error) {
	scope, lookup := s.access.Markers.Lookup(self)
	method, path := k.requestLine()
	req = access.Request{Method: method, Schema: k.Schema, Header: map[string]string{}}
	for name, value := range k.Headers {
		if req.Header[name], err = scope.Text(value, lookup, verbatim); err != nil {
			return req, "", err
		}
	}
	if path, err = scope.Text(strings.ReplaceAll(path, " ", "%20"), lookup, access.Escape); err != nil {
		return req, "", err
	}
	if req.Path = path; !req.ToStorage() && !req.ToFunction() {
		req.Path = "/rest/v1" + strings.TrimPrefix(path, "/rest/v1")
	}
	if req.Body, err = scope.Expand(k.Body, lookup); err != nil {
		return req, "", err
	}
	stored, err = scope.SQL(cmp.Or(k.Expect.Stored, k.Expect.Never), lookup)
	return req, stored, err
}

// never judges a request that may be refused, or carried out with a value put right, so long as
// sql finds no row in what it left. send makes the same request as other, who may be nil.
func (k *apiCheck) never(deed, sql string, got outcome, other *access.Actor, send func(*access.Actor, string) outcome) verdict {
	after := answered(got.then, "", sql)
	got.Stored = sql + " gives " + after.Response
	switch {
	case after.failure != "":
		return failure(got, "%s: afterwards %s must find no row, but it failed: %s", deed, code(k.Expect.Never), after.failure)
	case after.count > 0:
		return failure(got, "%s: afterwards %s must find no row, but it found %d", deed, code(k.Expect.Never), after.count).
			harming(record.LeftOpen, true)
	}
	held := pass("%s: it was not stored", deed).asGuard(true)
	if other == nil {
		return held
	}
	if control := send(other, sql); control.then.Count == 0 {
		return failure(control, "the control, %s, does not store it either, so that shows nothing", other.Name).inconclusive()
	}
	return pass("%s; it is for %s", held.detail, other.Name).asGuard(true)
}
