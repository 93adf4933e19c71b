-- Made-up data. An id is a hash of its row's email, slug or title, and every
-- date is fixed, so each load gives the same database. Every password is password123.

create function pg_temp.id(name text) returns uuid language sql immutable strict return md5(name)::uuid;

insert into organizations (id, slug, name, created_at)
select pg_temp.id(slug), slug, name, '2025-01-06 09:00+00'
from (values ('acme', 'Acme Corp'), ('globex', 'Globex')) as v (slug, name);

create temporary table people (email, full_name, org, role) as values
  ('alice@acme.test', 'Alice', 'acme', 'admin'),
  ('bob@acme.test', 'Bob', 'acme', 'member'),
  ('carol@acme.test', 'Carol', 'acme', 'member'),
  ('grace@globex.test', 'Grace', 'globex', 'admin'),
  ('hugo@globex.test', 'Hugo', 'globex', 'member');

insert into auth.users (
  instance_id, id, aud, role, email, encrypted_password, email_confirmed_at, raw_app_meta_data, raw_user_meta_data, created_at, updated_at,
  confirmation_token, recovery_token, email_change, email_change_token_new)
select
  '00000000-0000-0000-0000-000000000000', pg_temp.id(email), 'authenticated', 'authenticated', email,
  crypt('password123', '$2a$04$a.fixed.salt.for.demos'), '2025-01-06 09:00+00',
  '{"provider": "email", "providers": ["email"]}', jsonb_build_object('full_name', full_name), '2025-01-06 09:00+00', '2025-01-06 09:00+00',
  '', '', '', ''
from people;

insert into auth.identities (id, user_id, provider, provider_id, identity_data, created_at, updated_at)
select pg_temp.id(email || ' identity'), id, 'email', id, jsonb_build_object('sub', id, 'email', email), created_at, updated_at
from auth.users;

insert into profiles (id, email, full_name, created_at)
select pg_temp.id(email), email, full_name, '2025-01-06 09:00+00' from people;

insert into members (organization_id, user_id, role)
select pg_temp.id(org), pg_temp.id(email), role from people;

insert into customers (id, organization_id, name, email, plan, status, created_at)
select pg_temp.id(email), pg_temp.id(org), name, email, plan, status, since::timestamptz
from (values
  ('acme', 'Bluefin Logistics', 'ops@bluefin.test', 'enterprise', 'active', '2025-02-03 10:00+00'),
  ('acme', 'Cedar Dental', 'desk@cedar.test', 'pro', 'active', '2025-02-17 10:00+00'),
  ('acme', 'Harbor Books', 'shop@harbor.test', 'pro', 'active', '2025-03-10 10:00+00'),
  ('acme', 'Juniper Labs', 'it@juniper.test', 'pro', 'trial', '2025-09-01 10:00+00'),
  ('acme', 'Kestrel Media', 'admin@kestrel.test', 'pro', 'churned', '2025-01-20 10:00+00'),
  ('acme', 'Lantern Cafe', 'hello@lantern.test', 'free', 'active', '2025-05-05 10:00+00'),
  ('acme', 'Mosaic Tiles', 'sales@mosaic.test', 'free', 'churned', '2025-04-14 10:00+00'),
  ('globex', 'Obsidian Mining', 'cio@obsidian.test', 'enterprise', 'active', '2025-02-11 10:00+00'),
  ('globex', 'Pelican Air', 'web@pelican.test', 'enterprise', 'active', '2025-06-02 10:00+00'),
  ('globex', 'Quartz Clinic', 'front@quartz.test', 'free', 'trial', '2025-08-18 10:00+00')
) as v (org, name, email, plan, status, since);

insert into projects (id, organization_id, customer_id, slug, name, due_on)
select pg_temp.id(slug), pg_temp.id(org), pg_temp.id(customer), slug, name, due::date
from (values
  ('acme', 'ops@bluefin.test', 'fleet-portal', 'Fleet portal', '2025-12-01'),
  ('acme', 'desk@cedar.test', 'online-booking', 'Online booking', '2025-10-15'),
  ('acme', 'shop@harbor.test', 'web-shop', 'Web shop', null),
  ('globex', 'cio@obsidian.test', 'datacenter-move', 'Datacenter move', '2025-11-20'),
  ('globex', 'web@pelican.test', 'domain-change', 'Domain change', '2025-10-31')
) as v (org, customer, slug, name, due);

insert into tickets (id, organization_id, project_id, title, status, priority, assignee_id, created_at)
select pg_temp.id(title), pg_temp.id(org), pg_temp.id(project), title, status, priority, pg_temp.id(assignee), opened::timestamptz
from (values
  ('acme', 'fleet-portal', 'Route map loads slowly', 'open', 'high', 'bob@acme.test', '2025-09-08 08:15+00'),
  ('acme', 'fleet-portal', 'Driver export is missing a column', 'pending', 'normal', 'carol@acme.test', '2025-09-10 13:40+00'),
  ('acme', 'online-booking', 'Reminder emails arrive twice', 'open', 'normal', 'bob@acme.test', '2025-09-15 09:05+00'),
  ('acme', 'online-booking', 'Calendar shows the wrong week', 'closed', 'low', 'alice@acme.test', '2025-08-04 11:30+00'),
  ('acme', 'web-shop', 'Gift cards fail at checkout', 'closed', 'high', null, '2025-07-22 16:20+00'),
  ('globex', 'datacenter-move', 'Migration downtime', 'open', 'high', 'grace@globex.test', '2025-09-12 07:45+00'),
  ('globex', 'domain-change', 'DNS cutover question', 'closed', 'normal', 'hugo@globex.test', '2025-08-27 14:10+00')
) as v (org, project, title, status, priority, assignee, opened);

insert into notes (id, organization_id, ticket_id, author_id, body, is_private, created_at)
select pg_temp.id(body), pg_temp.id(org), pg_temp.id(ticket), pg_temp.id(author), body, is_private, '2025-09-16 12:00+00'
from (values
  ('acme', 'Route map loads slowly', 'bob@acme.test', 'The map tiles are not cached.', false),
  ('acme', 'Reminder emails arrive twice', 'bob@acme.test', 'My retry change may have caused this.', true),
  ('acme', 'Driver export is missing a column', 'carol@acme.test', 'They hinted at leaving if this slips again.', true),
  ('acme', null, 'alice@acme.test', 'Offer a discount before the renewal call.', true),
  ('globex', 'Migration downtime', 'grace@globex.test', 'The outage window is agreed for Saturday night.', false),
  ('globex', 'DNS cutover question', 'hugo@globex.test', 'The registrar login is with their former contractor.', true)
) as v (org, ticket, author, body, is_private);

insert into subscriptions (id, organization_id, tier, seats, monthly_usd, renews_on)
select pg_temp.id(org || ' subscription'), pg_temp.id(org), tier, seats, price, renews::date
from (values ('acme', 'business', 12, 587.40, '2027-01-06'), ('globex', 'team', 5, 146.25, '2027-03-01')) as v (org, tier, seats, price, renews);

insert into audit_logs (organization_id, actor_id, action, details, created_at)
select pg_temp.id(org), pg_temp.id(actor), action, details::jsonb, at::timestamptz
from (values
  ('acme', 'alice@acme.test', 'member.invited', '{"email": "carol@acme.test"}', '2025-03-03 09:30+00'),
  ('acme', 'alice@acme.test', 'subscription.changed', '{"from": "team", "to": "business"}', '2025-06-09 15:00+00'),
  ('acme', 'bob@acme.test', 'customers.exported', '{"rows": 7}', '2025-09-11 17:55+00'),
  ('globex', 'grace@globex.test', 'api_key.rotated', '{"key": "billing"}', '2025-07-01 08:00+00')
) as v (org, actor, action, details, at);
