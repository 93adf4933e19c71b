-- On Supabase, postgres may make event triggers. Here the loader turns such a
-- statement into a call of the procedure below.
--
-- A trigger runs as whoever fired it, so one must never fire for the superuser.
-- The superuser therefore keeps the triggers, lest they be set to fire always,
-- and does all of its own work as a replica.

-- PostgreSQL runs a trusted extension's script as the superuser, whoever asks.
create function _pgtrial.refuse_extension() returns event_trigger language plpgsql as $$
begin
  raise insufficient_privilege using message = 'in a project with event triggers, an extension can be created only by a statement of a migration';
end
$$;

create procedure _pgtrial.event_trigger(action text, name text, event text default null, tags text[] default null, handler regproc default null)
language plpgsql security definer set search_path = pg_catalog, pg_temp set session_replication_role = replica as $$
begin
  if name::name in ('_pgtrial_guard', '_pgtrial_lend', '_pgtrial_reclaim', 'pgrst_ddl_watch', 'pgrst_drop_watch') then
    return; -- the platform's own, which dumps repeat
  elsif action = 'create' and event in ('ddl_command_start', 'ddl_command_end', 'sql_drop', 'table_rewrite') then
    if not exists (select from pg_event_trigger where evtname = '_pgtrial_guard') then
      create event trigger _pgtrial_guard on ddl_command_start when tag in ('CREATE EXTENSION', 'ALTER EXTENSION', 'CREATE LANGUAGE')
      execute function _pgtrial.refuse_extension();
    end if;
    execute format('create event trigger %I on %I %s execute function %s()',
      name, event, 'when tag in (' || (select string_agg(quote_literal(tag), ', ') from unnest(tags) as tag) || ')', handler);
  elsif action = 'drop' then
    execute format('drop event trigger if exists %I', name);
  elsif action in ('enable', 'disable') then
    execute format('alter event trigger %I %s', name, action);
  else
    raise feature_not_supported using message = format('an event trigger on %s is not supported here', event);
  end if;
end
$$;

revoke all on procedure _pgtrial.event_trigger from public;
grant execute on procedure _pgtrial.event_trigger to postgres;
