create table authenticated_reads (id int);
create view anon_reads as select 1;
revoke all on anon_reads from authenticated;
-- breaks: public.authenticated_reads
call _pgtrial.create_extension('pg_graphql', 'graphql', false, false);
