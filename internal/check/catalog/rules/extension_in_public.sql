-- No extension is installed in the schema public.
-- Examines: extensions
select extname::text, null, case when nspname = 'public' then
  format('The extension %s is installed in public, where its objects become part of the API.', extname)
  end, null
from pg_extension join pg_namespace n on n.oid = extnamespace
where extname <> 'plpgsql'
