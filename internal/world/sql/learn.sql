select json_build_object(
  'version', current_setting('server_version'),
  'sorts_by_bytes', 'B' < 'a',
  -- Arrays that print as {a,b}: int2vector and box[] have forms of their own.
  'arrays', (
    select json_object_agg(e.typarray, coalesce(nullif(e.typbasetype, 0), e.oid)::bigint)
    from pg_catalog.pg_type e
    where e.typarray <> 0 and e.typdelim = ','))
