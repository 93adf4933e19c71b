-- Every index that enforces nothing has been used by a query since the project was loaded.
-- Examines: indexes
select r.object || '.' || c.relname, r.names || array[r.object, c.relname::text],
  case when not i.indisunique and not i.indisexclusion and pg_stat_get_numscans(c.oid) = 0 then
    format('The index %s on %s has not been used, and each write must keep it up.', c.relname, r.object)
  end, null
from pg_index i join pg_class c on c.oid = i.indexrelid and c.relkind = 'i' join relation r on r.oid = i.indrelid and r.own
