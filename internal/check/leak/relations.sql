-- The relations that the current user can select from, each with the columns that can
-- hold a value worth looking for. $1 lists the platform's schemas.
select json_agg(json_build_object(
  'sql', format('%I.%I', n.nspname, c.relname), 'name', n.nspname || '.' || c.relname, 'table', c.relkind in ('r', 'p'),
  'rls', c.relkind in ('r', 'p') and row_security_active(c.oid), 'columns', readable.columns) order by n.nspname <> 'public', c.oid)
from pg_class c
join pg_namespace n on n.oid = c.relnamespace,
lateral (
  select json_agg(json_build_object(
    'name', a.attname,
    'key', exists (select from pg_constraint k where k.conrelid = c.oid and k.contype = 'p' and a.attnum = any (k.conkey)),
    'nested', t.typcategory in ('A', 'C') or t.typname in ('json', 'jsonb'),
    'date', t.typcategory = 'D', 'bytes', t.typname = 'bytea',
    'dull', t.typcategory in ('B', 'T', 'G', 'R', 'V') or t.typname in ('tsvector', 'vector', 'halfvec', 'sparsevec', '_float4', '_float8', 'geometry', 'geography')
    ) order by a.attnum) as columns
  from pg_attribute a
  join pg_type t on t.oid = a.atttypid
  where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped and has_column_privilege(c.oid, a.attnum, 'select')
) as readable
where c.oid >= 16384 and c.relkind in ('r', 'p', 'v', 'm') and c.relpersistence <> 't' and c.relispopulated and readable.columns is not null
  and has_schema_privilege(n.oid, 'usage')
  and (not c.relispartition or not row_security_active(c.oid) and row_security_active(pg_partition_root(c.oid)))
  and (
    (n.nspname, c.relname) in (('auth', 'users'), ('storage', 'objects'), ('storage', 'buckets'), ('vault', 'secrets'))
    or n.nspname not in (select json_array_elements_text($1)) and n.nspname <> 'information_schema'
      and not exists (select from pg_depend e where (e.classid, e.objid, e.deptype) = (c.tableoid, c.oid, 'e')))
