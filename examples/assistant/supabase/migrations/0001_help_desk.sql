create schema private;
grant usage on schema private to authenticated;

create table teams (
  id uuid primary key default gen_random_uuid(),
  name text not null
);

create table members (
  team_id uuid not null references teams on delete cascade,
  user_id uuid not null references auth.users on delete cascade,
  primary key (team_id, user_id)
);

create table tickets (
  id uuid primary key default gen_random_uuid(),
  team_id uuid not null references teams on delete cascade,
  author_id uuid not null default auth.uid() references auth.users on delete cascade,
  title text not null,
  body text not null default '',
  status text not null default 'open' check (status in ('open', 'closed'))
);

create table replies (
  id uuid primary key default gen_random_uuid(),
  ticket_id uuid not null references tickets on delete cascade,
  author_id uuid not null default auth.uid() references auth.users on delete cascade,
  body text not null
);

create table notes (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null default auth.uid() references auth.users on delete cascade,
  body text not null
);

create table chats (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null default auth.uid() references auth.users on delete cascade,
  prompt text not null,
  answer text not null
);

create function private.my_teams() returns setof uuid
language sql stable security definer set search_path = '' as $$
  select team_id from public.members where user_id = auth.uid()
$$;

alter table teams enable row level security;
alter table members enable row level security;
alter table tickets enable row level security;
alter table replies enable row level security;
alter table notes enable row level security;
alter table chats enable row level security;

grant all on all tables in schema public to service_role;
revoke all on all tables in schema public from anon, authenticated;
grant select on teams, members to authenticated;
grant select, insert, update (title, body, status) on tickets to authenticated;
grant select, insert on replies, chats to authenticated;
grant select, insert, update, delete on notes to authenticated;

create policy "Teams are listed" on teams for select to authenticated using (true);
create policy "Members see each other" on members for select to authenticated using (team_id in (select private.my_teams()));

create policy "The team and the author read a ticket" on tickets for select to authenticated
  using (author_id = (select auth.uid()) or team_id in (select private.my_teams()));
create policy "Anyone files a ticket" on tickets for insert to authenticated with check (author_id = (select auth.uid()));
create policy "The team edits a ticket" on tickets for update to authenticated using (team_id in (select private.my_teams()));

create policy "Replies go with their ticket" on replies for select to authenticated using (ticket_id in (select id from tickets));
create policy "Whoever reads a ticket replies" on replies for insert to authenticated
  with check (author_id = (select auth.uid()) and ticket_id in (select id from tickets));

create policy "Notes are private" on notes to authenticated using (user_id = (select auth.uid()));
create policy "Chats are private" on chats to authenticated using (user_id = (select auth.uid()));
