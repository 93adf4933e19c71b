, spelled as (
  select r.oid, r.platform, r.nspname, r.relname, spelling
  from relation r, unnest(array[
    r.relname::text, r.nspname || '.' || r.relname,
    '"' || r.relname || '"', r.nspname || '."' || r.relname || '"', '"' || r.nspname || '"."' || r.relname || '"',
    '"' || r.nspname || '".' || r.relname
  ]) as spelling
  -- "users" must not quietly mean auth.users, which the user cannot read.
  where lower(spelling) = lower($2) and (r.listed or not r.platform or spelling like '%.%')
), best as (
  select oid from spelled
  order by spelling <> $2, array_position(current_schemas(true), nspname), platform, nspname, relname
  limit 1
)
select coalesce(
  (select json_build_object('oid', oid::bigint) from best),
  (select json_build_object('names', json_agg(name)) from relation where listed))
