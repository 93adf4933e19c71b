select json_agg(c.relname order by has_any_column_privilege(c.oid, 'select') desc, c.oid)
from pg_catalog.pg_class c
where c.relkind in ('r', 'p', 'v') and not c.relispartition and c.relnamespace::regnamespace::text = 'public'
