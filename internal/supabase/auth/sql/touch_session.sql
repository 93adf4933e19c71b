update auth.sessions
set updated_at = $2, refreshed_at = $2::timestamptz at time zone 'utc', user_agent = $3, ip = $4
where id = $1
