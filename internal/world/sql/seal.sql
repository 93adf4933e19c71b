-- Takes from the API roles the built-in functions that a SELECT can use to
-- change its identity, or to have an effect that outlives a rollback. It is the
-- guard behind the parser. One that the project's own readable code calls is
-- left, since revoking it would break that code, and its name goes in _left.

create temporary table _left (name text);

do $$
declare
  -- A regular expression over every function would take longer than all the rest.
  guarded constant oid[] := array(
    select oid from pg_proc
    where oid::bigint < 16384 and (
      proname in (
        'set_config', 'pg_notify', 'pg_cancel_backend', 'pg_terminate_backend', 'pg_logical_emit_message',
        'loread', 'lowrite', 'setseed', 'pg_export_snapshot')
      or proname ^@ any ('{pg_advisory_, pg_try_advisory_, pg_sleep, lo_}')));
  functions text;
  trusted text;
begin
  insert into _left
  with code as materialized (
    select coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) as body
    from pg_proc p
    where p.oid >= 16384 and p.prokind = 'f' and not p.prosecdef
      and p.prorettype <> 'event_trigger'::regtype
      and (p.prorettype <> 'trigger'::regtype or :writable) -- no trigger fires where nothing is written
      and p.prolang not in (select oid from pg_language where lanname in ('c', 'internal'))
  ), guard as (
    select oid, proname from pg_proc where oid = any (guarded)
  )
  select distinct g.proname
  from guard g
  where exists (select from code where strpos(lower(body), g.proname) > 0 and body ~* ('\m' || g.proname || '"?\s*\('))
     or exists (select from pg_policy where strpos(concat(polqual, polwithcheck), ':funcid ' || g.oid || ' ') > 0)
     or exists (select from pg_rewrite where oid >= 16384 and strpos(ev_action::text, ':funcid ' || g.oid || ' ') > 0);

  select string_agg(oid::regprocedure::text, ', ') into functions
  from pg_proc
  where oid = any (guarded) and proacl is null and proname not in (select name from _left);

  -- Owner-rights functions must keep working, so their owners keep the right,
  -- unless an API role would inherit it from them.
  select string_agg(r.oid::regrole::text, ', ') into trusted
  from pg_roles r
  where (r.oid in (select proowner from pg_proc where prosecdef) or r.rolname in (:trusted))
    and not exists (
      select from pg_auth_members api
      where api.member = quote_ident(:app)::regrole and pg_has_role(api.roleid, r.oid, 'usage'));

  execute format('revoke execute on function %s from public', functions);
  if trusted is not null then
    execute format('grant execute on function %s to %s', functions, trusted);
  end if;
end
$$;

select name from _left order by name;
