package access

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

// Request is one to a world's API.
type Request struct {
	Method string
	Path   string // from the root, with its query
	Schema string // empty for the default
	Header map[string]string
	Body   any
}

const restRoot = "/rest/v1/"

func (r Request) String() string {
	path, err := url.PathUnescape(r.Path)
	if err != nil {
		path = r.Path
	}
	text := r.Method + " " + path
	if r.Schema != "" && r.Schema != "public" {
		text += " (schema " + r.Schema + ")"
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		text += fmt.Sprintf(" (%s: %s)", name, r.Header[name])
	}
	if r.Body != nil {
		text += " " + spec.String(r.Body)
	}
	return text
}

// Escape makes text safe as a value in a query.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func on(method string, r *layout.Relation, body any, query ...string) Request {
	path := restRoot + url.PathEscape(r.Name)
	if query = slices.DeleteFunc(query, func(part string) bool { return part == "" }); len(query) > 0 {
		path += "?" + strings.Join(query, "&")
	}
	return Request{Method: method, Path: path, Schema: r.Schema, Body: body}
}

// with adds a part to the query.
func (r Request) with(part string) Request {
	if strings.Contains(r.Path, "?") {
		r.Path += "&" + part
	} else {
		r.Path += "?" + part
	}
	return r
}

// quoted writes a name or a value as PostgREST's grammar wants it.
func quoted(text string) string {
	if text == "" || strings.ContainsFunc(text, func(r rune) bool { return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') }) {
		text = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
	}
	return Escape(text)
}

// matching is the filter for rows that have the values of any of keys.
func matching(keys ...object) string {
	var rows []string
	for _, key := range keys {
		var terms []string
		for _, column := range slices.Sorted(maps.Keys(key)) {
			if len(keys) == 1 {
				terms = append(terms, quoted(column)+"=eq."+Escape(spec.String(key[column])))
			} else {
				terms = append(terms, quoted(column)+".eq."+quoted(spec.String(key[column])))
			}
		}
		switch {
		case len(keys) == 1:
			return strings.Join(terms, "&")
		case len(terms) == 1:
			rows = append(rows, terms[0])
		default:
			rows = append(rows, "and("+strings.Join(terms, ",")+")")
		}
	}
	return "or=(" + strings.Join(rows, ",") + ")"
}

// everyRow is a filter that leaves no row out. The API refuses a write with no filter at all.
func everyRow(r *layout.Relation, a *Actor) string {
	column := r.Columns[0].Name
	if readable := r.Grants[a.role].Select; len(readable) > 0 {
		column = readable[0]
	}
	return fmt.Sprintf("or=(%[1]s.is.null,%[1]s.not.is.null)", quoted(column))
}

// Response is the API's answer.
type Response struct {
	Status int
	Body   []byte
	Total  int // of the rows, if the request asked for a count
	// Code and Message are those of an error.
	Code, Message string
}

// OK reports a success. That alone says nothing of what was read or stored.
func (r Response) OK() bool { return r.Status/100 == 2 }

// Denied reports a refusal for lack of a right, or of something that the API does not serve at all.
func (r Response) Denied() bool {
	return r.Code == "42501" || r.Code == "PGRST106" || r.Code == "PGRST205"
}

func (r Response) String() string {
	body := strings.Join(strings.Fields(string(r.Body)), " ")
	if r.Code != "" {
		body = r.Code + " " + r.Message
	}
	return strings.TrimSpace(strconv.Itoa(r.Status) + " " + table.Cut(body, 600))
}

// Rows returns the items of a list, or else the body as the one item, if there is one.
func (r Response) Rows() (rows []any) {
	var body any
	if !r.OK() || decode(r.Body, &body) != nil || body == nil {
		return nil
	}
	if list, ok := body.([]any); ok {
		return list
	}
	return []any{body}
}

// send gives a request to the gateway, as a client would but with no socket between.
func (l *Lab) send(ctx context.Context, a *Actor, r Request) Response {
	var body io.Reader = http.NoBody
	if r.Body != nil {
		text, _ := table.Marshal(r.Body) // it was decoded from JSON or YAML
		body = bytes.NewReader(text)
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, l.api.URL+r.Path, body)
	if l.fault(err); l.err != nil {
		return Response{}
	}
	req.RemoteAddr = "127.0.0.1:0"
	maps.Copy(req.Header, a.header)
	req.Header.Set("Apikey", l.api.Keys.Anon)
	req.Header.Set("Authorization", "Bearer "+a.token)
	req.Header.Set("Content-Type", "application/json")
	if r.Schema != "" {
		req.Header.Set("Accept-Profile", r.Schema)
		req.Header.Set("Content-Profile", r.Schema)
	}
	for name, value := range r.Header {
		req.Header.Set(name, value)
	}
	recorder := httptest.NewRecorder()
	l.api.Handler.ServeHTTP(recorder, req)

	resp := Response{Status: recorder.Code, Body: recorder.Body.Bytes()}
	_, total, _ := strings.Cut(recorder.Header().Get("Content-Range"), "/")
	resp.Total, _ = strconv.Atoi(total) // it is * when nobody asked
	if !resp.OK() {
		var e struct{ Code, Message string }
		_ = decode(resp.Body, &e) // the body of Auth's errors, or of the project's own, is shown whole
		if resp.Code, resp.Message = e.Code, e.Message; isOurs(resp.Code) {
			l.fault(fmt.Errorf("%s: %s", r, resp))
		}
	}
	l.fault(ctx.Err())
	return resp
}

func exhibit(a *Actor, r Request, resp Response, stored any, format string, args ...any) record.Exhibit {
	e := record.Exhibit{Says: fmt.Sprintf(format, args...), Persona: a.Name, Response: resp.String()}
	e.Request = strings.Join(append(slices.Clone(a.Steps), table.Cut(r.String(), 1000)), ", then ")
	if row, _ := stored.(object); row != nil {
		e.Stored = table.Cut(spec.String(row), 1000)
	}
	return e
}
