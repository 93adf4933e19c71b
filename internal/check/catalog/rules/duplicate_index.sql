-- No table has two indexes with the same definition.
-- Examines: tables
select r.object, r.names, twins.says, null
from relation r left join lateral (
  select format('%s has identical indexes, which each write must keep up: %s. Drop all but one.', r.object, string_agg(c.relname, ', ' order by c.relname))
  from pg_index i join pg_class c on c.oid = i.indexrelid
  where i.indrelid = r.oid and not c.relispartition
  group by c.relam, i.indisunique, i.indnullsnotdistinct, i.indnkeyatts, array[i.indkey::text, i.indclass::text, i.indcollation::text, i.indoption::text],
    pg_get_expr(i.indexprs, r.oid), pg_get_expr(i.indpred, r.oid)
  having count(*) > 1
) as twins (says) on true
where r.own and r.kind in ('r', 'p', 'm')
