-- What pg_dump leaves out of any database. Every role may read these catalogs, and none of them has a password.
with here as (select oid, datdba from pg_database where datname = current_database())
select json_build_object(
  'major', current_setting('server_version_num')::int / 10000,
  'supabase', (select count(*) = 4 from pg_roles where rolname in ('anon', 'authenticated', 'authenticator', 'supabase_admin'))
    and exists (select from pg_namespace where nspname = 'auth'),
  'roles', (
    select json_agg(json_build_object(
      'name', rolname, 'login', rolcanlogin, 'inherit', rolinherit, 'super', rolsuper, 'bypassRLS', rolbypassrls,
      'createRole', rolcreaterole, 'createDB', rolcreatedb,
      'used', r.oid = here.datdba or exists (select from pg_shdepend where (dbid, refclassid, refobjid) = (here.oid, 'pg_authid'::regclass, r.oid))
    ) order by rolname)
    from pg_roles r, here),
  -- From version 16, each membership has options of its own, and may have been granted more than once.
  'members', (
    select json_agg(m order by m.role, m.member) from (
      select pg_get_userbyid(roleid) as role, r.rolname as member, bool_or(admin_option) as admin,
        bool_or(coalesce((to_jsonb(a) ->> 'inherit_option')::boolean, r.rolinherit)) as inherit,
        bool_or(coalesce((to_jsonb(a) ->> 'set_option')::boolean, true)) as set
      from pg_auth_members a join pg_roles r on r.oid = a.member
      group by 1, 2) as m),
  -- A setting for this database comes after one for all, which it overrules.
  'settings', (
    select json_agg(json_build_object(
      'role', case when setrole <> 0 then pg_get_userbyid(setrole) end,
      'name', split_part(line, '=', 1), 'value', substr(line, strpos(line, '=') + 1)
    ) order by setdatabase <> 0, pg_get_userbyid(setrole), split_part(line, '=', 1))
    from pg_db_role_setting, unnest(setconfig) as line, here
    where setdatabase in (0, here.oid)),
  'unpopulated', (
    select json_agg(json_build_object('schema', schemaname, 'name', matviewname)) from pg_matviews where not ispopulated))
