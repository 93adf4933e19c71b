-- The "closed" default grants: a new object in public is not reachable until
-- the project grants it. PUBLIC keeps EXECUTE, as it does on Supabase.

alter default privileges for role postgres in schema public
  revoke select, insert, update, delete on tables from anon, authenticated, service_role;
alter default privileges for role postgres in schema public
  revoke usage, select on sequences from anon, authenticated, service_role;
alter default privileges for role postgres in schema public
  revoke execute on functions from anon, authenticated, service_role;
