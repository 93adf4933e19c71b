// Package request is the Data API's first stage: it reads an HTTP request into
// plain data. It knows no table and touches no database.
package request

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"pgtrial/internal/supabase/rest/apierr"
)

// MaxDepth bounds the nesting of embeds, of logic trees and of a JSON path.
const MaxDepth = 32

// MaxEmbeds bounds the embeds of one request, at all levels together.
const MaxEmbeds = 1000

// Request is what a client asked for.
type Request struct {
	Method   string
	Schema   string
	Profiled bool   // the response should name Schema
	Name     string // of the relation or function; empty for the root
	RPC      bool

	Select     []Item
	Filters    []At[Condition]
	Orders     []At[[]Order]
	Ranges     []At[Range] // of embeds
	Range      Range       // of the top level
	OnConflict []string
	Canonical  string // the query string, sorted

	// Body is JSON, or for a function of one unnamed parameter whatever ContentType says.
	Body        []byte
	ContentType Media
	// Keys are the columns that a write sets, or the arguments of a call. They are sorted.
	Keys []string
	// Args are a call's arguments when they come from the URL or a form. Else they are in Body.
	Args url.Values

	Accept []Media
	Prefer Prefer
}

// At is a value for the embed that Path leads to. An empty Path is the top level.
type At[T any] struct {
	Path  []string
	Value T
}

// Field is a column, and a path into its JSON.
type Field struct {
	Name string
	Path []Step
}

// Step is -> or ->>, with a key or an array index.
type Step struct {
	Key           string
	Index, AsText bool
}

// Item is an entry of select: a field, or with Embed a related table.
type Item struct {
	Field
	Alias, Cast              string
	Aggregate, AggregateCast string
	Embed                    *Embed
}

// Embed is rel!hint!inner(items), or with Spread ...rel(items).
type Embed struct {
	Hint          string
	Inner, Spread bool
	Items         []Item
}

// Condition is a filter on Field or, if Op is "and" or "or", a group of them.
type Condition struct {
	Field
	Not        bool
	Op         string // a key of Operators, or and, or, in, is
	Quantifier string // any, all, or empty
	Language   string // of a text search
	Value      string
	List       []string // of in
	Group      []Condition
}

// Order is a term of order: a field, of the to-one embed Embed if that is set.
type Order struct {
	Field
	Embed     string
	Direction string // asc, desc, or empty
	Nulls     string // first, last, or empty
}

// Reads reports whether the method is one that cannot write.
func (r *Request) Reads() bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions
}

// Parse reads a request whose path has no /rest/v1 prefix. schemas are the exposed
// ones, and the first is the default. An error is an *apierr.Error.
func Parse(method string, u *url.URL, header http.Header, body []byte, schemas []string) (*Request, error) {
	r := &Request{
		Method: method, Accept: parseAccept(header.Get("Accept")), Prefer: parsePrefer(header.Values("Prefer")),
		ContentType: Media{Type: JSON},
	}
	if given := header.Get("Content-Type"); given != "" {
		r.ContentType = parseMedia(given)
	}
	if err := r.route(u.EscapedPath(), header, schemas); err != nil {
		return nil, err
	}
	if err := r.parseQuery(u.RawQuery, header.Get("Range")); err != nil {
		return nil, err
	}
	if err := r.parseBody(body); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Request) route(path string, header http.Header, schemas []string) error {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	if r.RPC = len(parts) == 2 && parts[0] == "rpc"; len(parts) > 1 && !r.RPC {
		return apierr.New(http.StatusNotFound, 125, "Invalid path specified in request URL")
	}
	r.Name = unescape(parts[len(parts)-1])

	profile := header.Get("Accept-Profile")
	if !r.Reads() {
		profile = header.Get("Content-Profile")
	}
	r.Schema, r.Profiled = schemas[0], len(schemas) > 1
	if profile != "" {
		if !slices.Contains(schemas, profile) {
			return apierr.New(http.StatusNotAcceptable, 106, "Invalid schema: %s", profile).
				Hinted("Only the following schemas are exposed: %s", strings.Join(schemas, ", "))
		}
		r.Schema, r.Profiled = profile, true
	}

	writes := slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, r.Method)
	switch {
	case r.Reads():
	case r.RPC && r.Method != http.MethodPost:
		return apierr.New(http.StatusMethodNotAllowed, 101, "Cannot use the %s method on RPC", r.Method)
	case !writes || r.Name == "" && !r.RPC:
		return apierr.New(http.StatusMethodNotAllowed, 117, "Unsupported HTTP method: %s", r.Method)
	}
	return nil
}

var percentEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)

// unescape leaves a % that starts no escape as it is, as in like.50%.
func unescape(s string) string {
	if whole, err := url.PathUnescape(s); err == nil {
		return whole
	}
	return percentEscape.ReplaceAllStringFunc(s, unescape)
}
