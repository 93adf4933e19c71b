-- Schemas, and the "open" default grants. closed.sql narrows them.

create schema auth;
create schema storage;
create schema extensions authorization postgres;
create schema realtime;
create schema _realtime authorization postgres;
create schema graphql;
create schema graphql_public;
create schema pgbouncer authorization pgbouncer;
create schema supabase_functions;
create schema supabase_migrations authorization postgres;

grant usage on schema public, auth, storage, extensions, realtime, graphql, graphql_public, supabase_functions
  to postgres, anon, authenticated, service_role;
grant usage on schema storage, realtime to postgres with grant option;
grant all on schema auth to supabase_auth_admin;
grant all on schema storage to supabase_storage_admin;
grant all on schema realtime to supabase_realtime_admin;
grant all on schema supabase_functions to supabase_functions_admin;

alter default privileges for role postgres, supabase_admin in schema public
  grant all on tables to postgres, anon, authenticated, service_role;
alter default privileges for role postgres, supabase_admin in schema public
  grant all on sequences to postgres, anon, authenticated, service_role;
alter default privileges for role postgres, supabase_admin in schema public
  grant all on functions to postgres, anon, authenticated, service_role;
alter default privileges for role supabase_admin in schema extensions
  grant all on tables to postgres with grant option;
alter default privileges for role supabase_admin in schema extensions
  grant all on functions to postgres with grant option;

create function graphql_public.graphql(
  "operationName" text default null, query text default null, variables jsonb default null, extensions jsonb default null
) returns jsonb language sql
return jsonb_build_object('errors', jsonb_build_array(jsonb_build_object('message', 'GraphQL is not served here')));

create schema pgsodium authorization postgres;

set role postgres;

-- Data dumps of older projects set this table's sequence, whether or not they use it.
create table pgsodium.key (
  id uuid primary key default gen_random_uuid(), status text, created timestamptz, expires timestamptz, key_type text,
  key_id bigserial, key_context bytea, name text, associated_data text, raw_key bytea, raw_key_nonce bytea,
  parent_key uuid, comment text, user_data text
);

create publication supabase_realtime;
create table supabase_migrations.schema_migrations (version text primary key, statements text[], name text);
create table supabase_migrations.seed_files (path text primary key, hash text not null);

reset role;
