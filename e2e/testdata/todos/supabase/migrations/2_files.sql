insert into storage.buckets (id, name) values ('attachments', 'attachments');
create policy "own folder" on storage.objects to authenticated
  using (bucket_id = 'attachments' and (storage.foldername(name))[1] = auth.uid()::text);
