-- The fixture: a stranger with no rows, and two users with a row in every table that can hold one.
insert into auth.users (id, email) values
  ('00000000-0000-4000-8000-000000000000', 'stranger@example.test'),
  ('00000000-0000-4000-8000-00000000000a', 'user_a@example.test'),
  ('00000000-0000-4000-8000-00000000000b', 'user_b@example.test');
create temporary view owners as select id, email from auth.users where email like 'user%' order by email;

insert into notes (owner_id, body) select id, 'A note by ' || email from owners;
insert into pinned (owner_id) select id from owners;
insert into people (id, name, address) select id, email, 'The house of ' || email from owners;
insert into badges select id from owners;
insert into chores (author_id, done, words) select id, false, 'A chore for ' || email from owners;
insert into private.cards (owner_id, title) select id, 'A card for ' || email from owners;
insert into posts (title) values ('Hello');
insert into deeds (owner_id, title) select id, 'A deed of ' || email from owners;
