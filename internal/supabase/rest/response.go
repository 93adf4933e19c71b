package rest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"pgtrial/internal/record/table"
	"pgtrial/internal/supabase/gateway"
	"pgtrial/internal/supabase/rest/apierr"
	"pgtrial/internal/supabase/rest/plan"
	"pgtrial/internal/supabase/rest/query"
	"pgtrial/internal/supabase/rest/request"
	"pgtrial/internal/supabase/rest/schema"
)

type response struct {
	status int
	header http.Header
	body   []byte
}

func (r *response) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	if len(r.body) > 0 {
		w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // the client has left, or the status allows no body
}

func refusal(e *apierr.Error) *response {
	body, _ := table.Marshal(e) // strings, and lists and maps of them
	r := &response{status: e.Status, header: http.Header{}, body: body}
	r.header.Set("Content-Type", request.JSON+"; charset=utf-8")
	r.header.Set("Proxy-Status", "PostgREST; error="+e.Code)
	for name, value := range e.Header {
		r.header.Set(name, value)
	}
	return r
}

func options(p *plan.Plan) *response {
	allowed := "OPTIONS,GET,HEAD"
	switch {
	case p.Call != nil && p.Call.Volatile:
		allowed = "OPTIONS,POST"
	case p.Call != nil:
		allowed += ",POST"
	default:
		for _, m := range []struct {
			method string
			needs  int
		}{
			{"POST", schema.Insertable}, {"PUT", schema.Insertable | schema.Updatable}, {"PATCH", schema.Updatable},
			{"DELETE", schema.Deletable},
		} {
			if p.Table.Events&m.needs == m.needs && (m.method != http.MethodPut || p.Table.PrimaryKey != nil) {
				allowed += "," + m.method
			}
		}
	}
	return &response{status: http.StatusOK, header: http.Header{"Allow": {allowed}, "Access-Control-Allow-Origin": {"*"}}}
}

// respond is the last stage. An error from it must roll the transaction back.
func respond(p *plan.Plan, main, estimate *result) (*response, error) {
	r := &response{status: http.StatusOK, header: http.Header{}}
	if p.Media.Plan != "" {
		for _, line := range main.rows {
			r.body = append(append(r.body, line[0]...), '\n')
		}
		r.describe(p)
		return r, nil
	}

	row := main.rows[0]
	rows := number(row[query.Rows])
	if p.Call != nil && !p.Call.Set {
		rows = 1
	}
	if err := checkRows(p, rows); err != nil {
		return nil, err
	}
	r.body = row[query.Body]
	if p.Write != nil {
		r.ofWrite(p, row, rows)
	} else {
		r.ofRead(p, rows, total(p, row[query.Total], estimate))
	}
	if applied := preferencesApplied(p); applied != "" {
		r.header.Set("Preference-Applied", applied)
	}
	// PostgREST looks at these only after it has committed.
	if err := r.override(row[query.Status], row[query.Headers]); err != nil {
		return refusal(apierr.From(err, false)), nil
	}
	return r, nil
}

// checkRows refuses a result that does not have the number of rows that the request required.
func checkRows(p *plan.Plan, rows int64) error {
	prefer, method := p.Request.Prefer, p.Request.Method
	switch {
	case method == http.MethodPut && rows != 1:
		return apierr.New(http.StatusBadRequest, 115, "Payload values do not match URL in primary key column(s)")
	case p.Media.Type == request.Object && rows != 1:
		return apierr.New(http.StatusNotAcceptable, 116, "Cannot coerce the result to a single JSON object").
			Detailed("The result contains %d rows", rows)
	case limitsRows(p) && prefer.Strict() && prefer.MaxAffected != nil && rows > *prefer.MaxAffected:
		return apierr.New(http.StatusBadRequest, 124, "Query result exceeds max-affected preference constraint").
			Detailed("The query affects %d rows", rows)
	}
	return nil
}

// limitsRows reports whether max-affected applies to p.
func limitsRows(p *plan.Plan) bool {
	return p.Call != nil || p.Request.Method == http.MethodPatch || p.Request.Method == http.MethodDelete
}

func number(text []byte) int64 {
	n, _ := strconv.ParseInt(string(text), 10, 64) // a null is 0
	return n
}

const uncounted = -1

func total(p *plan.Plan, counted []byte, estimate *result) int64 {
	n := int64(uncounted)
	if counted != nil {
		n = number(counted)
	}
	if estimate != nil && (n == uncounted || n > p.MaxRows) {
		var plans []struct {
			Plan struct {
				Rows float64 `json:"Plan Rows"`
			}
		}
		if json.Unmarshal(estimate.rows[0][0], &plans) == nil && len(plans) > 0 {
			n = max(n, int64(plans[0].Plan.Rows))
		}
	}
	return n
}

func (r *response) describe(p *plan.Plan) {
	r.header.Set("Content-Type", p.Media.String()+"; charset=utf-8")
	if p.Request.Profiled {
		r.header.Set("Content-Profile", p.Request.Schema)
	}
}

func (r *response) contentRange(from, rows, total int64) {
	span, of := "*", "*"
	if rows > 0 && total != 0 {
		span = fmt.Sprintf("%d-%d", from, from+rows-1)
	}
	if total != uncounted {
		of = strconv.FormatInt(total, 10)
	}
	r.header.Set("Content-Range", span+"/"+of)
}

func (r *response) ofRead(p *plan.Plan, rows, total int64) {
	from := p.Request.Range.From
	r.contentRange(from, rows, total)
	if p.Call != nil && p.Call.Void() {
		r.status, r.body = http.StatusNoContent, nil
		return
	}
	r.describe(p)
	if p.Call == nil {
		r.header.Set("Content-Location", strings.TrimSuffix("/"+url.PathEscape(p.Request.Name)+"?"+p.Request.Canonical, "?"))
	}
	switch {
	case total != uncounted && from > total:
		refused := refusal(apierr.Range("An offset of %d was requested, but there are only %d rows.", from, total))
		r.status, r.body = refused.status, refused.body
	case rows < total:
		r.status = http.StatusPartialContent
	}
}

func (r *response) ofWrite(p *plan.Plan, row [][]byte, rows int64) {
	method, total := p.Request.Method, int64(uncounted)
	if count := p.Request.Prefer.Count; count == "exact" || count == "estimated" {
		total = rows
	}
	if method == http.MethodPatch {
		r.contentRange(0, rows, total)
	} else if method != http.MethodPut {
		r.contentRange(0, 0, total)
	}
	if p.HasBody() {
		r.describe(p)
	}
	switch {
	case method != http.MethodPost && !p.HasBody():
		r.status = http.StatusNoContent
	case p.Write.Resolution == "merge-duplicates" && number(row[query.Inserted]) <= 0:
	case method == http.MethodPost || method == http.MethodPut:
		r.status = http.StatusCreated
	}

	var key [][2]*string
	if rows != 1 || json.Unmarshal(row[query.Key], &key) != nil || len(key) == 0 {
		return
	}
	var filters []string
	for _, column := range key {
		value := "is.null"
		if column[1] != nil {
			value = "eq." + *column[1]
		}
		filters = append(filters, url.QueryEscape(*column[0])+"="+url.QueryEscape(value))
	}
	r.header.Set("Location", "/"+url.PathEscape(p.Request.Name)+"?"+strings.ReplaceAll(strings.Join(filters, "&"), "+", "%20"))
}

func preferencesApplied(p *plan.Plan) string {
	prefer, method := p.Request.Prefer, p.Request.Method
	var applied []string
	add := func(key, value string, relevant bool) {
		if value != "" && relevant {
			applied = append(applied, key+"="+value)
		}
	}
	writes := p.Write != nil
	add("resolution", prefer.Resolution, writes && method == http.MethodPost && p.Write.Resolution != "")
	add("missing", prefer.Missing, writes && (method == http.MethodPost || method == http.MethodPatch))
	add("return", prefer.Return, writes)
	add("count", prefer.Count, true)
	add("tx", prefer.Tx, true)
	add("handling", prefer.Handling, true)
	add("timezone", prefer.Timezone, true)
	if prefer.MaxAffected != nil {
		add("max-affected", strconv.FormatInt(*prefer.MaxAffected, 10), prefer.Strict() && limitsRows(p))
	}
	return strings.Join(applied, ", ")
}

// override applies the settings by which SQL chooses its own status and headers.
func (r *response) override(status, headers []byte) error {
	if status != nil {
		chosen, err := strconv.Atoi(string(status))
		if err != nil {
			return apierr.New(http.StatusInternalServerError, 112, "response.status guc must be a valid status code")
		}
		r.status = gateway.Sendable(chosen)
	}
	if headers == nil {
		return nil
	}
	var entries []map[string]string
	malformed := json.Unmarshal(headers, &entries) != nil
	chosen := http.Header{}
	for _, entry := range entries {
		malformed = malformed || len(entry) != 1
		for name, value := range entry {
			chosen.Add(name, value)
		}
	}
	if malformed {
		return apierr.New(http.StatusInternalServerError, 111,
			"response.headers guc must be a JSON array composed of objects with a single key and a string value")
	}
	maps.Copy(r.header, chosen)
	return nil
}
