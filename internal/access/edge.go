package access

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/access/edge"
	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/base/value"
	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/auth"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/rest"
	"pgtrial/internal/supabase/storage"
	"pgtrial/internal/supabase/token"
)

// This file sends requests to Edge Functions. A function's own requests to the API come back here, and run in the savepoint of
// the call. So what it wrote is known and undone, as for any other request.

// ToFunction reports whether r calls an Edge Function.
func (r Request) ToFunction() bool { return strings.HasPrefix(r.Path, functions.Prefix+"/") }

// took reports whether a request may have changed rows. A function can write, and then answer with an error.
func (r *result) took() bool { return r.OK() || len(r.changes) > 0 }

// AddFunctions adds the Edge Functions to a layout. folder is the project's, as messages give it.
func AddFunctions(l *layout.Layout, store *functions.Store, folder string) {
	for _, f := range store.Served() {
		file := ""
		if rest, ok := strings.CutPrefix(f.Entrypoint, "supabase/"); ok {
			file = filepath.Join(folder, rest)
		}
		l.Functions = append(l.Functions, edge.Read(f, file, l))
	}
}

// These keys of a step's Values hold one of layout.Edge's Routes, and a header to send in place of the actor's.
const (
	routeKey         = ":route"
	authorizationKey = ":authorization"
)

// functionRequest puts each of the values where a function reads it.
func functionRequest(e *layout.Edge, values object) Request {
	route, _ := values[routeKey].(string)
	method, path, _ := strings.Cut(cmp.Or(route, e.Routes[0]), " ")
	path = edge.PathParam.ReplaceAllStringFunc(path, func(param string) string {
		if values[param[1:]] == nil {
			return "-"
		}
		return url.PathEscape(value.Text(values[param[1:]]))
	})
	r := Request{Method: method, Path: functions.Prefix + "/" + e.Slug + path}
	body := object{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		in, val := e.In[name], values[name]
		if in&layout.InBody != 0 {
			body = nested(body, strings.Split(name, "."), val).(object)
		}
		if in&layout.InQuery != 0 && val != nil {
			r = r.with(Escape(name) + "=" + Escape(value.Text(val)))
		}
		if (in&layout.InHeader != 0 || name == authorizationKey) && val != nil {
			r.Header = maps.Collect(maps.All(r.Header))
			r.Header[strings.TrimPrefix(name, ":")] = strings.Join(strings.Fields(value.Text(val)), " ")
		}
	}
	if method != http.MethodGet {
		r.Body = body
	}
	return r
}

// functionTime bounds one call. The platform would wait longer, so a call that takes this long is not measured.
const functionTime = 30 * time.Second

// tryFunction is try for an Edge Function.
func (c *Client) tryFunction(ctx context.Context, a *Actor, at attempt) *result {
	slug, _, _ := strings.Cut(strings.TrimPrefix(at.Path, functions.Prefix+"/"), "/")
	slug, _, _ = strings.Cut(slug, "?")
	tally := c.tally(slug)
	for fresh := false; ; fresh = true {
		r := &result{attempt: at}
		undo := c.tx.open()
		if setup := at.setupSQL(c.db.bypassRole); setup != "" {
			c.db.fault(runSQL(ctx, c.tx.conn(ctx), nil, setup))
		}
		back := &callbacks{Client: c, ctx: ctx, tally: tally}
		call := &functions.Call{World: back, Secrets: c.placeholders(slug), Fresh: fresh, Watch: at.unjudged}
		r.Response, r.header = c.sendToFunction(ctx, a, at.Request, call)
		reply := slices.Concat(r.Response.Body, []byte(r.header))
		back.upload(reply)
		changes, err := readChanges(c.schema, back.close())
		c.db.fault(err)
		r.changes, r.signed = c.markers.recognize(changes), back.filesIn(reply)
		keys := c.gateway.api.Keys
		r.onward, r.sought = back.sent, call.Sought()
		r.ServiceKey = !at.unjudged && a.Name != spec.Service &&
			(bytes.Contains(reply, []byte(keys.ServiceRole)) || bytes.Contains(reply, []byte(keys.SecretKey)))
		// A function that counts its callers in memory would seem to refuse everyone from here on.
		if r.Status == http.StatusTooManyRequests && !fresh && tally.restarts < mostRestarts {
			tally.restarts++
			undo(ctx)
			continue
		}
		if tally.add(r); r.took() && at.then != nil {
			at.then(r)
		}
		undo(ctx)
		return r
	}
}

// placeholders returns values for the secrets that a function reads. Where nobody has stated the rules, the function is tried
// as it would be deployed, with its secrets set, and none of them known to a caller.
func (c *Client) placeholders(slug string) map[string]string {
	tally := c.tally(slug)
	f := find(c.schema.Functions, func(f *layout.Function) bool { return f.Edge != nil && f.Edge.Slug == slug })
	if tally.secrets == nil && f != nil && c.markers.users.options.Derived {
		tally.secrets = map[string]string{}
		for _, name := range f.Edge.Secrets {
			if tally.secrets[name] = rand.Text(); edge.PrivilegedName.MatchString(name) {
				tally.secrets[name] = c.gateway.api.Keys.ServiceRole
			} else if strings.Contains(name, "ANON") || strings.Contains(name, "PUBLISHABLE") {
				tally.secrets[name] = c.gateway.api.Keys.Anon
			}
		}
	}
	return tally.secrets
}

// sendToFunction also returns the values of the reply's headers, which can tell as much as its body.
func (c *Client) sendToFunction(ctx context.Context, a *Actor, r Request, call *functions.Call) (_ Response, header string) {
	api, body := c.gateway.api, io.Reader(http.NoBody)
	if r.Body != nil {
		text, _ := table.Marshal(r.Body) // it was decoded from JSON or YAML
		body = bytes.NewReader(text)
	}
	limited, cancel := context.WithTimeout(ctx, functionTime)
	defer cancel()
	req, err := http.NewRequestWithContext(functions.WithCall(limited, call), r.Method, api.URL+r.Path, body)
	if c.db.fault(err); c.db.err != nil {
		return Response{}, ""
	}
	req.RemoteAddr = "127.0.0.1:0"
	maps.Copy(req.Header, a.header)
	if req.Header.Set("Apikey", api.Keys.Publishable); a.Name == spec.Service {
		req.Header.Set("Apikey", api.Keys.SecretKey)
	}
	req.Header.Set("Authorization", "Bearer "+a.token)
	req.Header.Set("Content-Type", "application/json")
	for name, value := range r.Header {
		req.Header.Set(name, value)
	}
	if req.Header.Get("Authorization") == "" { // the gateway would make one of the key
		req.Header.Del("Apikey")
	}
	got := &boundedRecorder{httptest.NewRecorder()}
	api.Handler.ServeHTTP(got, req)

	resp := Response{Status: got.Code, Body: got.Body.Bytes()}
	if words := call.LastError(); got.Code >= http.StatusInternalServerError && words != "" {
		resp.Message = resp.String() + ", and its log has: " + table.Cut(words, 300)
	}
	if c.db.fault(ctx.Err()); limited.Err() != nil {
		resp.Status, resp.Code, resp.Message = http.StatusGatewayTimeout, timedOut, "it did not finish within "+functionTime.String()
		resp.Gap = resp.Message
	}
	if got.Body.Len() > replyBytes {
		resp.Gap = "its reply was too large to be searched"
	}
	for _, gap := range slices.Backward(call.Gaps()) {
		if resp.Gap = gap.Why; !strings.HasPrefix(r.Path, functions.Prefix+"/"+gap.Slug) {
			resp.Gap = "it calls " + gap.String()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(got.Header())) {
		if name != "Date" && name != "Content-Length" {
			header += "\n" + strings.Join(got.Header()[name], "\n")
		}
	}
	return resp, header
}

const replyBytes = 32 << 20

// boundedRecorder ends a reply that goes on and on.
type boundedRecorder struct{ *httptest.ResponseRecorder }

func (b *boundedRecorder) Write(p []byte) (int, error) {
	if b.Body.Len() > replyBytes {
		return 0, io.ErrShortWrite
	}
	return b.ResponseRecorder.Write(p)
}

// callbacks serves the requests that a function makes during one call, one at a time.
type callbacks struct {
	*Client
	ctx   context.Context //nolint:containedctx // to cancel a statement would end the engine's connection, so it is not the request's
	tally *tally

	mu     sync.Mutex
	closed bool
	log    [][][]byte        // of the changes
	sent   []*http.Request   // the first few
	links  []string          // the addresses that were signed for uploads
	files  map[string][]byte // what stands for each file that was signed or downloaded, by its bucket and name
}

// close refuses later requests, and returns the log of changes.
func (b *callbacks) close() [][][]byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	return b.log
}

func (b *callbacks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, functions.Prefix+"/") { // that function's requests come here in turn
		b.gateway.api.Handler.ServeHTTP(w, r)
		return
	}
	// The body is read first, so that a function which never ends it does not hold up the others.
	body, err := io.ReadAll(io.LimitReader(r.Body, replyBytes))
	b.mu.Lock()
	if b.closed || err != nil || b.db.err != nil {
		b.mu.Unlock()
		http.Error(w, "The call has ended.", http.StatusGone)
		return
	}
	if r.Body = io.NopCloser(bytes.NewReader(body)); len(b.sent) < 100 {
		b.sent = append(b.sent, r)
	}
	// A secret that is sent as the API's key is the service key under a name of the project's own.
	keys, secrets := b.gateway.api.Keys, slices.Collect(maps.Values(b.tally.secrets))
	if bearer, _ := token.Bearer(r.Header.Get("Authorization")); bearer != keys.Anon && slices.Contains(secrets, bearer) {
		r.Header.Set("Authorization", "Bearer "+keys.ServiceRole)
	}
	b.tally.privileged = b.tally.privileged || functions.Privileged(r.Header, keys)
	got := b.serve(r)
	b.mu.Unlock()
	maps.Copy(w.Header(), got.Header())
	w.WriteHeader(got.Code)
	_, _ = w.Write(got.Body.Bytes()) // a function that has left cannot be told
}

// serve runs one request in a savepoint of its own, and keeps what that changed.
func (b *callbacks) serve(r *http.Request) *httptest.ResponseRecorder {
	got, tx := httptest.NewRecorder(), b.tx
	tx.open()
	var log [][][]byte
	writes := r.Method != http.MethodGet && r.Method != http.MethodHead
	if strings.HasPrefix(r.URL.Path, auth.Prefix+"/") {
		log = b.serveAuth(got, r)
	} else {
		rehearsal := tx.rehearsal(writes)
		rehearsal.OldClaims = strings.HasPrefix(r.URL.Path, storage.Prefix) && strings.Contains(b.storageCode().Source, "request.jwt.claim.")
		if b.gateway.api.Handler.ServeHTTP(got, r.WithContext(rest.Rehearse(b.ctx, rehearsal))); rehearsal.Sent {
			tx.waiting = nil
		}
		log = rehearsal.Rows
	}
	verb := "rollback"
	if got.Code/100 == 2 && len(log) > 0 {
		verb, b.log = "release", append(b.log, log...)
	}
	tx.end(b.ctx, verb)

	var failure struct{ Code string }
	if got.Code >= http.StatusInternalServerError && decode(got.Body.Bytes(), &failure) == nil &&
		(isOutage(failure.Code) && failure.Code != "XX000" || failure.Code == storage.Unreachable) {
		b.db.fault(fmt.Errorf("%s %s, from a function: %s", r.Method, r.URL.Path, got.Body))
	}
	b.tally.reached(r, writes, got)
	b.noteFiles(r, got)
	return got
}

// serveAuth has Auth run its statements on the engine's connection, and returns the log of their changes.
func (b *callbacks) serveAuth(w *httptest.ResponseRecorder, r *http.Request) [][][]byte {
	tx, role := b.tx, b.db.bypassRole
	tx.requests++
	tx.waiting = append(tx.waiting, "set local role "+role, "set local search_path = auth, public, extensions",
		fmt.Sprint("set local pgtrial.watch = ", tx.requests))
	conn := tx.conn(b.ctx)
	b.gateway.api.Handler.ServeHTTP(w, r.WithContext(auth.Within(b.ctx, tx.session.Conn)))
	if w.Code/100 != 2 || r.Method == http.MethodGet || conn.TxStatus() != 'T' {
		return nil
	}
	results, err := conn.Exec(b.ctx, fmt.Sprintf("select %s.read(%d)", role, tx.requests)).ReadAll()
	if b.db.fault(err); err != nil {
		return nil
	}
	return results[0].Rows
}

// noteFiles remembers the link or the content that a function got for a file. Neither holds a token of the file's row.
func (b *callbacks) noteFiles(r *http.Request, got *httptest.ResponseRecorder) {
	place, ok := strings.CutPrefix(r.URL.Path, storage.Prefix+"/object/")
	if !ok || got.Code != http.StatusOK {
		return
	}
	if b.files == nil {
		b.files = map[string][]byte{}
	}
	switch {
	case r.Method == http.MethodGet && !strings.HasPrefix(place, "public/"):
		b.files[strings.TrimPrefix(place, "authenticated/")] = got.Body.Bytes()
	case strings.HasPrefix(place, "upload/sign/") && r.Method == http.MethodPost:
		var link struct{ URL string }
		if decode(got.Body.Bytes(), &link) == nil {
			b.links = append(b.links, link.URL)
		}
	case strings.HasPrefix(place, "sign/"):
		for _, link := range (Response{Status: got.Code, Body: got.Body.Bytes()}).Rows() {
			fields, _ := link.(object)
			name, token, _ := strings.Cut(strings.TrimPrefix(value.Text(fields["signedURL"]), "/object/sign/"), "?token=")
			b.files[name] = []byte(token)
		}
	}
}

// upload uses each link for an upload that a reply hands out, so that what it allows counts among the call's changes.
func (b *callbacks) upload(reply []byte) {
	b.mu.Lock()
	links := b.links
	b.mu.Unlock()
	for _, link := range links {
		if _, proof, _ := strings.Cut(link, "?token="); proof == "" || !bytes.Contains(reply, []byte(proof)) {
			continue
		}
		address := b.gateway.api.URL + storage.Prefix + link
		if r, err := http.NewRequestWithContext(b.ctx, http.MethodPut, address, strings.NewReader("uploaded")); err == nil {
			b.ServeHTTP(httptest.NewRecorder(), r)
		}
	}
}

// filesIn returns the known files that a function's reply gives access to.
func (b *callbacks) filesIn(reply []byte) []*Row {
	objects := b.schema.Find("storage.objects")
	if objects == nil || b.files == nil {
		return nil
	}
	return filter(slices.Concat(b.markers.byTable[objects], b.markers.known[objects]), func(row *Row) bool {
		proof := b.files[row.Bucket()+"/"+value.Text(row.stored["name"])]
		return len(proof) > 0 && bytes.Contains(reply, proof)
	})
}
