-- The columns of the project's tables that the current user cannot select. $1 lists the platform's schemas.
select json_agg(n.nspname || '.' || c.relname || '.' || a.attname order by c.oid, a.attnum)
from pg_class c
join pg_namespace n on n.oid = c.relnamespace
join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
where c.oid >= 16384 and c.relkind in ('r', 'p') and c.relpersistence <> 't' and not c.relispartition
  and n.nspname not in (select json_array_elements_text($1)) and n.nspname <> 'information_schema'
  and not exists (select from pg_depend e where (e.classid, e.objid, e.deptype) = (c.tableoid, c.oid, 'e'))
  and not (has_schema_privilege(n.oid, 'usage') and has_column_privilege(c.oid, a.attnum, 'select'))
