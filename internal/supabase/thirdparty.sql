-- What the project's schema shows of who its users are. $1 lists the platform's schemas.
with own as (
  select oid from pg_catalog.pg_namespace where nspname !~ '^pg_|^_?pgtrial|^information_schema$' and nspname <> all (string_to_array($1, ','))
), code (source) as (
  select concat_ws(' ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) from pg_catalog.pg_policy
  union all select pg_get_expr(adbin, adrelid) from pg_catalog.pg_attrdef d join pg_catalog.pg_class c on c.oid = adrelid
    where relnamespace in (table own)
  union all select pg_get_viewdef(oid) from pg_catalog.pg_class where relkind in ('v', 'm') and relnamespace in (table own)
  union all select coalesce(pg_get_function_sqlbody(p.oid), prosrc) from pg_catalog.pg_proc p
    where pronamespace in (table own) and prokind = 'f'
      and not exists (select from pg_catalog.pg_depend where (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
), whole (source) as (
  select coalesce(string_agg(source, E';\n'), '') from code
)
select json_build_object(
  'usesUID', source ~* '\mauth"?\."?uid\M',
  'usesAuth', source ~* '\mauth"?\."?users\M' or exists (
    select from pg_catalog.pg_trigger t
    join pg_catalog.pg_proc f on f.oid = tgfoid and f.pronamespace in (table own)
    join pg_catalog.pg_class c on c.oid = tgrelid and c.relname = 'users'
    join pg_catalog.pg_namespace n on n.oid = c.relnamespace and n.nspname = 'auth') or exists (
    select from pg_catalog.pg_constraint k
    join pg_catalog.pg_class c on c.oid = k.confrelid and c.relname = 'users'
    join pg_catalog.pg_namespace n on n.oid = c.relnamespace and n.nspname = 'auth'
    where k.connamespace in (table own)),
  'readsSubject', source ~* '''sub''|claim\.sub''' and source !~* 'user_metadata',
  'wantsUUID', source ~* '(''sub''|claim\.sub'')[^;=]{0,60}::\s*uuid' or exists (
    select from pg_catalog.pg_proc where pronamespace in (table own) and prorettype = 'uuid'::regtype and prosrc ~ '''sub'''
      and prosrc !~* '\mfrom\M'),
  'firebase', substring(source from 'https://securetoken\.google\.com/([\w-]+)'),
  'users', (
    select json_agg(json_build_object('table', format('%I.%I', nspname, relname), 'id', quote_ident(attname)) order by c.oid, rank)
    from pg_catalog.pg_class c
    join pg_catalog.pg_namespace n on n.oid = relnamespace
    join pg_catalog.pg_attribute a on attrelid = c.oid and atttypid in ('text'::regtype, 'varchar'::regtype),
    lateral (select case when attname ~* 'clerk|auth0|firebase|cognito|workos|^(auth|external)_?(user_?)?id$|^(sub|uid)$' then 1
      when attname ~* '^user_?id$' then 2 when attname = 'id' then 3 end) as r (rank)
    where relnamespace in (table own) and relkind in ('r', 'p') and relname ~* '(user|profile|account|person|people|member|customer)s?$' and rank is not null
      and has_table_privilege(c.oid, 'select')
      and exists (select from pg_catalog.pg_attribute where attrelid = c.oid and attname = 'email')))
from whole
