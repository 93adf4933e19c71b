package query_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pgtrial/internal/supabase/rest/apierr"
	"pgtrial/internal/supabase/rest/plan"
	"pgtrial/internal/supabase/rest/query"
	"pgtrial/internal/supabase/rest/request"
	"pgtrial/internal/supabase/rest/schema"
)

// TestMain fixes the seed, which -rapid.seed can still change.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// tree has the table t, whose rows have a parent up and children t, and the functions f and raw.
var tree = func() *schema.Schema {
	name := func(s string) schema.Name { return schema.Name{Schema: "public", Name: s} }
	t := name("t")
	return &schema.Schema{
		Config: schema.Config{Schemas: []string{"public"}, MaxRows: 10, Aggregates: true, Plans: true},
		Tables: map[schema.Name]*schema.Table{t: {Name: t, PrimaryKey: []string{"id"}, Columns: []schema.Column{
			{Name: "id", Type: "integer", Default: "1"}, {Name: "up", Type: "integer"}, {Name: "doc", Type: "jsonb"},
		}}},
		Relationships: map[schema.Name][]*schema.Relationship{t: {
			{From: t, To: t, Cardinality: schema.ManyToOne, FromColumns: []string{"up"}, ToColumns: []string{"id"}},
			{From: t, To: t, Cardinality: schema.OneToMany, FromColumns: []string{"id"}, ToColumns: []string{"up"}},
		}},
		Functions: map[schema.Name][]*schema.Function{
			name("f"): {{Name: name("f"), Returns: t, Row: true, Set: true,
				Params: []schema.Param{{Name: "a", Type: "text"}, {Name: "v", Type: "text[]", Variadic: true}}}},
			name("raw"): {{Name: name("raw"), Params: []schema.Param{{Type: "text", Required: true}}}},
		},
	}
}()

// input is a request. Its headers are lines.
type input struct{ line, headers, body string }

func (in input) compile() (string, error) {
	method, target, _ := strings.Cut(in.line, " ")
	path, rawQuery, _ := strings.Cut(target, "?")
	header := http.Header{}
	for line := range strings.SplitSeq(in.headers, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	r, err := request.Parse(method, &url.URL{Path: path, RawQuery: rawQuery}, header, []byte(in.body), tree.Config.Schemas)
	if err != nil {
		return "", err
	}
	p, err := plan.New(r, tree)
	if err != nil {
		return "", err
	}
	if r.Prefer.Count == "planned" {
		return query.Main(p).SQL + " " + query.Estimate(p).SQL, nil
	}
	return query.Main(p).SQL, nil
}

var (
	quotedName = regexp.MustCompile(`"(?:[^"\x00]|"")*"`)
	ownLiteral = regexp.MustCompile(
		`'(|,|\[\]|\{\}|null|type|features|FeatureCollection|response\.status|response\.headers|pgrst\.inserted)'`)
	// No word of ours has zz, a capital or anything but ASCII.
	foreign = regexp.MustCompile(`zz|--|/\*|[^a-z0-9_ $(),.:*=<>@&|~#+\[\]-]`)
)

// skeleton is sql without its quoted identifiers and the builder's own literals.
func skeleton(sql string) string {
	return ownLiteral.ReplaceAllString(quotedName.ReplaceAllString(sql, "_"), "_")
}

// places has a request for each place where text can go. TEXT is put in as it is, NAME
// in quotes, and WORD with only the characters of a bare name.
var places = []input{
	{line: "GET /t?id=eq.TEXT&doc=not.like(any).TEXT&doc=cs.TEXT&up=isdistinct.TEXT", headers: "Prefer: count=planned"},
	{line: "GET /t?id=in.(NAME,NAME)&or=(NAME.eq.NAME,not.and(doc->NAME.is.null))", headers: "Prefer: count=exact"},
	{line: "GET /t?select=NAME,NAME:doc->NAME->>NAME,id::WORD,NAME.sum()::WORD&order=NAME->NAME.desc"},
	{line: "GET /t?select=NAME:up!inner(NAME),...t(NAME:id,...up(NAME))&NAME.NAME=eq.TEXT&order=NAME(NAME)&t.order=NAME"},
	{line: "GET /t?doc=wfts(WORD).TEXT&limit=zzTEXT"},
	{line: "GET /t", headers: "Accept: application/vnd.pgrst.plan; options=wal|WORD\nPrefer: count=WORD, timezone=WORD\nRange: WORD"},
	{line: "POST /t?on_conflict=NAME&select=NAME",
		headers: "Prefer: resolution=merge-duplicates, return=representation, missing=default", body: `{"id":TEXT}`},
	{line: "POST /t?columns=doc", headers: "Prefer: return=headers-only", body: `[{TEXT:TEXT}]`},
	{line: "PATCH /t?NAME=eq.TEXT", body: `{"doc":TEXT}`},
	{line: "PUT /t?id=eq.TEXT", body: `{"id":TEXT}`},
	{line: "DELETE /t?NAME->>NAME=gt.TEXT"},
	{line: "GET /rpc/f?a=TEXT&v=TEXT&v=TEXT&select=NAME"},
	{line: "POST /rpc/f?NAME=eq.TEXT", body: `{"a":TEXT}`},
	{line: "POST /rpc/raw", headers: "Content-Type: text/plain", body: "TEXT"},
}

func (in input) filled(text string) input {
	word := "zz" + regexp.MustCompile(`[^\pL0-9_$]`).ReplaceAllString(text, "")
	name := `"zz` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
	asJSON, _ := json.Marshal("zz" + text)
	return input{
		strings.NewReplacer("TEXT", url.QueryEscape("zz"+text), "NAME", url.QueryEscape(name), "WORD",
			url.QueryEscape(word)).Replace(in.line),
		strings.ReplaceAll(in.headers, "WORD", word),
		strings.ReplaceAll(in.body, "TEXT", string(asJSON)),
	}
}

func TestTextNeverChangesTheStatement(t *testing.T) {
	piece := rapid.OneOf(rapid.String(),
		rapid.SampledFrom([]string{`"`, `'`, `\`, ";", "--", "/*", "$1", "$$", "\x00", "\xff", ")", ",", "%s", " or true"}))
	for _, place := range places {
		t.Run(place.line, func(t *testing.T) {
			harmless, err := place.filled("").compile()
			if err != nil {
				t.Fatal(err)
			}
			rapid.Check(t, func(t *rapid.T) {
				sql, err := place.filled(strings.Join(rapid.SliceOf(piece).Draw(t, "text"), "")).compile()
				if err != nil || skeleton(sql) != skeleton(harmless) || foreign.MatchString(skeleton(sql)) {
					t.Fatalf("got %s (%v), want the shape of %s", sql, err, harmless)
				}
			})
		})
	}
}

func FuzzRequestToSQL(f *testing.F) {
	for _, place := range places {
		in := place.filled(`'"`)
		f.Add(in.line, in.headers, in.body)
	}
	f.Add("GET /t?select=*,count(),t(count),...up(id.max())&t=is.null&t.limit=1&offset=2", "Accept: text/csv", "")
	f.Add("POST /t", "Content-Type: text/csv", "id,up\n1,NULL")
	f.Add("POST /rpc/f", "Content-Type: application/x-www-form-urlencoded", "a=1&v=2")
	f.Fuzz(func(t *testing.T, line, headers, body string) {
		sql, err := input{line, headers, body}.compile()
		if e, ok := errors.AsType[*apierr.Error](err); err != nil && (!ok || e.Status >= 500) {
			t.Fatalf("refused with %v", err)
		}
		bare := skeleton(sql)
		if found := foreign.FindString(bare); found != "" || strings.Count(bare, "(") != strings.Count(bare, ")") {
			t.Fatalf("unbalanced, or %q is unquoted, in %s", found, sql)
		}
	})
}

// Work is measured in bytes allocated, which unlike time is the same on every machine.
func TestWorkIsInProportionToInput(t *testing.T) {
	const n = 10000
	many := func(text string) string { return strings.Repeat(text, n) }
	var everyLevel string
	for depth := range 18 {
		everyLevel += "&" + strings.Repeat("t.", depth) + "t=not.is.null"
	}
	for name, in := range map[string]input{
		"open embeds": {line: "GET /t?select=" + many("t(")},
		"open groups": {line: "GET /t?or=(" + many("not.or(")},
		"open quotes": {line: "GET /t?id=in.(" + many(`"\",`)},
		"open braces": {line: "GET /t?or=(" + many("id.eq.{,")},
		"dashes":      {line: "GET /t?select=" + many("a-")},
		"columns":     {line: "GET /t?select=" + many("id,") + "id"},
		"embeds":      {line: "GET /t?select=" + strings.Repeat("t(),", request.MaxEmbeds) + "id"},
		"filters":     {line: "GET /t?" + many("id=eq.1&")},
		"arguments":   {line: "GET /rpc/f?" + many("v=1&")},
		"counted embeds": {line: "GET /t?select=" + strings.Repeat("t!inner(", 18) + strings.Repeat(")", 18) + everyLevel,
			headers: "Prefer: count=exact"},
		"media types":     {line: "GET /t", headers: "Accept: a;q=0" + many(";b") + many(",c")},
		"long CSV header": {line: "POST /t", headers: "Content-Type: text/csv", body: many("aa") + many("\n1")},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := in.compile()
			runtime.ReadMemStats(&after)
			if each := (after.TotalAlloc - before.TotalAlloc) / uint64(len(fmt.Sprint(in))); each > 2000 {
				t.Errorf("allocated %d bytes for each of the input's, and ended with %.100v", each, err)
			}
		})
	}
}
