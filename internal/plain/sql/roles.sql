-- The roles that the project's SQL uses and does not create.
create table _pgtrial.assumed_roles (name text primary key);
grant select, insert, delete on _pgtrial.assumed_roles to postgres;

-- Lets postgres act for a role, as a superuser can, and gives the role what only a superuser can give. The most that
-- a SUPERUSER gets is every row. A project can call this with any arguments.
create procedure _pgtrial.adopt_role(name text, bypasses boolean default null, super boolean default null)
language plpgsql security definer set search_path = pg_catalog, pg_temp set session_replication_role = replica
set client_min_messages = error as $$
begin
  if not exists (select from pg_roles where rolname = name::name and not rolsuper and rolname !~ '^(pg_|pgtrial_|postgres$)') then
    return;
  end if;
  if not pg_has_role(name::name, 'postgres', 'member') then
    execute format('grant %I to postgres with admin option', name);
    if current_setting('server_version_num')::int >= 160000 then
      execute format('grant %I to postgres with inherit true, set true', name);
    end if;
  end if;
  if super or bypasses is not null then
    execute format('alter role %I %s', name, case when super or bypasses then 'bypassrls' else 'nobypassrls' end);
  end if;
  if super then
    execute format('grant pg_read_all_data, pg_write_all_data to %I', name);
  elsif not super then
    execute format('revoke pg_read_all_data, pg_write_all_data from %I', name);
  end if;
end
$$;

-- Runs a CREATE ROLE or an ALTER ROLE with the caller's rights, without the attributes that need a superuser's.
create procedure _pgtrial.role_statement(sql text) language plpgsql as $$
declare
  parts text[] := regexp_match(sql, '^\s*(\w+)\s+(\w+)\s+("(?:[^"]|"")+"|[^\s;]+)(.*)$');
  named text := (parse_ident(parts[3]))[1];
  words text := regexp_replace(parts[4], '''[^'']*''|"[^"]*"|--[^\n]*', ' ', 'g');
  verb text := parts[1];
begin
  if named in ('postgres', 'current_user', 'current_role', 'session_user') then
    return; -- pgtrial needs its own role as it is
  end if;
  if lower(verb) = 'create' then
    delete from _pgtrial.assumed_roles where name = named;
    if found then
      verb := 'alter';
    end if;
  end if;
  execute concat_ws(' ', verb, parts[2], parts[3],
    regexp_replace(parts[4], '(?<=\s)(no)?(superuser|bypassrls|replication)(?=[\s;]|$)', ' ', 'gi'));
  call _pgtrial.adopt_role(named,
    case when words ~* '\mbypassrls\M' then true when words ~* '\mnobypassrls\M' then false end,
    case when words ~* '\msuperuser\M' then true when words ~* '\mnosuperuser\M' then false end);
end
$$;

create procedure _pgtrial.assume_role(name text) language plpgsql as $$
begin
  if not exists (select from pg_catalog.pg_roles where rolname = name::name) then
    execute format('create role %I', name);
    insert into _pgtrial.assumed_roles values (name) on conflict do nothing;
    call _pgtrial.adopt_role(name);
  end if;
end
$$;

-- Lets requests run as a role. With a group, the role is made as a member of that if it is missing.
create procedure _pgtrial.serve_role(name text, in_group text default null)
language plpgsql security definer set search_path = pg_catalog, pg_temp set session_replication_role = replica
set client_min_messages = error as $$
begin
  if exists (select from pg_roles where rolname in (name::name, in_group::name) and (rolsuper or rolname ~ '^(pg_|pgtrial_|postgres$)'))
    or name ~ '^pgtrial_' then
    raise insufficient_privilege using message = format('requests cannot run as the role %s', name);
  end if;
  if not exists (select from pg_roles where rolname = name::name) then
    execute format('create role %I %s in role %I', name,
      (select case when rolbypassrls then 'bypassrls' end from pg_roles where rolname = in_group::name), in_group);
  end if;
  if not pg_has_role('pgtrial_login', name::name, 'member') then
    execute format('grant %I to pgtrial_login', name);
  end if;
end
$$;

revoke all on procedure _pgtrial.adopt_role, _pgtrial.role_statement, _pgtrial.assume_role, _pgtrial.serve_role from public;
grant execute on procedure _pgtrial.adopt_role, _pgtrial.role_statement, _pgtrial.assume_role, _pgtrial.serve_role to postgres;
