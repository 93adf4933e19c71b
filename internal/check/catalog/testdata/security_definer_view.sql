create view a with (security_invoker = on) as select 1 as n;
create view b with (security_invoker = 'TRUE') as select * from a;
create view c with (security_invoker = 1) as select 1;
create view d with (security_barrier, security_invoker = yes) as select 1;
create view private.hidden as select 1 as n;
grant select on private.hidden to anon;
create view staff_only as select 1;
revoke all on staff_only from anon, authenticated;
-- breaks: public.plain; public.switched_off; public.over_hidden; public.write_only; public.by_group
create view plain as select 1;
create view switched_off with (security_invoker = off) as select 1;
create view over_hidden with (security_invoker) as select * from private.hidden;
create view write_only as select 1;
revoke select on write_only from anon, authenticated;
create view by_group as select 1;
revoke all on by_group from anon, authenticated;
create role readers role authenticated;
grant select on by_group to readers;
