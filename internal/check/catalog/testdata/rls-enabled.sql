create table notes (id int);
alter table notes enable row level security;
create table private.hidden (id int);
create table events (id int) partition by list (id);
alter table events enable row level security;
create table closed partition of events for values in (1);
revoke all on closed from anon, authenticated;
-- breaks: public.plain; public.ungranted; public.parent; public.part; public.child; public.adopted
create table plain (id int);
create table ungranted (id int);
revoke all on ungranted from anon, authenticated;
create table parent (id int) partition by list (id);
create table part partition of events default;
create table child () inherits (notes);
create table adopted (id int);
alter extension pgcrypto add table adopted;
