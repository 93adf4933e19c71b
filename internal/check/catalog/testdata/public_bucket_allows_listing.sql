insert into storage.buckets (id, name, public)
select id, id, id <> 'private' from unnest('{private, avatars, logos, photos, icons, a.b}'::text[]) as id;
create policy not_public on storage.objects for select using (bucket_id = 'private');
create policy own_folder on storage.objects for select using (bucket_id = 'avatars' and owner = auth.uid());
create policy uploads on storage.objects for insert with check (bucket_id = 'avatars');
create policy staff on storage.objects for select to service_role using (true);
create policy another on storage.objects for select using (bucket_id = 'axb');
-- breaks: logos; photos; icons
create policy whole on storage.objects for select using (bucket_id = 'logos');
create policy listed on storage.objects using (bucket_id in ('photos', 'icons') and auth.role() = 'authenticated');
