-- The role postgres owns nothing in auth, storage or realtime, so PostgreSQL itself
-- refuses to let it alter their tables or create anything there. Supabase's library
-- supautils makes two exceptions: postgres may manage the policies of listed tables,
-- and drop their triggers.
--
-- Two event triggers make the same exceptions here. The first makes postgres a member
-- of the owning roles as such a statement starts, and the second ends the membership
-- as it finishes. If the statement fails, the membership is rolled back with it, so no
-- other statement or session ever sees it. Being in the server, they apply to dynamic
-- SQL and to the database port too.

-- The errors of supautils for a reserved role. The loader puts a call in place of a statement that earns one.
create procedure _pgtrial.refuse_membership(role text) language plpgsql as $$
begin
  raise insufficient_privilege using message = format('"%s" role memberships are reserved, only superusers can grant them', role);
end
$$;

create procedure _pgtrial.refuse_change(role text) language plpgsql as $$
begin
  raise insufficient_privilege using message = format('"%s" is a reserved role, only superusers can modify it', role);
end
$$;

-- Gives or takes BYPASSRLS, as PostgreSQL 16 lets postgres do itself. The platform's roles are older than this procedure.
create procedure _pgtrial.set_bypass(role text, bypasses boolean)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  if exists (select from pg_roles where rolname = role::name and (oid < '_pgtrial.set_bypass'::regproc::oid or rolname ~ '^pgtrial_')) then
    call _pgtrial.refuse_change(role);
  end if;
  execute format('alter role %I %s', role, case when bypasses then 'bypassrls' else 'nobypassrls' end);
end
$$;
revoke all on procedure _pgtrial.set_bypass from public;
grant execute on procedure _pgtrial.set_bypass to postgres;

create function _pgtrial.lend_ownership() returns event_trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  granted record;
  callers text;
begin
  -- PostgreSQL 15 lets postgres grant these roles, and such a grant fires no event trigger. It is undone before it is of use.
  for granted in
    select roleid::regrole as role, member::regrole from pg_auth_members
    where roleid in ('supabase_auth_admin'::regrole, 'supabase_storage_admin'::regrole, 'supabase_realtime_admin'::regrole)
      and grantor <> 'supabase_admin'::regrole
  loop
    if current_setting('role') = granted.role::text then
      call _pgtrial.refuse_membership(current_setting('role'));
    end if;
    execute format('revoke %s from %s', granted.role, granted.member);
  end loop;

  if tg_tag = 'COMMENT' then
    -- A dump or an extension can have thousands of comments, few of them on policies.
    get diagnostics callers = pg_context;
    if concat(current_query(), callers) !~* 'policy' then
      return;
    end if;
  elsif tg_tag not in ('CREATE POLICY', 'ALTER POLICY', 'DROP POLICY', 'DROP TRIGGER') then
    return;
  end if;
  if tg_tag = 'ALTER POLICY' then
    perform set_config('pgtrial.policy_names', (select json_object_agg(oid, polname)::text from pg_policy), true);
  end if;
  grant supabase_auth_admin, supabase_storage_admin, supabase_realtime_admin to postgres;
end
$$;

-- Only at the end of a statement can a trigger learn what it was about. If that is
-- outside the exceptions, it fails with the error that PostgreSQL gives on Supabase.
create function _pgtrial.reclaim_ownership() returns event_trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  listed constant text[] := '{
    auth.audit_log_entries, auth.flow_state, auth.identities, auth.instances, auth.mfa_amr_claims, auth.mfa_challenges,
    auth.mfa_factors, auth.one_time_tokens, auth.refresh_tokens, auth.sessions, auth.sso_domains, auth.sso_providers,
    auth.users, realtime.messages, storage.buckets, storage.objects}';
  touched record;
begin
  if not pg_has_role('postgres', 'supabase_auth_admin', 'member') then
    return;
  end if;
  revoke supabase_auth_admin, supabase_storage_admin, supabase_realtime_admin from postgres;

  for touched in
    select c.objid, c.object_type as kind, a.object_names as names, array_to_string(a.object_names[1:2], '.') as qualified
    from pg_event_trigger_ddl_commands() c, pg_identify_object_as_address(c.classid, c.objid, c.objsubid) a
    where array_to_string(a.object_names, '.') ~ '^(auth|storage|realtime)\.'
  loop
    if touched.kind = 'policy' and touched.qualified = any (listed) then
      continue when tg_tag <> 'ALTER POLICY';
      -- The exception does not cover ALTER POLICY ... RENAME.
      continue when current_setting('pgtrial.policy_names')::json ->> touched.objid::text = touched.names[3];
    end if;
    raise insufficient_privilege using message = 'must be owner of ' || case
      when touched.kind = 'policy' and tg_tag <> 'COMMENT' then 'table ' || touched.names[2]
      when cardinality(touched.names) = 3 then 'relation ' || touched.names[2] -- a column, constraint or trigger
      when touched.kind in ('function', 'type') then touched.kind || ' ' || touched.qualified
      else touched.kind || ' ' || touched.names[2]
    end;
  end loop;
end
$$;

create event trigger _pgtrial_lend on ddl_command_start execute function _pgtrial.lend_ownership();
create event trigger _pgtrial_reclaim on ddl_command_end
when tag in ('CREATE POLICY', 'ALTER POLICY', 'DROP POLICY', 'DROP TRIGGER', 'COMMENT')
execute function _pgtrial.reclaim_ownership();

-- A dump of data sets session_replication_role to replica, which turns other triggers off.
alter event trigger _pgtrial_lend enable always;
alter event trigger _pgtrial_reclaim enable always;
