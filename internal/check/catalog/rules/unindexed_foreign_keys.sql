-- Every foreign key has an index that begins with its columns, in any order.
-- Examines: foreign keys
select r.object || '.' || k.conname, r.names || array[r.object, k.conname::text], case when not exists (
    select from pg_index i
    where i.indrelid = r.oid and i.indisvalid and i.indnkeyatts >= cardinality(k.conkey) and (i.indkey::int2[])[0:cardinality(k.conkey) - 1] @> k.conkey
  ) then
  format('The foreign key %s on %s has no index, so a join by it, or a delete of the row that it refers to, reads the whole table.', k.conname, r.object)
  end, null
from pg_constraint k join relation r on r.oid = k.conrelid and r.own
where k.contype = 'f' and k.conparentid = 0
