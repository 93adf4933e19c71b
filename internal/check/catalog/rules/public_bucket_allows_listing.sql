-- No policy lets clients list everything in a public bucket, whose files are served by URL without one.
-- Examines: buckets
select b.id, array[b.name], case when p.name is not null then
    format('The policy "%s" on storage.objects lets %s list every file in the public bucket %s.', p.name, p.clients, b.id)
  end,
  -- The policy's condition, for a file that is in this bucket.
  array[coalesce(regexp_replace(p.qual, format('\(bucket_id = (%1$s|ANY \(ARRAY\[([^]]*, )?%1$s(, [^]]*)?\]\))\)|\(%1$s = bucket_id\)', id.pattern), 'true', 'g'), '')]
from storage.buckets b
cross join lateral (select regexp_replace('''' || replace(b.id, '''', '''''') || '''::text', '\W', '\\\&', 'g') as pattern) as id
left join policy p on b.public and p.relation = 'storage.objects' and p.command in ('r', '*') and p.permissive and p.clients is not null
