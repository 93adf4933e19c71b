-- What db reset --linked does first: it drops the project's schemas and all in public, and empties Auth and the history.
do $$
declare
  command text;
begin
  for command in
    select format('drop schema if exists %I cascade', nspname) from pg_namespace
    where nspname !~ '^pg_' and nspname not in ('public', 'information_schema') and not '@platform@'::jsonb ? nspname
    union all
    select format('drop policy if exists %I on %I.%I', policyname, schemaname, tablename) from pg_policies where '@platform@'::jsonb ? schemaname
    union all
    select format('drop %s if exists %s cascade', o.type, o.identity)
    from pg_depend d, pg_identify_object(d.classid, d.objid, 0) as o
    where d.refclassid = 'pg_namespace'::regclass and d.refobjid = to_regnamespace('public')
      and d.classid in ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_type'::regclass, 'pg_extension'::regclass)
      and not exists (select from pg_depend e where (e.classid, e.objid) = (d.classid, d.objid) and e.deptype in ('e', 'i') and e.objsubid = 0)
  loop
    execute command;
  end loop;
end
$$;
truncate auth.users, supabase_migrations.schema_migrations, supabase_migrations.seed_files cascade;
