-- A plain PostgreSQL database. postgres runs the migrations. It is no superuser, since a superuser can run programs on
-- this machine, so the procedures below do for it what only a superuser could.
create role pgtrial_login login noinherit;
create role pgtrial_reader login bypassrls in role pg_read_all_data;
create role postgres login bypassrls createdb createrole
  in role pg_monitor, pg_read_all_data, pg_write_all_data, pg_signal_backend, pgtrial_login;
alter database postgres owner to postgres;
alter role pgtrial_login set statement_timeout = '8s';
alter role pgtrial_login set lock_timeout = '8s';
grant set on parameter session_replication_role to postgres;

-- On PostgreSQL 15, CREATEROLE can grant itself any of these. A role that does not exist cannot be granted.
delete from pg_authid
where rolname in ('pg_execute_server_program', 'pg_read_server_files', 'pg_write_server_files', 'pg_create_subscription');

-- The templates are dropped next, since every world is a copy of this cluster.
update pg_database set datistemplate = false;
