create table notes (id int primary key);
create view recent as select * from notes;
-- breaks: public.posts
create table posts (id int unique not null);
