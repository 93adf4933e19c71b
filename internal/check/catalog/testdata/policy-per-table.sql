create table events (id int) partition by list (id);
create table part partition of events default;
create policy mine on events using (id = 1);
create table private.hidden (id int);
-- breaks: public.plain; public.locked
create table plain (id int);
create table locked (id int) partition by list (id);
alter table locked enable row level security;
