-- What a fresh local Supabase database has installed.

call _pgtrial.create_extension('uuid-ossp', 'extensions', false, false);
call _pgtrial.create_extension('pgcrypto', 'extensions', false, false);
call _pgtrial.create_extension('pg_stat_statements', 'extensions', false, false);
call _pgtrial.create_extension('supabase_vault', 'vault', false, false);
call _pgtrial.create_extension('pg_net', 'extensions', false, false);

-- Nothing connects to the templates, and they are half of the data folder.
update pg_database set datistemplate = false;
