-- On Supabase, postgres may create a listed extension as a superuser would. Here
-- the loader turns such a statement into a call of a procedure below. A project
-- can call them too, with any arguments, so they trust only the list. They run as
-- replicas, in which the project's event triggers do not fire.

create schema _pgtrial;
grant usage on schema _pgtrial to postgres;

create table _pgtrial.offered (
  name text primary key,
  may_be_real boolean not null,
  home text,    -- the schema that the real one insists on
  standin text  -- SQL, with @schema@ for its schema
);

-- Makes a stand-in, as an extension in the catalog that owns its objects, so
-- that it can be found, commented on and dropped like the real one.
create procedure _pgtrial.substitute(wanted _pgtrial.offered, into_schema text)
language plpgsql as $$
declare
  id oid := pg_nextoid('pg_extension'::regclass, 'oid', 'pg_extension_oid_index'::regclass);
begin
  if wanted.home is not null and to_regnamespace(quote_ident(wanted.home)) is null then
    execute format('create schema %I', wanted.home);
    execute format('grant usage on schema %I to postgres', wanted.home);
  end if;
  insert into pg_extension (oid, extname, extowner, extnamespace, extrelocatable, extversion)
  values (id, wanted.name, 'postgres'::regrole, quote_ident(into_schema)::regnamespace, true, 'stand-in');
  insert into pg_depend values ('pg_extension'::regclass, id, 0, 'pg_namespace'::regclass, quote_ident(into_schema)::regnamespace, 0, 'n');
  if wanted.standin is not null then
    execute replace(wanted.standin, '@schema@', quote_ident(into_schema));
  end if;

  insert into pg_depend
  select made.tableoid, made.oid, 0, 'pg_extension'::regclass, id, 0, 'e'
  from (
    select tableoid, oid from pg_class
    union all select tableoid, oid from pg_proc
    union all select tableoid, oid from pg_type
    union all select tableoid, oid from pg_operator
    union all select tableoid, oid from pg_cast
    union all select tableoid, oid from pg_foreign_data_wrapper
    union all select tableoid, oid from pg_namespace where nspname is distinct from wanted.home
  ) as made
  where made.oid > id
    and not exists (select from pg_depend d where (d.classid, d.objid) = (made.tableoid, made.oid) and d.deptype in ('i', 'a', 'e'));
end
$$;

create procedure _pgtrial.create_extension(extension text, into_schema text, if_missing boolean, with_required boolean)
language plpgsql security definer set search_path = pg_catalog, pg_temp set session_replication_role = replica as $$
declare
  wanted _pgtrial.offered;
  real_one record;
begin
  select * into strict wanted from _pgtrial.offered where name = extension;
  select v.name, v.schema into real_one
  from pg_available_extensions e
  join pg_available_extension_versions v on (v.name, v.version) = (e.name, e.default_version)
  where wanted.may_be_real and e.name = extension;

  if exists (select from pg_extension where extname = extension) then
    if not if_missing then
      raise duplicate_object using message = format('extension "%s" already exists', extension);
    end if;
  elsif coalesce(wanted.home, into_schema) is null then
    raise invalid_schema_name using message = 'no schema has been selected to create in';
  elsif coalesce(wanted.home, into_schema) ~ '["$%''\\]' then
    raise invalid_parameter_value using message = 'an extension''s schema cannot have a quote, $, % or a backslash in its name';
  elsif real_one.name is null then
    call _pgtrial.substitute(wanted, coalesce(wanted.home, into_schema));
  else
    execute format('create extension %I schema %I %s',
      extension, coalesce(real_one.schema, into_schema), case when with_required then 'cascade' else '' end);
    -- So that postgres can comment on it and drop it.
    update pg_extension set extowner = 'postgres'::regrole where extname = extension;
  end if;
end
$$;

create procedure _pgtrial.move_extension(extension text, into_schema text)
language plpgsql security definer set search_path = pg_catalog, pg_temp set session_replication_role = replica as $$
begin
  execute format('alter extension %I set schema %I', (select name from _pgtrial.offered where name = extension), into_schema);
end
$$;

revoke all on all procedures in schema _pgtrial from public;
grant execute on procedure _pgtrial.create_extension, _pgtrial.move_extension to postgres;
