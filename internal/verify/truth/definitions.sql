-- The SQL behind a name: $1 is its schema or empty, $2 the name, and $3 whether a view's is
-- wanted, or a function's. A materialized view is as steady as a table.
select json_agg(definition)
from (
  select c.relnamespace, rtrim(pg_catalog.pg_get_viewdef(c.oid), ';')
  from pg_catalog.pg_class c
  where $3::boolean and c.relkind = 'v' and c.oid >= 16384 and c.relname = $2::text
  union all
  select p.pronamespace, coalesce(pg_catalog.pg_get_function_sqlbody(p.oid), p.prosrc)
  from pg_catalog.pg_proc p
  join pg_catalog.pg_language l on l.oid = p.prolang
  where not $3::boolean and l.lanname in ('sql', 'plpgsql') and p.oid >= 16384 and p.proname = $2::text
) as found (namespace, definition)
join pg_catalog.pg_namespace n on n.oid = found.namespace
where $1::text in ('', n.nspname::text)
