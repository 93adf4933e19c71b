create table teams (id uuid primary key default gen_random_uuid(), name text not null, tax_code text, is_paid boolean);
revoke select on teams from authenticated;
grant select (id, name, is_paid) on teams to authenticated;
create table members (team_id uuid references teams, user_id uuid references auth.users, primary key (team_id, user_id));
create table tickets (
  id uuid primary key default gen_random_uuid(),
  team_id uuid not null references teams,
  author_id uuid not null default auth.uid() references auth.users,
  code varchar(12) not null default '',
  body text not null
);
create table replies (
  id uuid primary key default gen_random_uuid(),
  ticket_id uuid not null references tickets on delete cascade,
  author_id uuid not null default auth.uid() references auth.users,
  body text not null
);
create table notes (id uuid primary key default gen_random_uuid(), user_id uuid not null references auth.users, body text not null);
-- No user may read this one.
create table flags (id uuid primary key default gen_random_uuid(), user_id uuid not null references auth.users, reason text not null);
revoke all on flags from anon, authenticated;

alter table teams enable row level security;
alter table members enable row level security;
alter table tickets enable row level security;
alter table replies enable row level security;
alter table notes enable row level security;
alter table flags enable row level security;
create policy listed on teams for select to authenticated using (true);
create policy own on members for select to authenticated using (user_id = auth.uid());
create policy reading on tickets for select to authenticated
  using (author_id = auth.uid() or team_id in (select team_id from members));
create policy filing on tickets for insert to authenticated with check (author_id = auth.uid());
create policy reading on replies for select to authenticated using (ticket_id in (select id from tickets));
create policy replying on replies for insert to authenticated
  with check (author_id = auth.uid() and ticket_id in (select id from tickets));
create policy own on notes to authenticated using (user_id = auth.uid());
