-- No policy lets clients write every row, whether by a constant or by asking only that they be signed in.
-- Examines: policies
select p.object, p.names,
  case when p.rls and p.permissive and p.command <> 'r' and p.clients is not null then
    format('The policy "%s" on %s is true of every row, so it lets %s %s rows whoever they belong to.', p.name, p.relation, p.clients,
      case p.command when 'a' then 'insert' when 'w' then 'update' when 'd' then 'delete' else 'write' end)
  end,
  array(
    select coalesce(regexp_replace(condition, '(\w+\.)?\m(' || constant.names || ')\(([^()]|\([^()]*\))*\)', 'true', 'g'), condition)
    from unnest(array[p.qual, p.with_check]) as condition
    where condition is not null -- PostgreSQL takes a missing condition as false
  )
from policy p, lateral (
  -- The functions that it calls which only return true.
  select string_agg(f.name, '|') as names
  from pg_depend d join routine f on d.refclassid = 'pg_proc'::regclass and f.oid = d.refobjid
  where d.classid = 'pg_policy'::regclass and d.objid = p.oid
    and f.name ~ '^\w+$' and f.body ~* '^\s*(begin\s+(atomic\s+)?)?(select|return)\s+true(\s+as\s+\S+)?[\s;]*(end[\s;]*)?$'
) as constant
