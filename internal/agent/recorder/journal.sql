-- Notes each change to a row. An entry is committed or rolled back with its change.
create table _pgtrial.journal (id bigint generated always as identity, relation regclass, verb text, old jsonb, new jsonb);

create function _pgtrial.note_row() returns trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  insert into _pgtrial.journal (relation, verb, old, new)
  values (coalesce(pg_partition_root(tg_relid), tg_relid), lower(tg_op), to_jsonb(old), to_jsonb(new));
  return null;
end
$$;

do $$
declare
  t regclass;
begin
  for t in
    select c.oid from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
    where c.relkind = 'r' and n.nspname !~ '^pg_' and n.nspname not in ('information_schema', '_pgtrial')
  loop
    execute pg_catalog.format('create trigger pgtrial_row after insert or update or delete on %s
      for each row execute function _pgtrial.note_row()', t);
    execute pg_catalog.format('create trigger pgtrial_all after truncate on %s execute function _pgtrial.note_row()', t);
  end loop;
end
$$;
