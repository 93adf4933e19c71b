-- The relations and functions that are no extension's, each with the code that runs when it is used.
-- $1 lists the platform's schemas, whose functions know nothing of a project's objects.
with relations as (
  select c.*, n.nspname from pg_class c join pg_namespace n on n.oid = c.relnamespace
  where c.oid >= 16384 and c.relkind in ('r', 'p', 'v', 'm', 'f') and c.relpersistence <> 't' and nspname <> '_pgtrial'
    and not exists (select from pg_depend where (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))
), objects as (
  select nspname as schema, relname as name, false as function, relrowsecurity as rls,
    relkind in ('v', 'm') and not coalesce(reloptions::text ~ 'security_invoker=(t|on|1|y)', false) as definer,
    exists (select from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
        and attname ~* '^(user|owner|author|creator|member|profile|tenant)_?id$|^created_by$')
      or exists (select from pg_constraint k join relations target on target.oid = k.confrelid
        where k.conrelid = c.oid and target.relname ~* '^(user|profile)s?$')
      or relname ~* '^(user|profile)s?$' as personal,
    (select json_agg(json_build_object('source', source, 'command', command)) from (
      select concat_ws(' ', pg_get_expr(polqual, c.oid), pg_get_expr(polwithcheck, c.oid)), polcmd::text from pg_policy where polrelid = c.oid
      union all select pg_get_viewdef(c.oid), '*' where relkind in ('v', 'm')
      union all select tgfoid::regproc::text, command
        from pg_trigger join (values (4, 'a'), (8, 'd'), (16, 'w')) as event (bit, command) on tgtype & bit <> 0
        where tgrelid = c.oid and not tgisinternal
      union all select pg_get_expr(adbin, c.oid), 'a' from pg_attrdef where adrelid = c.oid
    ) as code (source, command)) as code
  from relations c
  union all
  select nspname, proname, true, false, prosecdef, false,
    json_build_array(json_build_object('source', coalesce(pg_get_function_sqlbody(p.oid), prosrc), 'command', '*'))
  from pg_proc p join pg_namespace n on n.oid = p.pronamespace
  where p.oid >= 16384 and nspname <> all (string_to_array($1, ','))
    and not exists (select from pg_depend where (classid, objid, deptype) = (p.tableoid, p.oid, 'e'))
)
select json_build_object(
  'objects', (select json_agg(objects order by schema, name, function) from objects),
  'roles', (select json_agg(rolname) from pg_roles))
