create view private.people as select id, email from auth.users;
create view staff_only as select email from auth.users;
revoke all on staff_only from anon, authenticated;
create view as_caller with (security_invoker) as select email from auth.users;
create view over_as_caller as select * from as_caller;
create view over_ungranted with (security_invoker) as select * from private.people;
-- breaks: public.direct; public.nested; public.stored; public.one_column; public.over_granted
create view direct as select email from auth.users;
create view nested as select * from private.people;
create materialized view stored as select * from as_caller;
create view one_column as select id, email from auth.users;
revoke all on one_column from anon, authenticated;
grant select (email) on one_column to public;
create view private.granted as select email from auth.users;
grant select on private.granted to authenticated;
create view over_granted with (security_invoker) as select * from private.granted;
