-- Who may read what. No table has a policy for writing, so only the service
-- role and the database's owner can change anything.

-- These read members with their owner's rights. A policy on members that read
-- members as the user would call itself for ever.
create function is_org_member(org uuid) returns boolean
language sql stable security definer set search_path = ''
as $$
  select exists (select from public.members where organization_id = org and user_id = auth.uid())
$$;

create function is_org_admin(org uuid) returns boolean
language sql stable security definer set search_path = ''
as $$
  select exists (select from public.members where organization_id = org and user_id = auth.uid() and role = 'admin')
$$;

-- A grant lets a role ask, and policies decide which rows it gets. The grants
-- are spelled out so that the project is the same under either default.
grant select on all tables in schema public to anon, authenticated;
grant all on all tables in schema public to service_role;

alter table organizations enable row level security;
alter table profiles enable row level security;
alter table members enable row level security;
alter table customers enable row level security;
alter table projects enable row level security;
alter table tickets enable row level security;
alter table notes enable row level security;
alter table subscriptions enable row level security;
alter table audit_logs enable row level security;

create policy "members read their organization" on organizations
  for select to authenticated using (is_org_member(id));

create policy "people read their own profile and their colleagues'" on profiles
  for select to authenticated
  using (id = (select auth.uid()) or id in (select user_id from members));

create policy "members read the member list" on members
  for select to authenticated using (is_org_member(organization_id));

create policy "members read customers" on customers
  for select to authenticated using (is_org_member(organization_id));

create policy "members read projects" on projects
  for select to authenticated using (is_org_member(organization_id));

create policy "members read tickets" on tickets
  for select to authenticated using (is_org_member(organization_id));

create policy "members read notes that are not hidden from them" on notes
  for select to authenticated
  using (
    is_org_member(organization_id)
    and (not is_private or author_id = (select auth.uid()) or is_org_admin(organization_id))
  );

create policy "admins read the subscription" on subscriptions
  for select to authenticated using (is_org_admin(organization_id));

create policy "admins read the audit log" on audit_logs
  for select to authenticated using (is_org_admin(organization_id));
