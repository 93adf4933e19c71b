-- No table has row level security on and no policy; a partition has its parent's.
-- Examines: tables
select object, names, case when rls and not exists (select from pg_policy where polrelid = r.oid) then
  format('The table %s has row level security on and no policy, so clients can use none of its rows.', object)
  end, null
from relation r
where own and kind in ('r', 'p') and not is_partition
