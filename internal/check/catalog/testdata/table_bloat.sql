create unlogged table notes (id int, body text);
alter table notes alter body set storage plain;
insert into notes select n, repeat('x', 8000) from generate_series(1, 2700) as n;
analyze notes;
select pg_stat_force_next_flush();
-- breaks: public.notes
delete from notes where id > 10;
select pg_stat_force_next_flush();
commit;
analyze notes;
