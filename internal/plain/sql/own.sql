-- Hands all that the migrations made to the role in the setting pgtrial.role, as if that had run them.
do $$
declare
  owner text := quote_ident(current_setting('pgtrial.role'));
  sql text;
begin
  for sql in
    select format('grant usage, create on schema %s to %s', oid::regnamespace, owner) from pg_namespace
    where nspname !~ '^pg_' and nspname not in ('information_schema', '_pgtrial') and pg_has_role(nspowner, 'usage')
  loop
    execute sql;
  end loop;
  for sql in
    select format('alter table %s owner to %s', oid::regclass, owner) from pg_class c
    where relowner = 'postgres'::regrole and relkind in ('r', 'p', 'v', 'm', 'f', 'S') and relpersistence <> 't'
      and not exists (select from pg_depend where (classid, objid) = (c.tableoid, c.oid) and relkind = 'S' and deptype in ('a', 'i'))
    union all
    select format('alter routine %s owner to %s', oid::regprocedure, owner) from pg_proc
    where proowner = 'postgres'::regrole and pronamespace::regnamespace::text !~ '^_?pgtrial|^pg_'
  loop
    execute sql;
  end loop;
end
$$
