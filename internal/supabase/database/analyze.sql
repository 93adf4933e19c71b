-- Does what autovacuum, which is off here, soon would: it leaves small tables alone.

do $$
declare
  large regclass;
begin
  for large in select oid from pg_class where oid >= 16384 and relkind in ('r', 'm') and pg_relation_size(oid) > 8192 loop
    execute format('analyze %s', large);
  end loop;
end
$$;
