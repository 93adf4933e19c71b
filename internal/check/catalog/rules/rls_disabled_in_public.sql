-- No table in an exposed schema has row level security off while clients hold a privilege on it.
-- Examines: tables
select object, names, case when not rls and users is not null then
  format('The table %s has row level security off, so %s can %s every row.', object, coalesce(readers, users), case when readers is null then 'write' else 'read' end)
  end, null
from relation left join reached using (oid)
where exposed and kind in ('r', 'p')
