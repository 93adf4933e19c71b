package access

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/access/spec"
	"pgtrial/internal/supabase/storage"
)

// The engine thinks in rows, and a client reaches the rows of storage.objects and storage.buckets only through Storage.
// This file carries out a request for such rows with the requests that Storage takes, and says in rows what came of them.

// inStorage reports whether r is one of Storage's tables.
func inStorage(r *layout.Relation) bool { return r.Schema == "storage" && !r.Own }

// chosen returns those of a relation's columns whose values a client can choose.
func chosen(r *layout.Relation, granted []string) []string {
	if !inStorage(r) {
		return granted
	}
	return filter(granted, func(name string) bool {
		return slices.Contains([]string{"bucket_id", "name", "metadata", "user_metadata"}, name)
	})
}

// ToStorage reports whether r is addressed to Storage.
func (r Request) ToStorage() bool { return strings.HasPrefix(r.Path, storage.Prefix+"/") }

// toStorage returns a request to a route, such as "object/public", for a bucket and perhaps a file in it.
func toStorage(method, route string, body any, names ...string) Request {
	address := url.URL{Path: strings.Join(append([]string{storage.Prefix, route}, names...), "/")}
	return Request{Method: method, Path: address.EscapedPath(), Body: body}
}

// PublicDownload returns the request for a file of a public bucket.
func PublicDownload(file *Row) Request {
	return toStorage(http.MethodGet, "object/public", nil, bucketOf(file.stored), nameOf(file.stored))
}

func bucketOf(file object) string { return textIn(file, "bucket_id") }
func nameOf(file object) string   { return textIn(file, "name") }

func textIn(values object, key string) string {
	text, _ := values[key].(string)
	return text
}

// storageCode returns the code that the policies and triggers of storage.objects run.
func (c *Client) storageCode() *layout.Code {
	if c.fileCode == nil {
		c.fileCode = &layout.Code{}
		if files := c.schema.Find("storage.objects"); files != nil {
			c.fileCode = layout.Join(c.schema.Reach(files.Guards()), c.schema.Fired(files))
		}
	}
	return c.fileCode
}

// readStorageReply completes the response to a request to Storage. cause is why that was refused, or nil.
func (c *Client) readStorageReply(r *result, cause error) {
	_, fromDatabase := errors.AsType[*pgconn.PgError](cause)
	if _, byService := errors.AsType[*storage.Refusal](cause); fromDatabase || cause != nil && !byService {
		r.refusal = c.db.refusal(cause)
	}
	r.Got = Response{Status: r.Status, Body: bytes.ToValidUTF8(r.Response.Body, []byte("?"))}.String()
	route, _, _ := strings.Cut(strings.TrimPrefix(r.Path, storage.Prefix+"/object/"), "/")
	switch items := r.Rows(); {
	case !r.OK():
	case route == "list-v2":
		page, _ := items[0].(object)
		folders, _ := page["folders"].([]any)
		files, _ := page["objects"].([]any)
		r.items = append(append([]any{}, folders...), files...)
	case route == "sign" && r.Method == http.MethodPost: // of several links, each can be refused
		r.items = append([]any{}, filter(items, func(item any) bool { link, _ := item.(object); return link["signedURL"] != nil })...)
	case r.Method != http.MethodPost && r.Method != http.MethodDelete && len(items) == 0 && strings.Contains(r.Path, "/object/"):
		r.items = []any{string(r.Response.Body)}
	}
}

// storageAttempt is an attempt on rows of Storage's.
type storageAttempt struct {
	*Client
	ctx   context.Context //nolint:containedctx // it lasts for one call
	actor *Actor
	at    attempt

	files   []object          // those that the request's filter matches, as they are stored
	buckets map[string]object // all, by id
	// byOperation says that the project's code asks which of Storage's routes was called. Otherwise all that need the same
	// policies give the same answer, and one of them stands for the rest.
	byOperation bool
}

func (c *Client) tryStorage(ctx context.Context, a *Actor, at attempt) *result {
	code := c.storageCode()
	s := &storageAttempt{Client: c, ctx: ctx, actor: a, at: at, byOperation: slices.ContainsFunc(
		[]string{"operation", "allow_only_operation", "allow_any_operation", "method", "path"}, code.Mentions)}
	s.look()
	switch values, _ := at.Body.(object); {
	case at.stored == "buckets":
		return s.onBuckets(values)
	case at.Method == http.MethodGet:
		return s.read()
	case at.Method == http.MethodPost:
		return s.upload(values)
	case at.Method == http.MethodPatch:
		return s.each(func(file object) *result { return s.change(file, values) })
	}
	return s.each(s.delete)
}

// wanted returns the value that the request's filter gives a column, or "".
func (s *storageAttempt) wanted(column string) string {
	_, query, _ := strings.Cut(s.at.Path, "?")
	terms, _ := url.ParseQuery(query) // the engine wrote it
	return strings.TrimPrefix(terms.Get(column), "eq.")
}

// keys returns the ids of files that the request's filter lists, if it lists any. See matching.
func (s *storageAttempt) keys() []string {
	return filter(strings.FieldsFunc(s.wanted("id")+","+s.wanted("or"), func(r rune) bool { return strings.ContainsRune(`(),."`, r) }),
		func(word string) bool { return uuid.Validate(word) == nil })
}

// lookSQL takes whether to read files, their ids and their bucket. An empty one of the last two stands for all.
const lookSQL = `select json_build_object(
	'buckets', (select json_object_agg(id, b) from (select id, public, file_size_limit, allowed_mime_types from storage.buckets) b),
	'files', (
		select json_agg(o order by bucket_id, created_at desc, name) from storage.objects o
		where $1 and ($2 = '{}'::uuid[] or id = any ($2)) and $3 in ('', bucket_id)))`

// look reads the buckets and the files that the request is about, past the policies and in the present state.
func (s *storageAttempt) look() {
	var found struct {
		Buckets map[string]object
		Files   []object
	}
	sql := fmt.Sprintf("set local timezone = 'UTC'; execute look(%t, %s, %s)", s.at.stored == "objects" && s.at.Method != http.MethodPost,
		literal("{"+strings.Join(s.keys(), ",")+"}"), literal(s.wanted("bucket_id")))
	if !s.canLook {
		sql, s.canLook = "prepare look as "+lookSQL+"; "+sql, true
	}
	defer s.tx.open()(s.ctx)
	sql = strings.Join(append(s.tx.waiting, s.db.pastRLS(sql)), "; ")
	s.tx.waiting = nil
	s.db.fault(runSQL(s.ctx, s.tx.session.PgConn(), &found, sql))
	s.buckets, s.files = found.Buckets, found.Files
}

// send makes one of the requests that stand for the attempt. With final, it is the one that the attempt's then follows.
func (s *storageAttempt) send(req Request, final bool) *result {
	at := s.at
	at.Request, at.commit, at.then = req, false, nil
	if at.unwatched = at.unwatched || s.at.Method == http.MethodGet; !final {
		at.keep = false
	} else if s.at.then != nil {
		at.then = func(r *result) { s.at.then(s.inRows(r)) }
	}
	return s.inRows(s.try(s.ctx, s.actor, at))
}

// inRows gives a result the attempt's request, and the status and the code that a table would have answered with.
// The real request and response stay as its text.
func (s *storageAttempt) inRows(r *result) *result {
	if r.stored != "" {
		return r
	}
	sent := r.Request.String()
	r.attempt = s.at
	switch r.Sent = sent; {
	case r.refusal != nil:
		r.Code, r.Message = r.refusal.Code, r.refusal.Message
	case r.OK():
		r.Total = len(r.Rows())
	case r.Code == storage.NoSuchKey, r.Code == storage.AccessDenied, r.Code == storage.NoSuchBucket && s.at.Method != http.MethodPost:
		r.Status, r.Code, r.Message, r.items = http.StatusOK, "", "", []any{} // the policies hid the row
	case r.Code == storage.NoSuchBucket, r.Code == storage.NotEmpty:
		r.Code = foreignKeyViolation
	default:
		r.Code = invalidValue
	}
	return r
}

// none is the result of a request whose filter matches nothing, and for which nothing is sent.
func (s *storageAttempt) none() *result {
	r := &result{attempt: s.at, Response: Response{Status: http.StatusOK, items: []any{}, Got: "there is no such file"}}
	r.Sent = "no request to Storage"
	return r
}

// first makes one request after another until one reaches a row. If none does, it returns the first one's result.
func (s *storageAttempt) first(ways ...func() *result) (first *result) {
	for _, way := range ways {
		r := way()
		if r.Total > 0 {
			return r
		}
		first = cmp.Or(first, r)
	}
	return first
}

// way returns a request as one of first's ways.
func (s *storageAttempt) way(req Request) func() *result {
	return func() *result { return s.send(req, s.at.Method != http.MethodGet) }
}

// each writes to each file by itself. The result is that of one that worked, with the count of all that did.
func (s *storageAttempt) each(write func(file object) *result) *result {
	const mostInBucket = 100
	var shown *result
	total, tried := 0, map[string]int{}
	for _, file := range s.files {
		if tried[bucketOf(file)]++; tried[bucketOf(file)] > mostInBucket {
			continue
		}
		r := write(file)
		undecided := !r.OK() && !r.Denied() && !r.raised()
		if shown == nil || total == 0 && (r.Total > 0 || undecided) {
			shown = r
		}
		total += r.Total
	}
	if shown == nil {
		return s.none()
	}
	shown.Total = total
	return shown
}

// onBuckets carries out a request for rows of storage.buckets.
func (s *storageAttempt) onBuckets(values object) *result {
	id := s.wanted("id")
	switch method := s.at.Method; method {
	case http.MethodGet:
		return s.send(toStorage(method, "bucket", nil), true)
	case http.MethodPost:
		return s.send(toStorage(method, "bucket", pick(values, []string{"id", "name", "public"})), true)
	case http.MethodDelete:
		return s.send(toStorage(method, "bucket", nil, id), true)
	}
	// Of a bucket, a client can change only these.
	if values = pick(values, []string{"public", "file_size_limit", "allowed_mime_types"}); len(values) == 0 {
		values = object{"public": s.buckets[id]["public"] != true}
	}
	return s.send(toStorage(http.MethodPut, "bucket", values, id), true)
}

// readSteps returns the steps that read all of a route. Storage lists one bucket at a time.
func (e *Engine) readSteps(route Route) (steps []Step) {
	for _, bucket := range distinct(each(e.Known(route.Relation), (*Row).Bucket)) {
		if bucket != "" {
			steps = append(steps, Step{Route: route, Action: spec.Read, Values: object{"bucket_id": bucket}})
		}
	}
	if steps == nil {
		return []Step{{Route: route, Action: spec.Read}}
	}
	return steps
}
