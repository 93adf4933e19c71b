-- Gives the role in the setting pgtrial.role what an application usually has, on all that there is and all that will be made.
do $$
declare
  app text := quote_ident(current_setting('pgtrial.role'));
  made record;
begin
  for made in
    select 'usage on schema ' || oid::regnamespace as what from pg_namespace
    where nspname !~ '^pg_' and nspname not in ('information_schema', '_pgtrial') and pg_has_role(nspowner, 'usage')
    union all
    select case relkind when 'S' then 'usage, select on sequence ' else 'select, insert, update, delete on table ' end || oid::regclass
    from pg_class where oid >= 16384 and relkind in ('r', 'p', 'v', 'm', 'f', 'S') and relpersistence <> 't' and pg_has_role(relowner, 'usage')
  loop
    execute format('grant %s to %s', made.what, app);
  end loop;
  execute format('alter default privileges grant usage on schemas to %s', app);
  execute format('alter default privileges grant select, insert, update, delete on tables to %s', app);
  execute format('alter default privileges grant usage, select on sequences to %s', app);
end
$$
