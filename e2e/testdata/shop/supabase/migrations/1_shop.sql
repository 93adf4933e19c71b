create table plans (id uuid primary key default gen_random_uuid(), name text not null unique, active boolean not null default true);
alter table plans enable row level security;
create policy everyone on plans for select using (true);
insert into plans (name) values ('free');

create table profiles (id uuid primary key references auth.users, name text, is_admin boolean not null default false);
alter table profiles enable row level security;
create policy own on profiles using (id = auth.uid());
revoke insert, update on profiles from anon, authenticated;
grant update (name) on profiles to authenticated;
create function welcome() returns trigger language plpgsql security definer set search_path = '' as
  $$ begin insert into public.profiles (id) values (new.id); return new; end $$;
create trigger welcome after insert on auth.users for each row execute function welcome();

create table notes (
  id bigint generated always as identity primary key, user_id uuid not null references auth.users,
  plan_id uuid not null references plans, body text, tags text[], starred boolean not null default false,
  expires timestamptz not null default now() + interval '1 day'
);
alter table notes enable row level security;
create policy own on notes using (user_id = auth.uid()) with check (user_id = auth.uid());
create policy paid on notes as restrictive for select using (exists (select from plans where id = plan_id and active));
create view my_notes with (security_invoker) as select id, body from notes;
create function all_notes() returns setof notes language sql stable as $$ select * from public.notes $$;

create table "<img src=x> # TODO" (user_id uuid not null references auth.users, "it's" text default E'a\n::b ##[c] $made$ \\');
alter table "<img src=x> # TODO" enable row level security;
create policy own on "<img src=x> # TODO" using (user_id = auth.uid());

-- A hole, and a table that takes no row.
create table diaries (id uuid primary key default gen_random_uuid(), user_id uuid not null references auth.users, body text);
alter table diaries enable row level security;
create policy open on diaries for select to authenticated using (true);
create policy own on diaries for insert with check (user_id = auth.uid());
create table sealed (user_id uuid references auth.users, code text not null check (md5(code) = 'x'));
alter table sealed enable row level security;
create policy own on sealed using (user_id = auth.uid());

insert into storage.buckets (id, name) values ('files', 'files');
create policy own on storage.objects using (bucket_id = 'files' and (storage.foldername(name))[1] = auth.uid()::text);
