-- Lets the Data API tell, inside a request's own transaction, whether the schema
-- has changed since it was read. NOTIFY alone would arrive too late for that.

create table _pgtrial.schema_changes (transaction xid8 primary key);

create function _pgtrial.note_change() returns event_trigger
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
  -- Functions make and drop temporary tables all the time, and nobody else sees those.
  if tg_event = 'sql_drop' then
    perform from pg_event_trigger_dropped_objects() where original and not is_temporary;
  else
    perform from pg_event_trigger_ddl_commands()
    where schema_name is distinct from 'pg_temp' and command_tag <> 'REFRESH MATERIALIZED VIEW';
  end if;
  if found then
    insert into _pgtrial.schema_changes values (pg_current_xact_id()) on conflict do nothing;
    notify pgrst, 'reload schema'; -- for the real PostgREST
  end if;
end
$$;

-- Changes to roles fire no event trigger, so their settings and members are looked at too.
create function _pgtrial.schema_version() returns text
language plpgsql stable security definer set search_path = pg_catalog, pg_temp as $$
begin
  return (select count(*) from _pgtrial.schema_changes)
    || '.' || (select coalesce(sum(xmin::text::bigint), 0) from pg_db_role_setting)
    || '.' || (select sum(roleid::bigint + member::bigint) from pg_auth_members
      where not (pg_get_userbyid(roleid) like 'pgtrial%overseer' or pg_get_userbyid(member) like 'pgtrial%overseer'));
end
$$;

create function _pgtrial.expect_schema(version text) returns void
language plpgsql stable as $$
begin
  if _pgtrial.schema_version() operator(pg_catalog.<>) version then
    raise sqlstate 'STALE';
  end if;
end
$$;

do $$
begin
  if to_regrole('authenticator') is not null then -- plain PostgreSQL has no such role
    grant usage on schema _pgtrial to authenticator;
  end if;
end
$$;

create event trigger pgrst_ddl_watch on ddl_command_end execute function _pgtrial.note_change();
create event trigger pgrst_drop_watch on sql_drop execute function _pgtrial.note_change();
alter event trigger pgrst_ddl_watch enable always;
alter event trigger pgrst_drop_watch enable always;
