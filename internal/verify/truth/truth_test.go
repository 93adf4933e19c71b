package truth_test

import (
	"strings"
	"testing"

	"pgtrial/internal/supabase/worldtest"
	"pgtrial/internal/verify/truth"
)

const more = `
create table plain (n int, label text, day date);
insert into plain values (1, 'today', '2025-01-01'), (1, 'b', '2025-01-02'), (1, 'c', '2025-01-03'), (2, 'd', '2025-01-04');
create table shut as select 1 as n;
alter table shut enable row level security;
create view aged with (security_invoker) as select title, now() - created_at as waited from tickets;
create view first_one with (security_invoker) as select title from tickets order by status limit 1;
create view outer_one with (security_invoker) as select * from first_one;
create function cutoff() returns date language plpgsql stable as $$ begin return 'yesterday'::date; end $$;
create function late(d date) returns boolean language sql stable as $$ select d < public.cutoff() $$;
create view overdue with (security_invoker) as select name from projects where late(due_on);
create function label() returns text language plpgsql as $$ begin /* not now() */ return 'today'; end $$;
grant select on all tables in schema public to anon, authenticated;
grant execute on all functions in schema public to authenticated`

func TestExamine(t *testing.T) {
	w := worldtest.Start(t, worldtest.Acme(t, more))
	query := func(sql string) truth.Query {
		return truth.Query{World: w, Persona: worldtest.Persona(t, w, "alice@acme.test"), SQL: sql, Bytes: 1 << 20}
	}

	for sql, want := range map[string]string{
		"select count(*) from tickets where created_at > now() - interval '1 week'": "now()",
		"select name from projects where due_on < CURRENT_DATE":                     "current_date",
		"select name from projects where due_on < 'Today'":                          "'today'",
		"select name from projects where due_on = any (array['tomorrow']::date[])":  "'tomorrow'",
		"select age(created_at) from tickets":                                       "age()",
		"select title from tickets order by random() limit 1":                       "random()",
		"select count(*) from plain tablesample system (50)":                        "tablesample",
		"select waited from aged":                                                   "the view aged, now()",
		"select name from public.overdue": "the view public.overdue, " +
			"late(), public.cutoff(), 'yesterday'",
		"select cutoff()":        "cutoff(), 'yesterday'",
		"select title from aged": "",
		"select n from plain where label = 'today' -- as of now()":               "",
		"select age(date '2026-01-01', due_on), 1 as current_date from projects": "",
		"select count(*) from plain tablesample system (50) repeatable (1)":      "",
		"select label()": "",
	} {
		d, err := query(sql).Drifts(t.Context())
		got := ""
		if d != nil {
			got = strings.Join(append(d.Through, d.What), ", ")
		}
		if err != nil || got != want {
			t.Errorf("Drifts(%s) = %q, %v; want %q", sql, got, err, want)
		}
	}

	for sql, want := range map[string]string{
		"select title from tickets limit 2":                                                         "LIMIT",
		"select title from tickets order by status limit 1 -- the first":                            "LIMIT",
		"select * from tickets order by status fetch first 1 row only":                              "FETCH",
		"select status, count(*) from tickets group by 1 order by 2 desc limit 1":                   "LIMIT",
		"select label from plain where n = 1 order by n offset 1 limit 1":                           "OFFSET",
		"select distinct n, label from plain order by n limit 1":                                    "LIMIT",
		"select n, label from plain union select 3, 'e' order by n limit 1":                         "LIMIT",
		"select to_json(p) from plain p order by n limit 1":                                         "LIMIT",
		"select (select label from plain order by n limit 1)":                                       "LIMIT",
		"select distinct on (n) label from plain":                                                   "DISTINCT ON",
		"select distinct on (n) label from plain order by n":                                        "DISTINCT ON",
		"select label, row_number() over (order by n) from plain":                                   "row_number()",
		"select label, lag(label) over w from plain window w as (partition by n)":                   "lag()",
		"select label, count(*) filter (where n > 0) over (order by n rows 9 preceding) from plain": "count()",
		"select string_agg(label, ', ') from plain":                                                 "string_agg()",
		"select json_agg(p order by n) from plain p":                                                "json_agg()",
		"select array(select label from plain)":                                                     "array()",
		"select * from public.outer_one":                                                            "LIMIT",

		"select title from tickets order by status":                                           "",
		"select title from tickets order by created_at limit 2":                               "",
		"select title from tickets order by status, title limit 1":                            "",
		"select status from tickets order by status limit 1":                                  "",
		"select label from plain order by n limit 3":                                          "",
		"select label from plain limit 100":                                                   "",
		"select label from plain order by n fetch first 1 row with ties":                      "",
		"select t.title, count(*) from tickets t group by t.id order by t.created_at limit 1": "",
		"select exists (select label from plain limit 1), 1 as limit":                         "",
		"select distinct on (n) label from plain order by n, day desc":                        "",
		"select label, rank() over (order by n), sum(n) over (order by n) from plain":         "",
		"select label, row_number() over w from plain window w as (order by day)":             "",
		"select string_agg(label, ',' order by day), array_agg(distinct n) from plain":        "",
		"select jsonb_object_agg(label, n), cardinality(array_agg(label)) from plain":         "",
		"select count(*) from outer_one":                                                      "",
	} {
		if got, err := query(sql).Unordered(t.Context()); err != nil || got != want {
			t.Errorf("Unordered(%s) = %q, %v; want %q", sql, got, err, want)
		}
	}

	for sql, want := range map[string]bool{
		"select n from plain":       true,
		"select title from tickets": false,
		"select n from shut":        false,
		"select auth.uid() is null": false,
	} {
		if got, err := query(sql).Uniform(t.Context()); err != nil || got != want {
			t.Errorf("Uniform(%s) = %v, %v", sql, got, err)
		}
	}
}
