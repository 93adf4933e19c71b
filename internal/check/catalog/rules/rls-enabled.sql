-- Every table in an exposed schema has row level security on; a partition may instead be closed to clients.
-- Examines: tables
select object, names, case
  when rls then null
  when not is_partition then format('The table %s does not have row level security enabled, so a grant on it opens every row.', object)
  when users is not null then format('The partition %s does not have row level security enabled, and its parent''s policies do not apply when %s query it directly.', object, users)
  end, null
from relation left join reached using (oid)
where exposed and kind in ('r', 'p')
