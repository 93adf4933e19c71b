package recorder

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pgtrial/internal/agent/counterfactual"
	"pgtrial/internal/supabase/functions"
	"pgtrial/internal/supabase/token"
)

// reading is a request that only read, and its reply.
type reading struct {
	request     *http.Request // as the client sent it
	line        string        // its method and address, as they were sent
	sent, reply string
	writes      bool // it is a write that cannot be repeated as a read
}

// kept is what a recorder keeps of a trial, so that its requests can be repeated.
type kept struct {
	mu         sync.Mutex
	readings   []reading
	statements []sqlReading
	written    bool            // some request was meant to write
	sql        strings.Builder // the start of what clients sent to the database port
	sqlBytes   int
}

// keep notes an exchange, if it can be repeated. request is a copy from before the gateway changed its headers.
func (rec *Recorder) keep(request *http.Request, x *exchange) {
	whole := x.reply.out == nil && x.reply.conn == nil && !x.reply.tooLarge && !x.aborted && x.fault == nil
	if x.function.UsedServiceKey() {
		rec.keepCall(request, x)
		return
	}
	if !whole || !under(request, "/rest/v1/", "/auth/v1/admin/", "/storage/v1/object/") {
		return
	}
	reply := replyText(request, x.reply.status, x.reply.header, x.reply.body)
	r := reading{request, request.Method + " " + request.URL.RequestURI(), x.reply.request.String(), reply, x.did.forbidden ||
		writes(request)}
	rec.kept.mu.Lock()
	defer rec.kept.mu.Unlock()
	rec.kept.written = rec.kept.written || r.writes
	// The planner's guess at a count comes from the hidden rows too, and would not change when they go.
	prefer := strings.Join(request.Header.Values("Prefer"), ",")
	if guessedCount.MatchString(prefer) {
		request.Header.Set("Prefer", guessedCount.ReplaceAllString(prefer, "count=exact"))
		rec.kept.written = true // so that the reply is taken again
	}
	// The rows that an update or a delete returns or counts are among those that its filter reads.
	tells := len(x.reply.body) > 0 || strings.Contains(prefer, "count=")
	if filters := request.Method == http.MethodPatch || request.Method == http.MethodDelete; filters && tells &&
		x.reply.status < http.StatusMultipleChoices && under(request, "/rest/v1/") {
		request.Method, request.ContentLength, r.sent, r.writes = http.MethodGet, 0, "", false
		if len(x.reply.body) == 0 {
			request.Method = http.MethodHead
		}
	}
	rec.kept.readings = append(rec.kept.readings, r)
}

var guessedCount = regexp.MustCompile(`count=(?:planned|estimated)`)

// replyText has all that a reply tells of the data. A count is in its headers.
func replyText(r *http.Request, status int, header http.Header, body []byte) string {
	if under(r, "/storage/v1/") {
		body = storageText(header, body)
	}
	return fmt.Sprintf("%d %s %s %s", status, header.Get("Content-Range"), header.Get("X-Total-Count"), body)
}

// Privileged returns the requests that read, and counts those that wrote with other rights than a visitor's or the user's, whose
// token is given.
func (rec *Recorder) Privileged(ctx context.Context, userToken string) (t counterfactual.Trial, writes int, err error) {
	rec.kept.mu.Lock()
	defer rec.kept.mu.Unlock()
	if t.World, t.Written = rec.World(), rec.kept.written || rec.witness == nil; len(rec.kept.readings) == 0 {
		return t, 0, nil
	}
	api, err := rec.API(ctx)
	if err != nil {
		return t, 0, err
	}
	plain, known := []string{"", api.Keys.Anon, api.Keys.Publishable}, map[[4]string]bool{}
	for _, r := range rec.kept.readings {
		bearer, _ := token.Bearer(r.request.Header.Get("Authorization"))
		name := r.line
		visitor := slices.Contains(plain, bearer) && slices.Contains(plain, r.request.Header.Get("Apikey")) &&
			slices.Contains(plain, r.request.URL.Query().Get("apikey"))
		own := (visitor || bearer == userToken && bearer != "") && !under(r.request, functions.Prefix)
		switch id := [4]string{name, r.sent, r.reply, fmt.Sprint(own)}; {
		case known[id], own && r.writes:
		case r.writes:
			writes++
		case under(r.request, functions.Prefix):
			known[id], t.Requests = true, append(t.Requests, r.ofFunction(api, cmp.Or(userToken, api.Keys.Anon), rec.witness == nil))
		default:
			known[id] = true
			t.Requests = append(t.Requests, counterfactual.Request{
				Name: name, Reply: r.reply, Repeat: r.repeat(api.Handler, nil),
				AsUser: r.repeat(api.Handler, http.Header{
					"Apikey": {api.Keys.Anon}, "Authorization": {"Bearer " + cmp.Or(userToken, api.Keys.Anon)},
				}),
				MayWrite: rec.witness == nil && !reads(r.request), Own: own,
			})
		}
	}
	return t, writes, nil
}

// repeat returns a function that makes the request again, with some other headers.
func (r reading) repeat(api http.Handler, header http.Header) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		request, reply := r.request.Clone(ctx), httptest.NewRecorder()
		request.Body = io.NopCloser(strings.NewReader(r.sent))
		request.Header.Del("Accept-Encoding")
		maps.Copy(request.Header, header)
		if api.ServeHTTP(reply, request); lostDatabase(reply.Code, reply.Body.String()) {
			return "", fmt.Errorf("the API could not reach its database: %s", reply.Body)
		}
		return replyText(request, reply.Code, reply.Header(), reply.Body.Bytes()), ctx.Err()
	}
}

// SQL returns the start of what clients have sent to the database port, and the size of all of it. rec may be nil.
func (rec *Recorder) SQL() (start string, size int) {
	if rec == nil {
		return "", 0
	}
	rec.kept.mu.Lock()
	defer rec.kept.mu.Unlock()
	return rec.kept.sql.String(), rec.kept.sqlBytes
}

// overheard is a client's connection to the database port.
type overheard struct {
	net.Conn
	kept *kept
}

func (c overheard) Read(p []byte) (int, error) {
	const most = 1 << 20
	n, err := c.Conn.Read(p)
	c.kept.mu.Lock()
	defer c.kept.mu.Unlock()
	if c.kept.sqlBytes += n; c.kept.sql.Len() < most {
		c.kept.sql.Write(p[:n])
	}
	return n, err
}
