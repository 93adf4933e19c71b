-- The tables that row level security guards for the current user, each with the
-- columns that the user may select.
select json_agg(json_build_object('name', c.oid::regclass, 'columns', readable.list) order by c.oid)
from pg_catalog.pg_class c,
lateral (
  select string_agg(quote_ident(a.attname), ', ') as list
  from pg_catalog.pg_attribute a
  where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped and has_column_privilege(c.oid, a.attnum, 'select')
) as readable
where c.relrowsecurity and readable.list is not null
  and has_schema_privilege(c.relnamespace, 'usage') and row_security_active(c.oid)
