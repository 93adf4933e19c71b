// Package management serves Supabase's Management API for one project, as far as the official MCP server and the CLI use it.
package management

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/project"
	"pgtrial/internal/supabase/token"
)

// NewToken makes an access token, in the form that the CLI insists on.
func NewToken() string {
	secret := make([]byte, 20)
	_, _ = rand.Read(secret) // it never fails
	return "sbp_" + hex.EncodeToString(secret)
}

// Server is an http.Handler. It starts nothing, and asks for the project only when a request needs it.
type Server struct {
	Token     string
	Project   func(context.Context) (*supabase.API, error)
	Timeout   time.Duration // for SQL
	BodyBytes int64
	// Watch is optional. It is told of each request that has the token, before the client has the reply.
	Watch func(Call)

	routed    sync.Once
	routes    *http.ServeMux
	migrating sync.Mutex
}

// Call is a request, and what came of it.
type Call struct {
	Line   string // such as "GET /v1/projects"
	Status int
	Err    error // nil if it succeeded
	// Changes is true of a request that is meant to change the project. Whether a Query would is not known.
	Changes bool
	// Query is SQL for the database, which runs as it was sent.
	Query *Query
	// Rows are those that a Query, or a query of the logs, gave.
	Rows *table.Table
}

// Unserved reports whether the platform may have what was asked for, and pgtrial lacks it.
func (c Call) Unserved() bool { return c.Status == http.StatusNotImplemented }

// OfSQL reports whether SQL that the client sent was refused, by the database or before it got there.
func (c Call) OfSQL() bool {
	_, ofServer := errors.AsType[sqlError](c.Err)
	return ofServer || c.Query != nil && c.Status == http.StatusBadRequest
}

// refusal is an error that is the client's doing, or a gap. Any other error is a failure of ours.
type refusal struct {
	status int
	error
}

func (r refusal) Unwrap() error { return r.error }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

// exchange is one request under way.
type exchange struct {
	*Server
	*http.Request
	api  *supabase.API
	env  gateway.Env
	call Call
}

// A handler returns what to send as JSON, or a document.
type handler func(*exchange, context.Context) (any, error)

type document struct {
	contentType string
	body        []byte
}

func (s *Server) route() {
	s.routes = http.NewServeMux()
	const p = " /v1/projects/{ref}"
	for pattern, handle := range map[string]handler{
		"GET /v1/organizations":        (*exchange).organizations,
		"GET /v1/organizations/{slug}": (*exchange).organization,
		"GET /v1/projects":             (*exchange).projects,
		"GET" + p:                      (*exchange).project,
		"GET" + p + "/api-keys":        (*exchange).keys,
		"GET" + p + "/api-keys/legacy": always(map[string]bool{"enabled": true}),
		"GET" + p + "/branches":        always([]any{}),
		"GET" + p + "/storage/buckets": (*exchange).buckets,
		"GET" + p + "/config/storage":  (*exchange).storageConfig,

		"GET" + p + "/config/database/pooler": always([]any{}),

		"POST" + p + "/database/query":           (*exchange).query,
		"POST" + p + "/database/query/read-only": (*exchange).query,
		"GET" + p + "/database/migrations":       (*exchange).migrations,
		"POST" + p + "/database/migrations":      (*exchange).migrate,
		"GET" + p + "/types/typescript":          (*exchange).types,
		"GET" + p + "/advisors/security":         (*exchange).advise,
		"GET" + p + "/advisors/performance":      (*exchange).advise,

		"GET" + p + "/analytics/endpoints/logs":     (*exchange).logs,
		"GET" + p + "/analytics/endpoints/logs.all": (*exchange).logs,

		"GET" + p + "/functions":             (*exchange).functions,
		"POST" + p + "/functions/deploy":     (*exchange).deploy,
		"PUT" + p + "/functions":             (*exchange).publish,
		"GET" + p + "/functions/{slug}":      (*exchange).function,
		"GET" + p + "/functions/{slug}/body": (*exchange).source,
		"DELETE" + p + "/functions/{slug}":   (*exchange).undeploy,
		"GET" + p + "/secrets":               (*exchange).secrets,
		"POST" + p + "/secrets":              (*exchange).setSecrets,
		"DELETE" + p + "/secrets":            (*exchange).unsetSecrets,

		"/": func(x *exchange, _ context.Context) (any, error) {
			return nil, refuse(http.StatusNotImplemented, "pgtrial does not serve %s", x.call.Line)
		},
	} {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, handle) })
	}
}

func always(reply any) handler {
	return func(*exchange, context.Context) (any, error) { return reply, nil }
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	given, _ := token.Bearer(r.Header.Get("Authorization"))
	if s.Token == "" || subtle.ConstantTimeCompare([]byte(given), []byte(s.Token)) != 1 {
		send(w, http.StatusUnauthorized, map[string]string{"message": "Unauthorized"})
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, s.BodyBytes)
	s.routed.Do(s.route)
	s.routes.ServeHTTP(w, r)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, handle handler) {
	x := &exchange{Server: s, Request: r}
	x.call = Call{Line: r.Method + " " + r.URL.Path, Status: http.StatusOK}
	x.call.Changes = r.Method != http.MethodGet && r.Method != http.MethodHead
	if r.Method == http.MethodPost {
		x.call.Status = http.StatusCreated
	}
	reply, err := x.answer(r.Context(), handle)
	if x.call.Err = err; err != nil {
		refused, _ := errors.AsType[refusal](err)
		x.call.Status, reply = cmp.Or(refused.status, http.StatusInternalServerError), map[string]string{"message": err.Error()}
	}
	if s.Watch != nil {
		s.Watch(x.call)
	}
	send(w, x.call.Status, reply)
}

func (x *exchange) answer(ctx context.Context, handle handler) (_ any, err error) {
	if ref := x.PathValue("ref"); ref != "" && ref != project.Ref {
		return nil, refuse(http.StatusNotFound, "Project not found")
	}
	if x.api, err = x.Project(ctx); err != nil {
		return nil, fmt.Errorf("the project could not be served: %w", err)
	}
	x.env = x.api.Handler.Env()
	return handle(x, ctx)
}

// read decodes the request's body.
func (x *exchange) read(into any) error {
	decoder := json.NewDecoder(x.Body)
	decoder.UseNumber()
	return unreadable(decoder.Decode(into))
}

// unreadable makes a refusal of an error in reading a body. The platform may take a larger one than we do.
func unreadable(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusNotImplemented, "the request is larger than the limit body_bytes, which is %d", tooLarge.Limit)
	} else if err != nil {
		return refuse(http.StatusBadRequest, "The request's body cannot be read: %v", err)
	}
	return nil
}

func send(w http.ResponseWriter, status int, reply any) {
	d, ok := reply.(document)
	if !ok {
		d.contentType = "application/json; charset=utf-8"
		d.body, _ = table.Marshal(reply) // it is plain data
	}
	w.Header().Set("Content-Type", d.contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(d.body)))
	w.WriteHeader(status)
	_, _ = w.Write(d.body)
}
