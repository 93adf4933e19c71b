create materialized view totals as select 1 as n;
revoke all on totals from anon, authenticated;
create materialized view private.hidden as select 1;
grant select on private.hidden to anon;
-- breaks: public.totals; public.plain
grant select (n) on totals to public;
create materialized view plain as select 1;
