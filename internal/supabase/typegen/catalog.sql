-- What the schemas in $1 hold, and every type.
with
space as (select oid, nspname::text as name from pg_namespace where nspname::text in (select json_array_elements_text($1::json))),
field as (
  select attrelid, json_agg(json_build_object(
    'name', attname, 'type', atttypid::bigint, 'nullable', not (attnotnull or t.typnotnull),
    'optional', atthasdef or attidentity <> '' or t.typdefaultbin is not null,
    'fixed', attgenerated <> '' or attidentity = 'a' or c.relkind = 'v' and not pg_column_is_updatable(attrelid, attnum, true)
  ) order by attname collate "C") as fields
  from pg_attribute join pg_type t on t.oid = atttypid join pg_class c on c.oid = attrelid
  where attrelid >= 16384 and attnum > 0 and not attisdropped and c.relkind in ('r', 'p', 'f', 'v', 'm', 'c')
  group by attrelid
),
key as (
  select conrelid, json_agg(json_build_object(
    'name', conname, 'target', target.relname,
    'columns', array(select attname from unnest(conkey) with ordinality as k (attnum, place) join pg_attribute using (attnum) where attrelid = conrelid order by place),
    'target_columns', array(select attname from unnest(confkey) with ordinality as k (attnum, place) join pg_attribute using (attnum) where attrelid = confrelid order by place),
    'one_to_one', exists (select from pg_constraint u where u.conrelid = f.conrelid and u.contype in ('p', 'u') and u.conkey <@ f.conkey)
  ) order by conname collate "C") as keys
  from pg_constraint f join pg_class target on target.oid = confrelid and target.relnamespace = connamespace
  where contype = 'f' and conparentid = 0
  group by conrelid
)
select json_build_object(
  'schemas', (select json_agg(json_build_object(
    'name', s.name,
    'relations', (
      select json_agg(json_build_object('name', relname, 'view', relkind in ('v', 'm'), 'fields', fields, 'keys', keys,
        'writable', relkind not in ('v', 'm') or pg_relation_is_updatable(c.oid, true) & 12 = 12) order by relname collate "C")
      from pg_class c left join field on attrelid = c.oid left join key on conrelid = c.oid
      where relnamespace = s.oid and relkind in ('r', 'p', 'f', 'v', 'm')),
    'functions', (
      select json_agg(json_build_object('name', proname, 'returns', prorettype::bigint, 'set', proretset, 'params', a.params, 'results', a.results)
        order by proname collate "C", p.oid)
      from pg_proc p, lateral (
        select json_agg(json_build_object('name', name, 'type', type::bigint, 'optional', input_place > pronargs - pronargdefaults) order by name collate "C") filter (where input) as params,
          json_agg(json_build_object('name', name, 'type', type::bigint) order by name collate "C") filter (where mode in ('o', 'b', 't')) as results
        from (
          select coalesce(name, '') as name, type, mode, input, count(*) filter (where input) over (order by place) as input_place
          from unnest(coalesce(proallargtypes, proargtypes::oid[]), proargnames, proargmodes) with ordinality as a (type, name, mode, place),
            lateral (select coalesce(mode, 'i') in ('i', 'b', 'v')) as i (input)
        ) as a
      ) as a
      where pronamespace = s.oid and prokind = 'f' and prorettype not in ('trigger'::regtype, 'event_trigger'::regtype))
  ) order by s.name collate "C") from space s),
  'types', (
    select json_object_agg(t.oid, json_build_object(
      'schema', nspname, 'name', typname, 'base', typbasetype::bigint, 'element', case when typcategory = 'A' then typelem::bigint end,
      'labels', case when typtype = 'e' then array(select enumlabel from pg_enum where enumtypid = t.oid order by enumsortorder) end,
      'fields', fields, 'composite', c.relkind = 'c'))
    from pg_type t join pg_namespace n on n.oid = typnamespace left join pg_class c on c.oid = typrelid left join field on attrelid = typrelid)
)
