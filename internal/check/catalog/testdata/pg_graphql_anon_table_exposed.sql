create table anon_reads (id int);
create view authenticated_reads as select 1;
revoke all on authenticated_reads from anon;
-- breaks: public.anon_reads
call _pgtrial.create_extension('pg_graphql', 'graphql', false, false);
