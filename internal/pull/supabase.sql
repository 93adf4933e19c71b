-- What is Supabase's own, and what the project has added to that.
-- $1 is Supabase's schemas, $2 those of them that a project may have added to, and $3 matches the roles of its services.
with service as (
  select oid from pg_roles where rolname ~ $3::text
), api as (
  select oid from pg_roles where rolname in ('anon', 'authenticated')
), objects as (
  select o.*, n.nspname::text as schema,
    exists (select from pg_depend where (classid, objid, deptype) = (o.catalog, o.oid, 'e'))
    or n.nspname = any ($1::text[]) and (
      n.nspname <> all ($2::text[]) or o.owner in (table service)
      -- In an older project, postgres owns these.
      or n.nspname || '.' || o.name ~ '^auth\.(uid|role|email|jwt)$|^extensions\.(grant_pg_\w+_access|pgrst_\w+_watch|set_graphql_placeholder)$'
    ) as platform
  from (
    select tableoid, oid, relnamespace, relname::text, relowner, relkind::text from pg_class where relkind in ('r', 'p', 'v', 'm', 'f', 'S')
    union all select tableoid, oid, pronamespace, proname, proowner, 'function' from pg_proc
    union all select tableoid, oid, typnamespace, typname, typowner, 'type' from pg_type t
    where typcategory <> 'A' and not exists (select from pg_class where oid = t.typrelid and relkind <> 'c')
  ) as o (catalog, oid, namespace, name, owner, kind)
  join pg_namespace n on n.oid = o.namespace
  where n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
), tables as (
  select o.*, c.relrowsecurity, c.relacl
  from objects o join pg_class c on (c.tableoid, c.oid) = (o.catalog, o.oid)
  where platform and schema = any ($1::text[]) and not c.relispartition
), grants as (
  select schema, name, format('%s on table %s', privilege_type, oid::regclass) as what, grantor, grantee
  from tables, aclexplode(relacl) where kind <> 'S' and grantee <> owner
  union all
  select schema, name, format('%s (%I) on table %s', privilege_type, attname, oid::regclass), grantor, grantee
  from tables join pg_attribute on attrelid = oid and not attisdropped, aclexplode(attacl)
  union all
  select nspname, '', format('usage on schema %I', nspname), grantor, grantee
  from pg_namespace, aclexplode(nspacl) where nspname = any ($1::text[]) and privilege_type = 'USAGE'
)
select json_build_object(
  'platform', (
    select json_agg(o) from (select schema, name from objects group by 1, 2 having bool_and(platform)) as o),
  'unread', (
    select json_agg(json_build_object('schema', schema, 'name', name)) from objects
    where platform and schema = any ($2::text[]) and kind not in ('function', 'type')),
  'added', (
    select json_agg(o order by schema, name) from (
      select schema, name from objects where schema = any ($2::text[]) group by 1, 2 having not bool_or(platform)) as o),
  'eventTriggers', array(
    select evtname from pg_event_trigger join objects o on (o.catalog, o.oid) = ('pg_proc'::regclass, evtfoid) where platform),
  'tables', (
    select json_agg(json_build_object(
      'schema', schema, 'name', name, 'rls', relrowsecurity,
      'policies', array(
        select format('create policy %I on %s as %s for %s to %s', p.policyname, t.oid::regclass, p.permissive, p.cmd,
            (select string_agg(quote_ident(r), ', ') from unnest(p.roles) as r))
          || coalesce(e'\n  using (' || p.qual || ')', '') || coalesce(e'\n  with check (' || p.with_check || ')', '')
        from pg_policies p where (p.schemaname, p.tablename) = (t.schema, t.name) order by p.policyname),
      -- Supabase's own triggers call a function of its own in the table's schema.
      'triggers', array(
        select pg_get_triggerdef(g.oid)
        from pg_trigger g join objects f on (f.catalog, f.oid) = ('pg_proc'::regclass, g.tgfoid)
        where g.tgrelid = t.oid and not g.tgisinternal and g.tgenabled in ('O', 'A') and not (f.platform and f.schema = t.schema)
        order by g.tgname)
    ) order by schema, name)
    from tables t where kind in ('r', 'p') and (schema = any ($2::text[]) or schema = 'pgmq' and name ~ '^[qa]_')),
  -- Supabase itself gives users nothing on the tables of Auth, Vault and queues, and nothing to a project's own roles.
  'grants', (
    select json_agg(json_build_object('schema', schema, 'name', name, 'sql', format('grant %s to %s', what, whom)) order by schema, name, what, whom)
    from (select *, case grantee when 0 then 'public' else grantee::regrole::text end as whom from grants) as g
    where whom not in ('postgres', 'authenticator') and whom !~ '^(pg|pgtrial)_' and grantee not in (table service) and what !~ '^MAINTAIN'
      and (whom not in ('public', 'anon', 'authenticated', 'service_role')
        or whom <> 'service_role' and schema in ('auth', 'vault') and name <> ''
        or whom <> 'service_role' and schema = 'vault' or schema = 'pgmq')),
  'extensions', (select json_object_agg(extname, nspname) from pg_extension join pg_namespace n on n.oid = extnamespace),
  -- A schema of helpers has only functions that other code calls.
  'served', array(
    select distinct schema from objects o, api
    where not platform and schema <> all ($1::text[]) and has_schema_privilege(api.oid, namespace, 'usage') and case
      when kind = 'function' then has_function_privilege(api.oid, o.oid, 'execute')
        and not exists (select from pg_depend where (refclassid, refobjid) = (o.catalog, o.oid))
        and not exists (
          select from pg_proc p where p.oid >= 16384 and case when p.oid = o.oid
            then p.prorettype in ('trigger'::regtype, 'event_trigger'::regtype) else strpos(p.prosrc, o.name || '(') > 0 end)
      when kind not in ('type', 'S') then
        has_any_column_privilege(api.oid, o.oid, 'select, insert, update') or has_table_privilege(api.oid, o.oid, 'delete')
      end
    order by 1),
  'tokenHooks', (
    select json_agg(json_build_object('schema', schema, 'name', name) order by schema, name)
    from objects o join pg_proc p on (p.tableoid, p.oid) = (o.catalog, o.oid)
    where not platform and p.pronargs = 1 and p.proargtypes[0] = p.prorettype and p.prorettype = 'jsonb'::regtype and p.prosrc ~ 'claims'
      and exists (select from aclexplode(p.proacl) where pg_get_userbyid(grantee) = 'supabase_auth_admin')))
