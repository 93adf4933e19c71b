-- The part of Supabase Storage's schema that projects refer to.

set role supabase_storage_admin;

create type storage.buckettype as enum ('STANDARD', 'ANALYTICS', 'VECTOR');

create table storage.buckets (
  id text primary key,
  name text not null unique check (length(name) <= 100),
  owner uuid,
  created_at timestamptz default now(),
  updated_at timestamptz default now(),
  public boolean default false,
  avif_autodetection boolean default false,
  file_size_limit bigint,
  allowed_mime_types text[],
  owner_id text,
  type storage.buckettype not null default 'STANDARD',
  versioning_status text default 'DISABLED'
);

create table storage.objects (
  id uuid primary key default gen_random_uuid(),
  bucket_id text constraint "objects_bucketId_fkey" references storage.buckets,
  name text,
  owner uuid,
  created_at timestamptz default now(),
  updated_at timestamptz default now(),
  last_accessed_at timestamptz default now(),
  metadata jsonb,
  path_tokens text[] generated always as (string_to_array(name, '/')) stored,
  version text,
  owner_id text,
  user_metadata jsonb,
  archived_at timestamptz,
  is_delete_marker boolean default false,
  is_versioned boolean default false
);
create unique index bucketid_objname on storage.objects (bucket_id, name);

alter table storage.buckets enable row level security;
alter table storage.objects enable row level security;
grant all on storage.buckets, storage.objects to anon, authenticated, service_role;
grant all on storage.buckets, storage.objects to postgres with grant option;

create function storage.foldername(name text) returns text[] language sql immutable
return (string_to_array(name, '/'))[1:cardinality(string_to_array(name, '/')) - 1];

create function storage.filename(name text) returns text language sql immutable
return split_part(name, '/', -1);

create function storage.extension(name text) returns text language sql immutable
return split_part(split_part(name, '/', -1), '.', -1);

create function storage.operation() returns text language sql stable
return current_setting('storage.operation', true);

create function storage.allow_only_operation(expected_operation text) returns boolean language sql stable
return coalesce(
  regexp_replace(nullif(storage.operation(), ''), '^storage\.', '') = regexp_replace(expected_operation, '^storage\.', ''),
  false);

create function storage.allow_any_operation(expected_operations text[]) returns boolean language sql stable
return exists (select from unnest(expected_operations) as o where storage.allow_only_operation(o));

create function storage.protect_delete() returns trigger language plpgsql as $$
begin
  if current_setting('storage.allow_delete_query', true) is distinct from 'true' then
    raise insufficient_privilege using
      message = 'storage rows cannot be deleted with SQL',
      hint = 'Delete through the Storage API, or set storage.allow_delete_query to true.';
  end if;
  return null;
end
$$;

create trigger protect_buckets_delete before delete on storage.buckets execute function storage.protect_delete();
create trigger protect_objects_delete before delete on storage.objects execute function storage.protect_delete();

reset role;
