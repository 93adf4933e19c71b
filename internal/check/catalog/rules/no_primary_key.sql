-- Every table has a primary key; a partition has its parent's.
-- Examines: tables
select object, names, case when not exists (select from pg_constraint where conrelid = r.oid and contype = 'p') then
  format('The table %s has no primary key, so a row cannot be found quickly, or told from its twin.', object)
  end, null
from relation r
where own and kind in ('r', 'p') and not is_partition
