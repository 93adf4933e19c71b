-- $1 lists relations, $2 functions, and $3 the roles to read privileges for. $4 is the role of a plain application, or empty.
with roles as (
  select oid, rolname from pg_roles where rolname in (select json_array_elements_text($3))
)
select json_build_object(
  'relations', (
    select json_object_agg(c.oid, json_build_object(
      'rls', c.relrowsecurity,
      'unbound', c.relrowsecurity and exists (
        select from pg_roles app
        where app.rolname = $4 and (app.rolbypassrls or not c.relforcerowsecurity and pg_has_role(app.oid, c.relowner, 'usage'))),
      'invoker', (select option_value::boolean from pg_options_to_table(c.reloptions) where option_name = 'security_invoker'),
      'policies', (
        select json_agg(json_build_object(
          'name', polname, 'command', polcmd, 'permissive', polpermissive,
          'roles', (select json_agg(case id when 0 then 'public' else pg_get_userbyid(id) end) from unnest(polroles) as id),
          'members', (select json_agg(rolname) from roles r where $4 <> '' and exists (
            select from unnest(polroles) as id where id <> 0 and pg_has_role(r.oid, id, 'usage'))),
          'using', pg_get_expr(polqual, polrelid), 'check', pg_get_expr(polwithcheck, polrelid)) order by polname)
        from pg_policy where polrelid = c.oid),
      'grants', (
        select json_object_agg(r.rolname, (
          select json_build_object(
            'select', json_agg(attname order by attnum) filter (where has_column_privilege(r.oid, c.oid, attnum, 'select')),
            'insert', json_agg(attname order by attnum) filter (where has_column_privilege(r.oid, c.oid, attnum, 'insert')),
            'update', json_agg(attname order by attnum) filter (where has_column_privilege(r.oid, c.oid, attnum, 'update')),
            'delete', has_table_privilege(r.oid, c.oid, 'delete'))
          from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped))
        from roles r)))
    from pg_class c where c.oid in (select json_array_elements_text($1)::oid)),
  'functions', (
    select json_object_agg(p.oid, json_build_object(
      'definer', p.prosecdef,
      'callers', (select json_agg(rolname) from roles r where has_function_privilege(r.oid, p.oid, 'execute'))))
    from pg_proc p where p.oid in (select json_array_elements_text($2)::oid)))
