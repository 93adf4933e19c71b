select json_build_object(
  'version', _pgtrial.schema_version(),
  -- A setting for this database wins over one for all.
  'config', (
    select json_object_agg(split_part(setting, '=', 1), substr(setting, strpos(setting, '=') + 1) order by s.setdatabase)
    from pg_db_role_setting s, unnest(s.setconfig) as setting
    where s.setrole = session_user::text::regrole
      and s.setdatabase in (0, (select oid from pg_database where datname = current_database()))),
  'roles', (
    select json_object_agg(r.rolname, (
      select json_object_agg(key, substr(setting, strpos(setting, '=') + 1))
      from unnest(s.setconfig) as setting, split_part(setting, '=', 1) as key
      where key in ('statement_timeout', 'lock_timeout') -- the usual ones, which spares reading pg_settings
         or exists (select from pg_settings p where lower(p.name) = lower(key) and (p.context = 'user' or has_parameter_privilege(p.name, 'set')))))
    from pg_db_role_setting s
    join pg_roles r on r.oid = s.setrole
    where s.setdatabase = 0 and s.setrole in (select roleid from pg_auth_members where member = session_user::text::regrole)))
