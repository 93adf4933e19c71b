package access

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
)

// gateway hands requests to the world's API in process. It is the only part of the engine that speaks HTTP.
type gateway struct {
	api *supabase.API
	db  *DB
}

// send makes a request as a. Its changes are committed, unless ctx asks for a rehearsal.
func (g *gateway) send(ctx context.Context, a *Actor, r Request) Response {
	if g.api.Handler == nil {
		g.db.fault(NoAPI(r.String()))
		return Response{}
	}
	var body io.Reader = http.NoBody
	contentType := "application/json"
	if text, ok := r.Body.(string); ok && r.ToStorage() { // a file's contents
		body, contentType = strings.NewReader(text), "text/plain"
	} else if r.Body != nil {
		text, _ := table.Marshal(r.Body) // it was decoded from JSON or YAML
		body = bytes.NewReader(text)
	}
	req, err := http.NewRequestWithContext(ctx, r.Method, g.api.URL+r.Path, body)
	if g.db.fault(err); g.db.err != nil {
		return Response{}
	}
	req.RemoteAddr = "127.0.0.1:0"
	maps.Copy(req.Header, a.header)
	req.Header.Set("Apikey", g.api.Keys.Anon)
	req.Header.Set("Authorization", "Bearer "+a.token)
	req.Header.Set("Content-Type", contentType)
	if r.Schema != "" {
		req.Header.Set("Accept-Profile", r.Schema)
		req.Header.Set("Content-Profile", r.Schema)
	}
	for name, value := range r.Header {
		req.Header.Set(name, value)
	}
	recorder := httptest.NewRecorder()
	g.api.Handler.ServeHTTP(recorder, req)

	resp := Response{Status: recorder.Code, Body: recorder.Body.Bytes()}
	_, total, _ := strings.Cut(recorder.Header().Get("Content-Range"), "/")
	resp.Total, _ = strconv.Atoi(total) // it is * unless a count was asked for
	if !resp.OK() {
		var e struct{ Code, Message string }
		_ = decode(resp.Body, &e) // an error of another shape is shown whole
		// Extensions, such as PostGIS, raise XX000 for a value that they cannot read.
		if resp.Code, resp.Message = e.Code, e.Message; isOutage(resp.Code) && (resp.Code != "XX000" || r.Body == nil) {
			g.db.fault(fmt.Errorf("%s: %s", r, resp))
		}
	}
	g.db.fault(ctx.Err())
	return resp
}

// lastCause returns what the API logged as the cause of the last error, or else cause.
// It also checks that the database is up, because the error is the project's only if it is.
func (g *gateway) lastCause(ctx context.Context, cause string) string {
	g.db.fault(g.db.session.Ping(ctx))
	if g.api.Log == nil {
		return cause
	}
	if entries := g.api.Log.Entries(); len(entries) > 0 && entries[len(entries)-1].Cause != "" {
		cause = entries[len(entries)-1].Cause
	}
	return table.Cut(cause, 400)
}
