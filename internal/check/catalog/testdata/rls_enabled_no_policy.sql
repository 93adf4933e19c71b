create table events (id int) partition by list (id);
create table part partition of events default;
alter table events enable row level security;
alter table part enable row level security;
create policy mine on events using (id = 1);
create table plain (id int);
-- breaks: public.plain
alter table plain enable row level security;
