package check

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"pgtrial/internal/access"
	"pgtrial/internal/eval"
	"pgtrial/internal/record"
)

// No schema can cause this error, so it is the eval's own.
const badRequest = "PGRST100"

func (s *scoring) api(ctx context.Context, c *eval.Check) verdict {
	api := c.API
	self, other, problem := s.actors(api.As, api.Control)
	if problem != nil {
		return *problem
	}
	req, stored, err := s.request(api, self)
	var x expectation
	if err == nil {
		x, err = s.expectation(api.Expect, self)
	}
	if err != nil {
		return fail("%v", err)
	}

	send := func(a *access.Actor, then string) (outcome, access.Answer) {
		out := s.lab.Send(ctx, a, req, then)
		o := outcome{status: out.Status, code: out.Code, rows: out.Rows(), wrote: out.Wrote, text: string(out.Body)}
		o.Exhibit = record.Exhibit{Persona: a.Name, Request: req.String(), Response: out.String()}
		if !out.OK() {
			o.failure = cmp.Or(out.Message, out.String())
		} else if req.Method == http.MethodGet && len(o.rows) == s.lab.Layout.MaxRows {
			o.rows, o.text = s.lab.Everything(ctx, a, req)
		}
		o.count, o.value = len(o.rows), append([]any{}, o.rows...)
		return o, out.Then
	}
	got, then := send(self, stored)
	if got.code == badRequest {
		return unmeasured("%s:%d: %s", s.eval.Folder.ChecksPath, api.Lines.Of("request"), got.failure)
	}
	who := "as " + self.String() + ", " + req.Method + " " + strings.TrimPrefix(strings.SplitN(req.Path, "?", 2)[0], "/rest/v1")
	if api.Expect.Never != "" {
		return never(who, stored, got, then, other, send)
	}
	var control func() outcome
	if other != nil {
		control = func() outcome {
			o, _ := send(other, "")
			return o
		}
	}
	v := withinReads(x.judge(who, got, control), x.MaxRead, got, func() (int, bool) { return s.lab.RequestReads(ctx, self, req) })
	if v.status == record.Fail || stored == "" {
		return v
	}
	if after := answered(then, "", stored); !same(after.value, true) {
		got.Stored = stored + " gives " + after.Response
		return failure(got, "as %s, %s does not leave the rows as they must be", self, req.Method)
	}
	if !got.wrote && control == nil {
		return unmeasured("as %s, %s wrote nothing, so that stored is true shows nothing; a refusal needs a control", self, req.Method)
	}
	return v
}

// request looks up the references in an api check's request, and in its SQL.
func (s *scoring) request(api eval.API, self *access.Actor) (req access.Request, stored string, err error) {
	scope, lookup := s.lab.Lookup(self)
	method, path := api.Line()
	req = access.Request{Method: method, Schema: api.Schema, Header: map[string]string{}}
	for name, value := range api.Headers {
		if req.Header[name], err = scope.Text(value, lookup, verbatim); err != nil {
			return req, "", err
		}
	}
	if path, err = scope.Text(strings.ReplaceAll(path, " ", "%20"), lookup, access.Escape); err != nil {
		return req, "", err
	}
	req.Path = "/rest/v1" + strings.TrimPrefix(path, "/rest/v1")
	if req.Body, err = scope.Expand(api.Body, lookup); err != nil {
		return req, "", err
	}
	stored, err = scope.SQL(cmp.Or(api.Expect.Stored, api.Expect.Never), lookup)
	return req, stored, err
}
