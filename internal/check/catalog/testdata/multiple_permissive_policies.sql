create table notes (id int);
create policy visitors on notes for select to anon using (id = 1);
create policy users on notes for select to authenticated using (id = 2);
create policy writers on notes for insert to authenticated with check (id = 2);
create policy narrower on notes as restrictive using (id > 0);
create table posts (id int);
create policy everyone on posts for select using (id = 1);
-- breaks: public.posts
create policy authors on posts for all to authenticated using (id = 2);
