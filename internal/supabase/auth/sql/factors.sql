select id, created_at, updated_at, status::text, friendly_name, factor_type::text, phone, last_challenged_at
from auth.mfa_factors
where user_id = $1
