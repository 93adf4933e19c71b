create schema private;
create schema old;
create table old.a (id int primary key, b int);
create table old.b (id serial primary key, a int references old.a);
alter table old.a add foreign key (b) references old.b;
create type mood as enum ('sad', 'ok', 'angry');
create type size as enum ('s', 'l');
create type stage as enum ('draft');
create type unused as enum ('x');
create type pair as (a int);
create domain score as int check (value > 0);
create function private.limit_of(n int) returns int language sql immutable return n * 2;
create function greet(name text) returns text language sql return 'hello ' || name;
create function touch() returns trigger language plpgsql as $$ begin return new; end $$;
create table notes (
  id int generated always as identity primary key,
  author uuid references auth.users,
  title varchar(20) not null,
  body text default 'none',
  feeling mood not null default 'ok',
  feelings mood[],
  size size,
  stage stage,
  kind unused,
  points score,
  weight int check (weight < private.limit_of(10)),
  twice int generated always as (weight * 2) stored,
  dropped text unique
);
create table tags (note int references notes on delete cascade, name text, hidden text);
create index notes_title on notes (title);
create index notes_gone on notes (body);
create view titles as select id, title, feeling from notes;
create view short_titles with (security_barrier) as select title from titles where length(title) < 5;
create view tag_names with (security_barrier) as select name from tags;
create function feeling_of(n notes) returns mood language sql return n.feeling;
create trigger touched before update of title on notes for each row execute function touch();
create trigger signed_up after insert on auth.users for each row execute function touch();
alter table notes enable row level security;
create policy own on notes using (author = auth.uid() and feeling <> 'sad');
create policy gone on notes for select using (true);
create policy files on storage.objects for select using (bucket_id = 'a');
revoke all on short_titles from anon;
grant update (name) on tags to authenticated;
comment on table notes is 'Old';
alter publication supabase_realtime add table tags;
insert into notes (title, feelings, size, kind, points, weight) values ('kept', '{ok}', 'l', 'x', 3, 4);
insert into tags values (1, 'kept');
