-- One line for each fact that bears on access. It shares nothing with the queries that pull makes.
with schemas as (
  select * from pg_namespace where nspname !~ '^pg_' and nspname not in ('information_schema', '_pgtrial')
), acls (what, acl) as (
  select 'schema ' || nspname, coalesce(nspacl, acldefault('n', nspowner)) from schemas
  union all select 'table ' || oid::regclass, coalesce(relacl, acldefault(case relkind when 'S' then 's' else 'r' end::"char", relowner))
  from pg_class where relnamespace in (select oid from schemas) and relkind not in ('i', 'I', 'c')
  union all select 'column ' || attrelid::regclass || '.' || attname, attacl from pg_attribute where attrelid >= 16384
  union all select 'function ' || oid::regprocedure, coalesce(proacl, acldefault('f', proowner))
  from pg_proc where pronamespace in (select oid from schemas)
  union all select concat_ws(' ', 'default', defaclrole::regrole, defaclnamespace::regnamespace, defaclobjtype), defaclacl from pg_default_acl
), facts (line) as (
  select concat_ws(' ', what, grantee::regrole, privilege_type, is_grantable) from acls, aclexplode(acl)
  union select concat_ws(' ', c.oid::regclass, relkind, relowner::regrole, relrowsecurity, relforcerowsecurity, relispopulated, reloptions,
    pg_get_viewdef(c.oid)) from pg_class c where relnamespace in (select oid from schemas)
  union select concat_ws(' ', oid::regprocedure, proowner::regrole, prosecdef, proconfig) from pg_proc where pronamespace in (select oid from schemas)
  union select concat_ws(' ', conrelid::regclass, pg_get_constraintdef(oid)) from pg_constraint where connamespace in (select oid from schemas)
  union select concat_ws(' ', schemaname, tablename, policyname, permissive, roles, cmd, qual, with_check) from pg_policies
  union select concat_ws(' ', tgrelid::regclass, tgname, tgtype, tgenabled, tgfoid::regproc) from pg_trigger where not tgisinternal
  union select concat_ws(' ', evtname, evtevent, evtfoid::regproc) from pg_event_trigger
  union select concat_ws(' ', extname, extnamespace::regnamespace) from pg_extension
  union select concat_ws(' ', pubname, schemaname, tablename) from pg_publication_tables
  union select concat_ws(' ', rolname, rolcanlogin, rolinherit, rolbypassrls, array(select s from unnest(rolconfig) as s where s !~ 'key=' order by s))
  from pg_roles where rolname !~ '^pgtrial_'
  union select concat_ws(' ', member::regrole, 'in', roleid::regrole) from pg_auth_members
  where concat(member::regrole, roleid::regrole) !~ 'pgtrial_'
)
select json_agg(line order by line) from facts
