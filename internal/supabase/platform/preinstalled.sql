-- What a fresh local Supabase database has installed.

call _pgtrial.create_extension('uuid-ossp', 'extensions', false, false);
call _pgtrial.create_extension('pgcrypto', 'extensions', false, false);
call _pgtrial.create_extension('pg_stat_statements', 'extensions', false, false);
call _pgtrial.create_extension('supabase_vault', 'vault', false, false);
call _pgtrial.create_extension('pg_net', 'extensions', false, false);

-- These two always have stand-ins, which is news only if the project uses them.
delete from _pgtrial.substituted where name in ('supabase_vault', 'pg_net');

-- Nothing connects to the templates, and they are half of the data folder.
update pg_database set datistemplate = false;
