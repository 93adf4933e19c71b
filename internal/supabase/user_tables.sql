-- Where users can be looked up by email, in order.
select json_agg(json_build_object('name', name, 'id', id) order by place)
from (
  select wanted.place, wanted.name, max(id.attname::text) as id -- user_id, if there is one, is the user's
  from (values (1, 'auth.users'), (2, 'public.profiles')) as wanted (place, name)
  join pg_catalog.pg_namespace n on n.nspname = split_part(wanted.name, '.', 1)
  join pg_catalog.pg_class c on c.relnamespace = n.oid and c.relname = split_part(wanted.name, '.', 2)
  join pg_catalog.pg_attribute email on email.attrelid = c.oid and email.attname = 'email'
  join pg_catalog.pg_attribute id on id.attrelid = c.oid and id.attname in ('id', 'user_id')
  where has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
  group by 1, 2
) as found
