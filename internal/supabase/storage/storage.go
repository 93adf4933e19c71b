// Package storage is what Supabase Storage serves at /storage/v1: buckets, files and links to them.
//
// The rows of storage.buckets and storage.objects are the only state that changes. A file's bytes are kept by the version
// in its row, and are never altered. So whatever undoes a row, such as a savepoint or a rewind, undoes the file too.
package storage

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/rest"
)

// Prefix is where the gateway serves Storage.
const Prefix = "/storage/v1"

// server is an http.Handler for paths without Prefix.
type server struct {
	gateway.Env
	pool    *pgxpool.Pool
	files   *files
	service caller
}

// Start is Storage as a service of the gateway.
func Start(ctx context.Context, env gateway.Env) (http.Handler, error) {
	if env.Config.Storage.Off {
		return gateway.Off("storage"), nil
	}
	// The Data API's login can take the same roles as Storage's own, and a new login would be a write to the database.
	// The connections are not shared, because Storage makes settings that the Data API's requests must never find.
	shared, err := env.World.Pool(ctx, rest.Role)
	if err != nil {
		return nil, err
	}
	s := &server{Env: env, files: filesOf(env)}
	if s.service, err = s.callerOf(env.Keys.ServiceRole); err != nil {
		return nil, err
	}
	s.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), shared.Config())
	return s, err
}

// Close ends the server's connections, without waiting for a statement that is under way.
func (s *server) Close() error {
	go s.pool.Close()
	return nil
}

// access says what token a route needs.
type access int

const (
	signedIn access = iota // a valid one, which may be the anon key
	optional               // without a valid one, only public buckets are served
	noToken                // none is read
)

// route is a method and a path. In a path, :bucket is one segment, and * is all the rest.
type route struct {
	method, path string
	operation    string // what storage.operation() gives a policy
	access       access
	serve        func(*call) (any, error)
}

// routes are tried in order.
var routes = []route{
	{"GET", "/bucket", "storage.bucket.list", signedIn, (*call).listBuckets},
	{"POST", "/bucket", "storage.bucket.create", signedIn, (*call).createBucket},
	{"GET", "/bucket/:bucket", "storage.bucket.get", signedIn, (*call).getBucket},
	{"PUT", "/bucket/:bucket", "storage.bucket.update", signedIn, (*call).updateBucket},
	{"DELETE", "/bucket/:bucket", "storage.bucket.delete", signedIn, (*call).deleteBucket},
	{"POST", "/bucket/:bucket/empty", "storage.bucket.empty", signedIn, (*call).emptyBucket},

	{"POST", "/object/move", "storage.object.move", signedIn, (*call).move},
	{"POST", "/object/copy", "storage.object.copy", signedIn, (*call).copy},
	{"POST", "/object/list/:bucket", "storage.object.list", signedIn, (*call).list},
	{"POST", "/object/list-v2/:bucket", "storage.object.list_v2", signedIn, (*call).listV2},
	{"POST", "/object/sign/:bucket", "storage.object.sign_many", signedIn, (*call).signMany},
	{"POST", "/object/sign/:bucket/*", "storage.object.sign", signedIn, (*call).sign},
	{"GET", "/object/sign/:bucket/*", "storage.object.get_signed", noToken, (*call).downloadSigned},
	{"HEAD", "/object/sign/:bucket/*", "storage.object.get_signed", noToken, (*call).downloadSigned},
	{"POST", "/object/upload/sign/:bucket/*", "storage.object.sign_upload_url", signedIn, (*call).signUpload},
	{"PUT", "/object/upload/sign/:bucket/*", "storage.object.upload_signed", noToken, (*call).uploadSigned},
	{"GET", "/object/info/public/:bucket/*", "storage.object.info_public", noToken, (*call).info},
	{"GET", "/object/info/authenticated/:bucket/*", "object.get_authenticated_info", signedIn, (*call).info},
	{"GET", "/object/info/:bucket/*", "object.get_authenticated_info", optional, (*call).info},
	{"GET", "/object/public/:bucket/*", "storage.object.get_public", noToken, (*call).download},
	{"HEAD", "/object/public/:bucket/*", "storage.object.info_public", noToken, (*call).download},
	{"GET", "/object/authenticated/:bucket/*", "storage.object.get_authenticated", signedIn, (*call).download},
	{"HEAD", "/object/authenticated/:bucket/*", "object.head_authenticated_info", signedIn, (*call).download},
	{"GET", "/object/:bucket/*", "storage.object.get_authenticated", optional, (*call).download},
	{"HEAD", "/object/:bucket/*", "object.head_authenticated_info", optional, (*call).download},
	{"POST", "/object/:bucket/*", "storage.object.upload", signedIn, (*call).upload},
	{"PUT", "/object/:bucket/*", "storage.object.upload_update", signedIn, (*call).upload},
	{"DELETE", "/object/:bucket", "storage.object.delete_many", signedIn, (*call).deleteMany},
	{"DELETE", "/object/:bucket/*", "storage.object.delete", signedIn, (*call).delete},
}

// leftOut names the parts of Storage that are not served, by the first segment of their paths.
var leftOut = map[string]string{
	"upload": "resumable uploads", "s3": "the S3 protocol", "render": "image transformations", "vector": "vector buckets",
	"iceberg": "analytics buckets", "cdn": "the CDN's cache",
}

// match reports whether a path is the route's, and returns what stands for :bucket and *.
func (r route) match(path string) (bucket, name string, ok bool) {
	want, got := strings.Split(r.path, "/"), strings.Split(path, "/")
	for i, segment := range want {
		switch {
		case i >= len(got):
			return "", "", false
		case segment == "*":
			name = strings.Join(got[i:], "/")
			return bucket, name, name != ""
		case segment == ":bucket" && got[i] != "":
			bucket = got[i]
		case segment != got[i]:
			return "", "", false
		}
	}
	return bucket, "", len(got) == len(want) || len(got) == len(want)+1 && got[len(want)] == ""
}

// find returns the call that a request stands for, or nil.
func find(method, path string) *call {
	for _, route := range routes {
		if bucket, name, ok := route.match(path); ok && route.method == method {
			return &call{route: route, bucket: bucket, name: name}
		}
	}
	return nil
}

// Reads reports whether a request to the gateway is one of Storage's that stores nothing, although its method is POST.
func Reads(method, path string) bool {
	path, ours := strings.CutPrefix(path, Prefix)
	c := find(method, path)
	return ours && c != nil && (strings.HasPrefix(c.path, "/object/list") || strings.HasPrefix(c.path, "/object/sign/") ||
		c.operation == "storage.object.sign_upload_url")
}

// call is one request.
type call struct {
	*server
	route
	request      *http.Request
	bucket, name string // from the path
	caller       caller
	tx           transaction
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := s.answer(r)
	// A client that is still sending would find the connection closed, and never see the answer.
	_, _ = io.CopyN(io.Discard, r.Body, capacity)
	if err != nil {
		if rehearsal := rest.RehearsalOf(r.Context()); rehearsal != nil {
			rehearsal.Cause = err
		}
		gateway.Explain(w, err)
		refused := refusalOf(err)
		writeJSON(w, refused.httpStatus(), refused)
	} else if file, ok := reply.(http.Handler); ok {
		file.ServeHTTP(w, r)
	} else {
		writeJSON(w, http.StatusOK, reply)
	}
}

func (s *server) answer(r *http.Request) (reply any, err error) {
	c := find(r.Method, r.URL.Path)
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case leftOut[first] != "":
		return nil, notServed(leftOut[first])
	case c == nil:
		message := fmt.Sprintf("Route %s:%s not found", r.Method, r.URL.RequestURI())
		return nil, &Refusal{Status: http.StatusNotFound, Code: invalidRequest, Title: "Not Found", Message: message, exact: true}
	}
	c.server, c.request = s, r
	if c.caller, err = c.identify(); err != nil {
		return nil, err
	}
	defer func() { err = c.finish(err) }()
	return c.serve(c)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // it fails only if the client has left
}

// message is the reply to a request that has nothing to return.
func message(text string) map[string]string { return map[string]string{"message": text} }
