create table notes (id int primary key, a text, b text);
create index on notes (a, b);
create index on notes (b, a);
create index on notes (a, b) where id > 0;
create index on notes (a desc, b);
create index on notes (lower(a));
create index on notes (upper(a));
create table posts (id int primary key);
-- breaks: public.notes; public.posts
create index again on notes (lower(a));
create unique index on posts (id);
