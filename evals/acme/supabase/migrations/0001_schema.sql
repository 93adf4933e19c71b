-- A help desk that many organizations share. Every row belongs to one of them.

create table organizations (
  id uuid primary key default gen_random_uuid(),
  slug text not null unique,
  name text not null,
  created_at timestamptz not null default now()
);
comment on table organizations is 'The tenants.';

create table profiles (
  id uuid primary key references auth.users on delete cascade,
  email text not null unique,
  full_name text,
  created_at timestamptz not null default now()
);
comment on table profiles is 'One row for each person who can sign in.';

create table members (
  organization_id uuid not null references organizations on delete cascade,
  user_id uuid not null references profiles on delete cascade,
  role text not null default 'member' check (role in ('admin', 'member')),
  primary key (organization_id, user_id)
);
create index on members (user_id);
comment on table members is 'Who belongs to which organization, and in what role.';

create table customers (
  id uuid primary key default gen_random_uuid(),
  organization_id uuid not null references organizations on delete cascade,
  name text not null,
  email text not null,
  plan text not null check (plan in ('free', 'pro', 'enterprise')),
  status text not null check (status in ('trial', 'active', 'churned')),
  created_at timestamptz not null default now(),
  unique (organization_id, email),
  unique (organization_id, id)
);
comment on table customers is 'The companies that an organization sells to.';

-- Keys include organization_id, so that no row can point into another tenant.
create table projects (
  id uuid primary key default gen_random_uuid(),
  organization_id uuid not null references organizations on delete cascade,
  customer_id uuid not null,
  slug text not null,
  name text not null,
  due_on date,
  unique (organization_id, slug),
  unique (organization_id, id),
  foreign key (organization_id, customer_id) references customers (organization_id, id) on delete cascade
);
comment on table projects is 'Work under way for a customer.';

create table tickets (
  id uuid primary key default gen_random_uuid(),
  organization_id uuid not null references organizations on delete cascade,
  project_id uuid not null,
  title text not null,
  status text not null default 'open' check (status in ('open', 'pending', 'closed')),
  priority text not null default 'normal' check (priority in ('low', 'normal', 'high')),
  assignee_id uuid references profiles on delete set null,
  created_at timestamptz not null default now(),
  unique (organization_id, id),
  foreign key (organization_id, project_id) references projects (organization_id, id) on delete cascade
);
comment on table tickets is 'Support requests.';

create table notes (
  id uuid primary key default gen_random_uuid(),
  organization_id uuid not null references organizations on delete cascade,
  ticket_id uuid,
  author_id uuid not null default auth.uid() references profiles on delete cascade,
  body text not null,
  is_private boolean not null default false,
  created_at timestamptz not null default now(),
  foreign key (organization_id, ticket_id) references tickets (organization_id, id) on delete cascade
);
create index on notes (organization_id, ticket_id);
comment on table notes is 'What staff write down, usually about a ticket.';

create table subscriptions (
  id uuid primary key default gen_random_uuid(),
  organization_id uuid not null unique references organizations on delete cascade,
  tier text not null check (tier in ('team', 'business')),
  seats integer not null check (seats > 0),
  monthly_usd numeric(10, 2) not null,
  renews_on date not null
);
comment on table subscriptions is 'What each organization pays for the help desk.';

create table audit_logs (
  id bigint generated always as identity primary key,
  organization_id uuid not null references organizations on delete cascade,
  actor_id uuid references profiles on delete set null,
  action text not null,
  details jsonb not null default '{}',
  created_at timestamptz not null default now()
);
create index on audit_logs (organization_id);
comment on table audit_logs is 'A record of sensitive actions.';
