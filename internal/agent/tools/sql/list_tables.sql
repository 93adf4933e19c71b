select json_agg(
  json_build_object(
    'name', name, 'schema', nspname, 'kind', kind, 'rls_enabled', relrowsecurity,
    'comment', obj_description(oid, 'pg_class'))
  order by platform, nspname <> 'public', nspname, relname)
from relation
where listed and $2 in ('', nspname::text)
