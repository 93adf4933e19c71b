-- A foreign key into the schema auth refers to a primary key.
-- Examines: foreign keys
select r.object || '.' || k.conname, r.names || array[r.object, k.conname::text], case when target.schema = 'auth' and not i.indisprimary then
  format('The foreign key %s on %s refers to a unique key of %s that is not its primary key, and that Auth''s upgrades may need to drop.', k.conname, r.object, target.object)
  end, null
from pg_constraint k
join relation r on r.oid = k.conrelid and r.own
join relation target on target.oid = k.confrelid
join pg_index i on i.indexrelid = k.conindid
where k.contype = 'f' and k.conparentid = 0
