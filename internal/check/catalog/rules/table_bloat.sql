-- No table wastes both 20 MB and nine tenths of its file, by the sizes of its rows as ANALYZE last measured them.
-- Examines: tables
select r.object, r.names, case when size.held - size.needed > greatest(20 << 20, 0.9 * size.held) then
  format('The table %s takes %s, and its rows need about %s. VACUUM FULL gives the space back, and locks the table meanwhile.',
    r.object, pg_size_pretty(size.held), pg_size_pretty(size.needed::bigint))
  end, null
from relation r join pg_class c using (oid), lateral (
  -- A row also has a header and a pointer, of 28 bytes together. A table that was never analysed has no widths.
  select pg_relation_size(r.oid), case when c.reltuples = 0 and pg_stat_get_live_tuples(r.oid) = 0 then 0
    else greatest(c.reltuples, pg_stat_get_live_tuples(r.oid)) * (28 + sum(s.avg_width * (1 - s.null_frac))) end
  from pg_stats s where s.schemaname = r.schema and s.tablename = r.name and not s.inherited
) as size (held, needed)
where r.own and r.kind in ('r', 'm')
