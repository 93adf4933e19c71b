-- The project's tables with their foreign keys, and its users.
select json_build_object(
  'tables', (
    select json_object_agg(c.oid::regclass::text, json_build_object(
      'schema', n.nspname, 'name', c.relname,
      'keys', (
        select json_agg(json_build_object(
          'parent', k.confrelid::regclass::text,
          'columns', (
            select json_object_agg(own.attname, theirs.attname)
            from unnest(k.conkey, k.confkey) as pair (own, theirs)
            join pg_attribute own on (own.attrelid, own.attnum) = (k.conrelid, pair.own)
            join pg_attribute theirs on (theirs.attrelid, theirs.attnum) = (k.confrelid, pair.theirs))) order by k.oid)
        from pg_constraint k
        where k.conrelid = c.oid and k.contype = 'f' and k.conparentid = 0 and k.confrelid is distinct from to_regclass('auth.users'))))
    from pg_class c join pg_namespace n on n.oid = c.relnamespace
    where c.relkind in ('r', 'p') and not c.relispartition
      and n.nspname !~ '^pg_' and n.nspname not in ('information_schema', '_pgtrial')),
  'users', (select json_object_agg(name, id) from auth.users, unnest(array[id::text, email::text]) as name where name <> ''))
