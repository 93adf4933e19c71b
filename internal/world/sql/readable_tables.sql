-- The tables that the current user can select from, each with the columns that it
-- may. With $1, only those where row level security applies to it.
select json_agg(json_build_object('name', c.oid::regclass, 'columns', readable.list) order by c.oid desc)
from pg_catalog.pg_class c,
lateral (
  select string_agg(format('coalesce(%I::text, %L)', a.attname, ''), ' || '' '' || ' order by a.attnum) as list
  from pg_catalog.pg_attribute a
  where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped and has_column_privilege(c.oid, a.attnum, 'select')
) as readable
where c.oid >= 16384 and c.relkind in ('r', 'p') and c.relpersistence <> 't' and readable.list is not null
  and has_schema_privilege(c.relnamespace, 'usage')
  and case when $1::boolean then row_security_active(c.oid) else pg_relation_size(c.oid) > 0 end
