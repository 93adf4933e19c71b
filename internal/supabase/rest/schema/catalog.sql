-- $1 lists the exposed schemas. Keys and views are read from every schema, since
-- an exposed view can stand on a hidden table. Run it with only pg_catalog on the path,
-- so that types are printed with their schemas.
with recursive exposed as (
  select oid from pg_namespace where nspname = any ($1::text[])
), layers as (
  select oid as domain, typbasetype as base from pg_type where typtype = 'd'
  union all
  select layers.domain, t.typbasetype from layers join pg_type t on t.oid = layers.base and t.typtype = 'd'
), domains as (
  select layers.* from layers join pg_type t on t.oid = layers.base and t.typtype <> 'd'
)
select json_build_object(
  'tables', (
    select json_object_agg(c.oid, json_build_object(
      'name', json_build_object('schema', n.nspname, 'name', c.relname),
      'view', c.relkind in ('v', 'm'),
      'events', pg_relation_is_updatable(c.oid, true),
      'columns', (
        select json_agg(json_build_object(
          'name', a.attname,
          'number', a.attnum,
          'type', format_type(a.atttypid, a.atttypmod),
          'base_type', format_type(coalesce((select base from domains where domain = t.oid), t.oid), null),
          'default', case
            when a.attidentity = 'd' then (
              select format('nextval(%L)', objid::regclass) from pg_depend
              where (refclassid, refobjid, refobjsubid, deptype) = (c.tableoid, c.oid, a.attnum, 'i'))
            when a.attgenerated = '' then coalesce(pg_get_expr(d.adbin, d.adrelid), pg_get_expr(t.typdefaultbin, 0)) end) order by a.attnum)
        from pg_attribute a
        join pg_type t on t.oid = a.atttypid
        left join pg_attrdef d on (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
        where a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped)))
    from pg_class c
    join pg_namespace n on n.oid = c.relnamespace
    where c.relnamespace in (table exposed) and c.relkind in ('r', 'p', 'v', 'm', 'f') and not c.relispartition),

  'keys', (
    select json_agg(json_build_object(
      'name', conname, 'kind', contype, 'table', conrelid::bigint, 'columns', conkey, 'target', confrelid::bigint, 'target_columns', confkey)
      order by conrelid, conname)
    from pg_constraint
    where contype in ('p', 'u', 'f') and conparentid = 0 and oid >= 16384),

  'views', (select json_object_agg(ev_class, ev_action::text) from pg_rewrite where rulename = '_RETURN' and oid >= 16384),

  'functions', (
    select json_agg(json_build_object(
      'name', json_build_object('schema', n.nspname, 'name', p.proname),
      'params', (
        select json_agg(json_build_object(
          'name', coalesce(name, ''),
          -- Given no length, char and bit would keep only the first character.
          'type', regexp_replace(format_type(type, null), '^(character|bit)(\[\])?$', '\1 varying\2'),
          'required', place <= p.pronargs - p.pronargdefaults,
          'variadic', coalesce(mode = 'v', false)) order by place)
        from (
          select arg.*, row_number() over (order by number) as place
          from unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames, p.proargmodes) with ordinality as arg (type, name, mode, number)
          where coalesce(mode, 'i') in ('i', 'b', 'v')
        ) as input),
      'returns', json_build_object('schema', tn.nspname, 'name', t.typname),
      'set', p.proretset,
      'row', t.typtype = 'c' or coalesce(p.proargmodes::text[] && '{o,b,t}', false),
      'volatile', p.provolatile = 'v',
      'settings', (
        select json_object_agg(split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1))
        from unnest(p.proconfig) as setting
        where split_part(setting, '=', 1) in ('statement_timeout', 'default_transaction_isolation'))) order by p.oid)
    from pg_proc p
    join pg_namespace n on n.oid = p.pronamespace
    left join domains on domains.domain = p.prorettype
    join pg_type t on t.oid = coalesce(domains.base, p.prorettype)
    join pg_namespace tn on tn.oid = t.typnamespace
    where p.pronamespace in (table exposed) and p.prokind = 'f' and p.prorettype <> 'trigger'::regtype),

  'computed', (
    select json_agg(json_build_object(
      'function', json_build_object('schema', n.nspname, 'name', p.proname),
      'from', arg.typrelid::bigint, 'to', result.typrelid::bigint, 'one', not p.proretset or p.prorows = 1))
    from pg_proc p
    join pg_namespace n on n.oid = p.pronamespace
    join pg_type arg on arg.oid = p.proargtypes[0]
    join pg_type result on result.oid = p.prorettype
    where p.oid >= 16384 and p.pronargs = 1 and arg.typrelid <> 0 and result.typrelid <> 0),

  'converters', (
    select json_agg(json_build_array(format_type(c.castsource, null), format_type(c.casttarget, null), c.castfunc::regproc::text))
    from pg_cast c
    join pg_type source on source.oid = c.castsource
    join pg_type target on target.oid = c.casttarget
    where c.oid >= 16384 and c.castcontext = 'i' and c.castmethod = 'f'
      and (source.typtype = 'd' and target.typname in ('json', 'text') or target.typtype = 'd' and source.typname in ('json', 'text'))),

  'sealed', not has_function_privilege('public', 'set_config(text, text, boolean)', 'execute'),

  'unsafe', (
    select json_agg(proname) from pg_proc
    where oid >= 16384 and concat(proconfig, prosrc) ~* 'safeupdate\.enabled\W*(to\W+)?(off|false|no|0)'),

  -- The bodies of the project's own functions that might update or delete.
  'writers', (
    select json_agg(p.prosrc)
    from pg_proc p
    join pg_roles owner on owner.oid = p.proowner
    where p.oid >= 16384 and p.provolatile = 'v' and not owner.rolsuper and p.prosrc ~* 'update|delete'))
