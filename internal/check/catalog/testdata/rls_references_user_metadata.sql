create table notes (id int);
create function is_staff() returns boolean language sql as $$
  -- Not 'user_metadata', /* nor */ role_claim().
  select auth.jwt() -> 'app_metadata' ->> 'role' = 'staff' $$;
create function role_claim() returns text language sql as $$ select auth.jwt() -> 'user_metadata' ->> 'role' $$;
create policy trusted on notes using (is_staff());
create policy a_column on storage.objects using (user_metadata ->> 'shared' = 'yes');
-- breaks: public.notes.direct; public.notes.by_path; public.notes.nested; public.notes.by_view; storage.objects.files
create policy direct on notes using (auth.jwt() -> 'user_metadata' ->> 'role' = 'admin');
create policy by_path on notes for insert with check (current_setting('request.jwt.claims')::jsonb #>> '{user_metadata,role}' = 'admin');
create function private.is_admin() returns boolean language plpgsql as $$ begin return public."role_claim"() = 'admin' or private.is_admin(); end $$;
create policy nested on notes using (private.is_admin());
create view private.admins as select id from auth.users where raw_user_meta_data ->> 'role' = 'admin';
create policy by_view on notes using (auth.uid() in (select id from private.admins));
create policy files on storage.objects using (role_claim() = 'admin');
