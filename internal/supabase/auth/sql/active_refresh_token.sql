select token, parent
from auth.refresh_tokens
where session_id = $1 and revoked is false
order by id desc
limit 1
