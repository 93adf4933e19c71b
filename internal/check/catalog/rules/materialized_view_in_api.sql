-- Clients can read no materialized view in an exposed schema.
-- Examines: materialized views
select object, names, case when readers is not null then
  format('The materialized view %s cannot have row level security, and %s can read all of it.', object, readers)
  end, null
from relation left join reached using (oid)
where exposed and kind = 'm'
