-- Clients hold no privilege on a foreign table in an exposed schema.
-- Examines: foreign tables
select object, names, case when users is not null then
  format('The foreign table %s cannot have row level security, and %s can reach all of it.', object, users)
  end, null
from relation left join reached using (oid)
where exposed and kind = 'f'
