-- The project's roles, with what each can do to the project's tables and views.
with relations as (
  select c.* from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where c.oid >= 16384 and c.relkind in ('r', 'p', 'v', 'm', 'f') and c.relpersistence <> 't' and n.nspname !~ '^_pgtrial$|^pgtrial_'
    and not exists (select from pg_depend e where (e.classid, e.objid, e.deptype) = (c.tableoid, c.oid, 'e'))
)
select json_agg(json_build_object(
  'name', r.rolname,
  'login', r.rolcanlogin,
  'unbound', r.rolbypassrls or exists (
    select from relations c where c.relrowsecurity and not c.relforcerowsecurity and pg_has_role(r.oid, c.relowner, 'usage')),
  'privileges', (
    select count(*) from relations c, unnest('{select, insert, update, delete}'::text[]) as action
    where case action when 'delete' then has_table_privilege(r.oid, c.oid, action) else has_any_column_privilege(r.oid, c.oid, action) end),
  'writes', exists (select from relations c where has_any_column_privilege(r.oid, c.oid, 'insert, update')),
  'creates', has_database_privilege(r.oid, current_database(), 'create')
    or exists (select from relations c where has_schema_privilege(r.oid, c.relnamespace, 'create')),
  'defaults', (
    select json_object_agg(lower(split_part(setting, '=', 1)), substr(setting, strpos(setting, '=') + 1) order by s.setrole, s.setdatabase)
    from pg_db_role_setting s, unnest(s.setconfig) as setting where s.setrole in (0, r.oid) and split_part(setting, '=', 1) ~ '\.'),
  'policies', (
    select count(*) from pg_policy p
    where exists (select from unnest(p.polroles) as named where named <> 0 and pg_has_role(r.oid, named, 'usage'))
      and concat(pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid)) !~ '^(true)*$'),
  'inherits', (select json_agg(g.rolname) from pg_roles g where g.oid <> r.oid and pg_has_role(r.oid, g.oid, 'usage')),
  'schemas', (
    select json_agg(n.nspname order by n.nspname <> 'public', n.nspname) from pg_namespace n
    where n.nspname !~ '^pg_|^_pgtrial$|^pgtrial_|^information_schema$' and has_schema_privilege(r.oid, n.oid, 'usage')),
  'search_path', (
    select substr(setting, 13) from pg_db_role_setting s, unnest(s.setconfig) as setting
    where s.setrole in (0, r.oid) and setting ^@ 'search_path=' order by s.setrole desc, s.setdatabase desc limit 1)
  ) order by r.rolname)
from pg_roles r
where not r.rolsuper and r.rolname !~ '^(pg_|pgtrial_|postgres$)'
