-- What only a superuser could have made, as in an older hosted project. supabase_admin runs this.
create role reader login password 'SECRET-reader-9' bypassrls in role pg_read_all_data;
alter role reader set default_transaction_read_only = on;
create role limited login password 'limited' in role pg_read_all_data;
create role outsider login password 'outsider' bypassrls;
grant usage on schema storage to outsider;
grant select on storage.buckets to outsider;
alter database postgres set app.service_key = 'SECRET-setting';
alter role authenticator set pgrst.db_schemas = 'public, api';
alter role authenticator set pgrst.jwt_secret = 'SECRET-jwt';
alter extension pgcrypto set schema public;

create function auth.is_admin() returns boolean language sql as $$ select auth.jwt() ->> 'admin' = 'yes' $$;
alter function auth.is_admin owner to postgres;
alter function auth.uid owner to postgres;
create table public.old (id int, salt text default public.gen_salt('bf'));
alter table public.old enable row level security;
create policy admins on public.old using (auth.is_admin());
create function public.check_admin() returns boolean language plpgsql as $$ begin return "auth"."is_admin"(); end $$;
alter table storage.objects disable row level security;
create policy unused on storage.objects as restrictive using (false);

create foreign data wrapper stripe;
create server stripe foreign data wrapper stripe options (api_key 'SECRET-server');
create user mapping for public server stripe options (password 'SECRET-mapping');
create foreign table public.charges (id text options (name 'SECRET-column')) server stripe options (object 'SECRET-table');
create view public.charged as select * from public.charges;
create publication everything for all tables;
