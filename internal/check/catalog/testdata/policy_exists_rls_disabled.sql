create table notes (id int);
alter table notes enable row level security;
create policy mine on notes using (id = 1);
create table plain (id int);
-- breaks: private.events
create table private.events (id int) partition by list (id);
create policy mine on private.events using (id = 1);
