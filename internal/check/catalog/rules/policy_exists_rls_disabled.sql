-- No table has policies while its row level security is off.
-- Examines: tables
select object, names, case when not rls and object in (select relation from policy) then
  format('The table %s has policies, but row level security is off, so they do nothing.', object)
  end, null
from relation
where kind in ('r', 'p') and (own or object in (select relation from policy))
