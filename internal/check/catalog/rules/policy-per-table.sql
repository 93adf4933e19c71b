-- Every table in an exposed schema has at least one policy; a partition has its parent's.
-- Examines: tables
select object, names, case when not exists (select from pg_policy where polrelid = r.oid) then
  format('The table %s has no policy, so %s.', object, case when rls then 'clients can use none of its rows' else 'nothing says whose rows are whose' end)
  end, null
from relation r
where exposed and kind in ('r', 'p') and not is_partition
