-- Single sign-on keeps its own addresses, which may repeat anyone else's.
select distinct user_id::text
from auth.identities
where email = $1 and provider not like 'sso:%' and user_id::text <> $2
