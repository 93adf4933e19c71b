-- The roles of a Supabase database. The superuser, supabase_admin, runs this.

create role anon nologin;
create role authenticated nologin;
create role service_role nologin bypassrls;
create role authenticator login noinherit in role anon, authenticated, service_role;
create role supabase_auth_admin login noinherit createrole;
create role supabase_storage_admin login noinherit createrole in role authenticator;
create role supabase_functions_admin login noinherit createrole;
create role supabase_realtime_admin nologin noinherit;
create role supabase_replication_admin login replication;
create role supabase_read_only_user login bypassrls in role pg_read_all_data;
create role dashboard_user nologin createdb createrole replication;
create role pgbouncer login;
create role postgres login bypassrls createdb createrole replication
  in role pg_monitor, pg_read_all_data, pg_signal_backend, supabase_functions_admin;

grant anon, authenticated, service_role, authenticator to postgres with admin option;

alter database postgres owner to postgres;
alter database postgres set app.settings.jwt_secret = 'this-is-a-decoy-and-signs-no-token-at-all';
alter database postgres set app.settings.jwt_exp = '3600';

alter role supabase_admin set search_path = "$user", public, auth, extensions;
alter role postgres set search_path = "$user", public, extensions;
alter role supabase_auth_admin set search_path = auth;
alter role supabase_auth_admin set idle_in_transaction_session_timeout = '60s';
alter role supabase_storage_admin set search_path = storage;
alter role supabase_functions_admin set search_path = supabase_functions;
alter role anon set statement_timeout = '3s';
alter role authenticated set statement_timeout = '8s';
alter role authenticator set statement_timeout = '8s';
alter role authenticator set lock_timeout = '8s';

grant set on parameter
  session_replication_role, track_io_timing, safeupdate.enabled,
  log_statement, log_min_messages, log_min_duration_statement, log_lock_waits, log_temp_files,
  pgaudit.log, pgaudit.log_catalog, pgaudit.log_client, pgaudit.log_level, pgaudit.log_parameter,
  pgaudit.log_relation, pgaudit.log_rows, pgaudit.log_statement, pgaudit.log_statement_once, pgaudit.role,
  pgrst.db_aggregates_enabled, pgrst.db_anon_role, pgrst.db_extra_search_path, pgrst.db_hoisted_tx_settings,
  pgrst.db_max_rows, pgrst.db_plan_enabled, pgrst.db_pre_config, pgrst.db_pre_request,
  pgrst.db_prepared_statements, pgrst.db_root_spec, pgrst.db_schemas, pgrst.db_tx_end,
  pgrst.jwt_aud, pgrst.jwt_role_claim_key, pgrst.jwt_secret, pgrst.openapi_mode,
  pgrst.openapi_security_active, pgrst.openapi_server_proxy_uri,
  pgrst.server_cors_allowed_origins, pgrst.server_timing_enabled, pgrst.server_trace_header
  to postgres;

-- On PostgreSQL 15, CREATEROLE can grant itself any of these, and with them run
-- a program or read a file of the host. A role that does not exist cannot be granted.
delete from pg_authid
where rolname in ('pg_execute_server_program', 'pg_read_server_files', 'pg_write_server_files', 'pg_create_subscription');
