create table notes (id bigint generated always as identity primary key, author_id uuid not null references auth.users, body text not null);
grant select, insert, update, delete on notes to authenticated;
alter table notes enable row level security;
create policy own on notes to authenticated using (author_id = (select auth.uid()));
