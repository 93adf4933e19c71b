package access

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"pgtrial/internal/access/layout"
	"pgtrial/internal/base/value"
	"pgtrial/internal/record/table"
)

// Request is a request to a world's API.
type Request struct {
	Method string
	Path   string // from the root, with its query
	Schema string // empty for the default
	Header map[string]string
	Body   any
	SQL    string // a statement that was run in place of all the above

	// Sent is the text of what was sent to Storage in place of a request for its rows, once that has been made.
	Sent   string
	stored string // the table, if it is a request for Storage's rows

	route Route // that Path names, if the engine made the request
}

const restRoot = "/rest/v1/"

func (r Request) String() string {
	if text := cmp.Or(r.Sent, r.SQL); text != "" {
		return text
	}
	if r.bySQL() {
		if sql, page, err := r.statement(); err == nil {
			return sql + page
		}
	}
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
	if content, ok := r.Body.(string); ok && r.ToStorage() {
		text += " " + strconv.Quote(content)
	} else if r.Body != nil {
		text += " " + value.Text(r.Body)
	}
	return text
}

// Escape makes text safe as a value in a URL's query.
func Escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// on returns a request to a relation. It leaves out the parts of query that are empty.
func on(method string, r *layout.Relation, body any, query ...string) Request {
	path := restRoot + url.PathEscape(r.Name)
	if query = slices.DeleteFunc(query, func(part string) bool { return part == "" }); len(query) > 0 {
		path += "?" + strings.Join(query, "&")
	}
	req := Request{Method: method, Path: path, Schema: r.Schema, Body: body, route: Route{Relation: r}}
	if inStorage(r) {
		req.stored = r.Name
	}
	return req
}

// selectFrom returns a request for the columns of r that a is granted.
func selectFrom(r *layout.Relation, a *Actor, query ...string) Request {
	var names []string
	for _, name := range r.Grants[a.Role].Select {
		names = append(names, quoted(name))
	}
	if len(names) > 0 && len(names) < len(r.Columns) {
		query = append([]string{"select=" + strings.Join(names, ",")}, query...)
	}
	return on(http.MethodGet, r, nil, query...)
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

// quoted writes a name or a value in PostgREST's grammar.
func quoted(text string) string {
	special := func(r rune) bool { return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') }
	if text == "" || strings.ContainsFunc(text, special) {
		text = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
	}
	return Escape(text)
}

// matching returns a filter for the rows that have the values of any one of keys.
func matching(keys ...object) string {
	var rows []string
	for _, key := range keys {
		var terms []string
		for _, column := range slices.Sorted(maps.Keys(key)) {
			if len(keys) == 1 {
				terms = append(terms, quoted(column)+"=eq."+Escape(value.Text(key[column])))
			} else {
				terms = append(terms, quoted(column)+".eq."+quoted(value.Text(key[column])))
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

// everyRow returns a filter that matches every row, because the API refuses a write without a filter.
func everyRow(r *layout.Relation, a *Actor) string {
	if r.BySQL { // a statement that reads no column is not held to the select policies
		return ""
	}
	column := r.Columns[0].Name
	if readable := r.Grants[a.Role].Select; len(readable) > 0 {
		column = readable[0]
	}
	return fmt.Sprintf("or=(%[1]s.is.null,%[1]s.not.is.null)", quoted(column))
}

// PolicyRecursion is the SQLSTATE of a policy that queries its own table.
const PolicyRecursion = "42P17"

// The other SQLSTATEs that the engine tells apart.
const (
	notSupported         = "0A000"
	cardinalityViolation = "21000"
	invalidValue         = "22023"
	notNullViolation     = "23502"
	foreignKeyViolation  = "23503"
	uniqueViolation      = "23505"
	exclusionViolation   = "23P01"
	checkOptionViolation = "44000"
	timedOut             = "57014"
	tooManyRows          = "P0003"
)

// Response is the API's answer.
type Response struct {
	Status int // 0 for SQL
	Body   []byte
	Total  int // of the rows, if the request asked for a count
	// Code and Message are those of an error.
	Code, Message string
	// Gap is what an Edge Function needed and does not have here. What it then did not do says nothing of it.
	Gap string
	// ServiceKey says that an Edge Function gave away the key that skips row level security.
	ServiceKey bool

	bySQL        bool   // Status only says that it succeeded
	tag          string // of a statement that returned no rows, such as "UPDATE 2"
	byRaise      bool   // the error is from a RAISE, with a code of the project's own
	unidentified bool   // it failed for want of a setting that says who is acting

	// Of an answer of Storage's:
	Got     string          // its text
	items   []any           // its rows, unless they are the items of Body
	refusal *pgconn.PgError // the error behind it, if there is one
}

// SQLState returns the code of the database's error behind a refusal of Storage's, and otherwise Code.
func (r Response) SQLState() string {
	if r.refusal != nil {
		return r.refusal.Code
	}
	return r.Code
}

// OK reports whether the status is 2xx. That alone says nothing of what was read or stored.
func (r Response) OK() bool { return r.Status/100 == 2 }

// Denied reports whether the request lacked a privilege, failed a policy, or named something that the API does not serve.
func (r Response) Denied() bool {
	return r.Code == "42501" || r.Code == "PGRST106" || r.Code == "PGRST205" || r.unidentified
}

func (r Response) String() string {
	if r.Got != "" {
		return r.Got
	}
	body := strings.Join(strings.Fields(string(r.Body)), " ")
	if r.Code != "" {
		body = r.Code + " " + r.Message
	}
	if r.bySQL {
		return cmp.Or(r.tag, table.Cut(body, 600))
	} else if r.Status == 0 {
		return body
	}
	return strings.TrimSpace(strconv.Itoa(r.Status) + " " + table.Cut(body, 600))
}

// Reason returns the message of an error, or the whole response if it has none.
func (r Response) Reason() string { return cmp.Or(r.Message, r.String()) }

// raised reports whether the project's own PL/pgSQL raised the error.
func (r Response) raised() bool { return inClass(r.Code, "P0") || r.byRaise }

// decided reports whether the project's code may have chosen the error. It can raise 42501 itself.
func (r Response) decided() bool {
	return r.raised() || r.Code == "42501" && !strings.HasPrefix(r.Message, "permission denied for")
}

// Rows returns the items of a successful response. A body that is not a list is one item.
func (r Response) Rows() (rows []any) {
	var body any
	if r.items != nil {
		return r.items
	} else if !r.OK() || decode(r.Body, &body) != nil || body == nil {
		return nil
	}
	if list, ok := body.([]any); ok {
		return list
	}
	return []any{body}
}
