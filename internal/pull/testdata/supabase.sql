create extension citext;
create extension moddatetime schema extensions;
create extension pg_cron;
create role reporter nologin bypassrls;
create role "Night Job" login password 'SECRET-role-1' in role reporter;
grant reporter to postgres;
alter role anon set statement_timeout = '5s';
alter role reporter set search_path = "$user", "Billing", public;

create schema private;
grant usage on schema private to authenticated;
create function private.me() returns uuid language sql stable return auth.uid();
create schema "Billing";
grant usage on schema "Billing" to authenticated, reporter;
create table "Billing".plans (id int primary key, name citext);
grant select on "Billing".plans to authenticated;
insert into "Billing".plans values (1, 'SECRET-row');

create table notes (
  id bigint generated always as identity primary key, user_id uuid not null references auth.users, body text, updated_at timestamptz);
alter table notes enable row level security;
create policy own on notes to authenticated using (user_id = private.me());
revoke all on notes from anon;
revoke update, delete on notes from authenticated;
grant update (body) on notes to authenticated;
create trigger touch before update on notes for each row execute function extensions.moddatetime(updated_at);
create trigger hook after insert on notes for each row execute function supabase_functions.http_request(
  'https://example.com/functions/v1/notify?k=SECRET-a', 'POST', '{"x-odd": "SECRET-b"}', '{}', '1000');
comment on table notes is 'Tricky;
-- Name: x; Type: USER MAPPING; Schema: -; Owner: x
text';
alter publication supabase_realtime add table notes;
create materialized view private.totals as select count(*) from notes;
create view private.report as select id from notes;
grant create on schema private to reporter;
alter view private.report owner to reporter;

create table profiles (id uuid primary key references auth.users, name text);
create function welcome() returns trigger language plpgsql security definer set search_path = '' as $$
begin
  insert into public.profiles (id) values (new.id);
  perform net.http_post('https://example.com', headers := '{"Authorization": "Bearer SECRET-4f9a8b7c"}');
  return new;
end
$$;
revoke execute on function welcome from public, anon, authenticated;
create trigger welcome after insert on auth.users for each row execute function welcome();
create function private.add_claims(event jsonb) returns jsonb language sql as $$ select jsonb_set(event, '{claims,plan}', '1') $$;
grant usage on schema private to supabase_auth_admin;
revoke execute on function private.add_claims from public;
grant execute on function private.add_claims to supabase_auth_admin;
grant select (id) on auth.users to authenticated;

insert into storage.buckets (id, name, public, file_size_limit, allowed_mime_types) values ('it''s', 'Avatars', true, 1024, '{image/*}');
create policy "Own files" on storage.objects for select to authenticated using (owner = private.me());
create policy closed on realtime.messages as restrictive for insert with check (false);
select cron.schedule('* * * * *', $$ select 'SECRET-cron' $$), vault.create_secret('SECRET-vault');

create function private.on_ddl() returns event_trigger language plpgsql as $$ begin end $$;
create event trigger on_ddl on ddl_command_end execute function private.on_ddl();
alter default privileges in schema public revoke all on tables from anon;
alter default privileges revoke execute on functions from public;
