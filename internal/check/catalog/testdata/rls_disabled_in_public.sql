create table events (id int) partition by list (id);
alter table events enable row level security;
create table staff_only (id int);
create table by_column (id int);
create table by_public (id int);
revoke all on staff_only, by_column, by_public from anon, authenticated;
create table private.hidden (id int);
grant select on private.hidden to anon;
-- breaks: public.part; public.by_column; public.by_public
create table part partition of events default;
grant select (id) on by_column to authenticated;
grant delete on by_public to public;
