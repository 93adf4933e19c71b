-- $1 lists the platform's schemas, and $2 the roles that requests run as. Names are quoted, for use in SQL.
with own as (
  select oid, nspname from pg_namespace
  where nspname not in (select json_array_elements_text($1)) and nspname <> 'information_schema' and nspname !~ '^pg_'
), clients (oid, name) as (
  select oid, rolname::text from pg_roles where rolname in (select json_array_elements_text($2)) union all select 0, 'public'
)
select json_build_object(
  'relations', (
    select json_agg(json_build_object(
      'oid', c.oid::bigint, 'schema', n.nspname, 'name', c.relname, 'sql', c.oid::regclass::text, 'kind', c.relkind,
      'own', c.relnamespace in (select oid from own), 'rls', c.relrowsecurity,
      'invoker', (select option_value from pg_options_to_table(c.reloptions) where option_name = 'security_invoker' and option_value::boolean),
      'grants', (
        select json_agg(g order by role, privilege) from (
          select name as role, lower(privilege_type) as privilege, bool_or(attname is null) as whole,
            string_agg(quote_ident(attname), ', ' order by attname) as columns
          from (
            select null::name as attname, acl.* from aclexplode(c.relacl) acl
            union all
            select attname, acl.* from pg_attribute, aclexplode(attacl) acl where attrelid = c.oid and not attisdropped
          ) acl join clients on clients.oid = grantee
          where privilege_type in ('SELECT', 'INSERT', 'UPDATE', 'DELETE') group by 1, 2) g),
      'policies', (
        select json_agg(json_build_object(
          'name', polname, 'sql', quote_ident(polname), 'permissive', polpermissive,
          'command', case polcmd when 'r' then 'select' when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete' else 'all' end,
          'roles', (select json_agg(case r when 0 then 'public' else r::regrole::text end order by place) from unnest(polroles) with ordinality as u (r, place)),
          'using', pg_get_expr(polqual, polrelid), 'check', pg_get_expr(polwithcheck, polrelid),
          'comment', quote_literal(obj_description(p.oid, 'pg_policy'))) order by polname)
        from pg_policy p where polrelid = c.oid)) order by c.oid)
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relkind in ('r', 'p', 'v', 'm') and not c.relispartition
      and (c.relnamespace in (select oid from own) or (n.nspname, c.relname) = ('storage', 'objects'))
      and not exists (select from pg_depend e where (e.classid, e.objid, e.deptype) = (c.tableoid, c.oid, 'e'))),

  'functions', (
    select json_agg(json_build_object(
      'oid', p.oid::bigint, 'schema', own.nspname, 'name', p.proname, 'sql', p.oid::regprocedure::text,
      'definition', pg_get_functiondef(p.oid),
      'trigger', p.prorettype in ('trigger'::regtype, 'event_trigger'::regtype),
      'callers', (select json_agg(name order by name) from aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) join clients on clients.oid = grantee)) order by p.oid)
    from pg_proc p join own on own.oid = p.pronamespace
    where p.prokind = 'f' and not exists (select from pg_depend e where (e.classid, e.objid, e.deptype) = (p.tableoid, p.oid, 'e'))))
