-- $1 lists the relations to describe, $2 the functions, and $3 the roles whose privileges are wanted.
with relations as (
  select * from pg_class where oid in (select json_array_elements_text($1)::oid)
), functions as (
  select * from pg_proc where oid in (select json_array_elements_text($2)::oid)
), roles as (
  select oid, rolname from pg_roles where rolname in (select json_array_elements_text($3))
), types as not materialized (
  select t.oid, json_build_object(
    'sql', format_type(t.oid, null), 'array', t.typcategory = 'A', 'name', e.typname, 'category', e.typcategory,
    'labels', (select json_agg(enumlabel order by enumsortorder) from pg_enum where enumtypid = e.oid)) as type
  from pg_type t
  join pg_type b on b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
  join pg_type e on e.oid = case b.typcategory when 'A' then b.typelem else b.oid end
), code (name, source) as (
  select proname, coalesce(pg_get_function_sqlbody(oid), prosrc) from pg_proc
  where oid in (select oid from functions) or proowner = to_regrole('postgres')
  union all select relname, pg_get_viewdef(oid) from relations
  union all select relname, concat_ws(' and ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
  from pg_policy join pg_class c on c.oid = polrelid
  union all select relname, tgfoid::regproc::text from pg_trigger join pg_class c on c.oid = tgrelid where not tgisinternal
)
select json_build_object(
  'db_schemas', (
    select regexp_split_to_array(trim(split_part(setting, '=', 2)), '[, ]+') from pg_db_role_setting, unnest(setconfig) as setting
    where setrole = to_regrole('authenticator') and setting ~ '^pgrst\.db_schemas=.' order by setdatabase desc limit 1),
  'user_ids', (select json_object_agg(id, true) from (select id from auth.users order by age(xmin) limit 10000) u),
  'code', (
    select json_object_agg(name, source) from (select lower(name), string_agg(source, ';') from code group by 1) c (name, source)),

  'relations', (
    select json_object_agg(c.oid, json_build_object(
      'columns', (
        select json_agg(json_build_object(
          'name', attname, 'type', (select type from types where oid = atttypid),
          'key', k.key, 'foreign', k.foreign, 'checks', k.checks,
          'automatic', k.key and not k.foreign and (attidentity <> '' or pg_get_expr(adbin, adrelid) !~ 'auth\.uid\(\)')
            or c.relkind = 'v' and attname = 'id') order by attnum)
        from pg_attribute left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum), lateral (
          select bool_or(contype = 'p') is true as key, bool_or(contype = 'f') is true as foreign,
            string_agg(pg_get_constraintdef(oid), ';') filter (where contype = 'c') as checks
          from pg_constraint where conrelid = c.oid and attnum = any (conkey)) k
        where attrelid = c.oid and attnum > 0 and not attisdropped),
      'triggers', exists (select from pg_trigger where tgrelid = c.oid and not tgisinternal),
      -- The bits of pg_relation_is_updatable are 4 for UPDATE, 8 for INSERT and 16 for DELETE.
      'privileges', (
        select json_object_agg(r.rolname, (
          select json_build_object(
            'select', json_agg(attname order by attnum) filter (where has_column_privilege(r.oid, c.oid, attnum, 'select')),
            'update', json_agg(attname order by attnum)
              filter (where writable and events & 4 > 0 and has_column_privilege(r.oid, c.oid, attnum, 'update')),
            'insert', json_agg(attname order by attnum)
              filter (where writable and events & 8 > 0 and has_column_privilege(r.oid, c.oid, attnum, 'insert')),
            'delete', events & 16 > 0 and has_table_privilege(r.oid, c.oid, 'delete'))
          from pg_attribute, lateral (
            select attgenerated = '' and attidentity <> 'a'
              and (c.relkind <> 'v' or events = 8 or pg_column_is_updatable(c.oid, attnum, true))) w (writable)
          where attrelid = c.oid and attnum > 0 and not attisdropped))
        from roles r)))
    from relations c, pg_relation_is_updatable(c.oid, true) as events),

  'functions', (
    select json_object_agg(p.oid, json_build_object(
      'volatile', provolatile = 'v',
      'roles', (select json_agg(rolname) from roles r where has_function_privilege(r.oid, p.oid, 'execute')),
      'parameters', (
        select json_agg(json_build_object(
          'name', name, 'type', (select type from types where oid = type_oid),
          'optional', place > pronargs - pronargdefaults) order by place)
        from unnest(proargtypes::oid[], array(
          select name from unnest(proargnames, proargmodes) as a (name, mode) where mode is null or mode in ('i', 'b', 'v')
        )) with ordinality as a (type_oid, name, place))))
    from functions p))
