create table notes (id int primary key, title text, body text);
create index by_title on notes (title);
set local enable_seqscan = off;
select * from notes where title = 'a';
select pg_stat_force_next_flush();
-- breaks: public.notes.by_body
create index by_body on notes (body);
