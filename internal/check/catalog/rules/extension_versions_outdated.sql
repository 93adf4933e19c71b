-- Every extension is at its default version; stand-ins have none, and are not examined.
-- Examines: extensions
select name::text, null, case when installed_version <> default_version then
  format('The extension %s is at version %s, and lacks the fixes of its default version, %s.', name, installed_version, default_version)
  end, null
from pg_available_extensions
where installed_version <> 'stand-in' and name <> 'plpgsql'
