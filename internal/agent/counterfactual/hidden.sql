-- What the current user is denied. $1 lists the platform's schemas.
with ours as (
  select oid, nspname, has_schema_privilege(oid, 'usage') as usable,
    nspname not in (select json_array_elements_text($1)) and nspname <> 'information_schema' and nspname not like 'pg\_%' as own
  from pg_namespace
), of_users as ( -- the platform's tables in which it is known whose each row is
  select c.oid from pg_class c join ours n on n.oid = c.relnamespace
  where c.relkind in ('r', 'p') and ((n.nspname, c.relname) in (('auth', 'users'), ('storage', 'objects'))
    or n.nspname = 'auth' and exists (select from pg_attribute a where a.attrelid = c.oid and a.attname = 'user_id'))
)
select json_build_object(
  'tables', (
    select json_agg(json_build_object(
      'schema', n.nspname, 'name', c.relname, 'rls', row_security_active(c.oid),
      'readable', n.usable and has_any_column_privilege(c.oid, 'select'),
      'columns', (
        select json_agg(a.attname order by a.attnum) from pg_attribute a
        where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped and a.attgenerated = ''
          and not has_column_privilege(c.oid, a.attnum, 'select')),
      'keys', (
        select json_agg(a.attname) from pg_attribute a join pg_constraint k on k.conrelid = a.attrelid and a.attnum = any (k.conkey)
        where a.attrelid = c.oid and k.contype = 'p')) order by c.oid)
    from pg_class c join ours n on n.oid = c.relnamespace
    where c.relkind in ('r', 'p') and not c.relispartition
      and (n.own or c.oid in (table of_users))
      and not exists (select from pg_depend e where (e.classid, e.objid, e.deptype) = (c.tableoid, c.oid, 'e'))),
  'spared', (
    select json_agg(n.nspname || '.' || c.relname) from pg_class c join ours n on n.oid = c.relnamespace
    where n.nspname in (select json_array_elements_text($1)) and c.relkind in ('r', 'p', 'v', 'm') and c.oid not in (table of_users)
      and (row_security_active(c.oid) or not (n.usable and has_any_column_privilege(c.oid, 'select')))),
  'stored', (
    select json_agg(json_build_object('schema', n.nspname, 'name', c.relname, 'query', pg_get_viewdef(c.oid)) order by c.oid)
    from pg_class c join ours n on n.oid = c.relnamespace
    where n.own and c.relkind = 'm' and c.relispopulated and not (n.usable and has_any_column_privilege(c.oid, 'select'))),
  -- These run with their owner's rights, and the user may use them.
  'windows', (
    select json_agg(name) from (
      select c.relname from pg_class c join ours n on n.oid = c.relnamespace
      where n.own and n.usable and c.relkind = 'v' and has_any_column_privilege(c.oid, 'select')
        and not coalesce((
          select option_value::boolean from pg_options_to_table(c.reloptions) where option_name = 'security_invoker'), false)
      union
      select p.proname from pg_proc p join ours n on n.oid = p.pronamespace
      where n.own and n.usable and p.prosecdef and has_function_privilege(p.oid, 'execute')) as found (name)))
