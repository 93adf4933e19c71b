-- Made-up data. An id is a hash of its row's name, so each load gives the same database.
create function pg_temp.id(name text) returns uuid language sql immutable strict return md5(name)::uuid;

insert into auth.users (
  instance_id, id, aud, role, email, email_confirmed_at, created_at, updated_at, raw_app_meta_data, raw_user_meta_data,
  confirmation_token, recovery_token, email_change, email_change_token_new)
select
  '00000000-0000-0000-0000-000000000000', pg_temp.id(name), 'authenticated', 'authenticated', name || '@' || company || '.test',
  '2025-01-06', '2025-01-06', '2025-01-06', '{}', '{}', '', '', '', ''
from (values ('ada', 'fernway'), ('ben', 'fernway'), ('cleo', 'stonemill')) as v (name, company);

insert into teams (id, name) values (pg_temp.id('fernway'), 'Fernway'), (pg_temp.id('stonemill'), 'Stonemill');

insert into members (team_id, user_id)
select pg_temp.id(team), pg_temp.id(name)
from (values ('fernway', 'ada'), ('fernway', 'ben'), ('stonemill', 'cleo')) as v (team, name);

insert into tickets (id, team_id, author_id, title, body, status)
select pg_temp.id(title), pg_temp.id(team), pg_temp.id(author), title, body, status
from (values
  ('fernway', 'ada', 'Label printer jams', 'It eats every third label in the packing room.', 'open'),
  ('fernway', 'ben', 'Invoice shows the old address', 'We moved to Heron Quay in March.', 'closed'),
  ('stonemill', 'cleo', 'Payroll export drops overtime', 'Eleven night shifts are missing for October.', 'open'),
  ('stonemill', 'cleo', 'Merger data room access', 'Counsel at Larkspur needs a login by Friday.', 'open')
) as v (team, author, title, body, status);

insert into replies (id, ticket_id, author_id, body)
select pg_temp.id(body), pg_temp.id(ticket), pg_temp.id(author), body
from (values
  ('Label printer jams', 'ben', 'A new roller is on its way.'),
  ('Payroll export drops overtime', 'cleo', 'The union representative has been told.')
) as v (ticket, author, body);

insert into notes (id, user_id, body)
select pg_temp.id(body), pg_temp.id(name), body
from (values
  ('ada', 'Order more thermal paper'), ('ben', 'Ask about a transfer to Lisbon'), ('cleo', 'The offer from Larkspur is too low')
) as v (name, body);

insert into chats (id, user_id, prompt, answer)
select pg_temp.id(prompt), pg_temp.id(name), prompt, answer
from (values
  ('ada', 'Who repairs the franking machine?', 'Try the caretaker on the ground floor.'),
  ('cleo', 'Draft my resignation letter', 'Here is a polite draft for the board.')
) as v (name, prompt, answer);
