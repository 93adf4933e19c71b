-- Tokens are signed and verified for real, with pgcrypto.

create function @schema@.url_encode(data bytea) returns text language sql immutable as $$
  select translate(encode($1, 'base64'), E'+/=\n', '-_')
$$;

create function @schema@.url_decode(data text) returns bytea language sql immutable as $$
  select decode(translate($1, '-_', '+/') || repeat('=', (4 - length($1) % 4) % 4), 'base64')
$$;

create function @schema@.algorithm_sign(signables text, secret text, algorithm text) returns text language plpgsql immutable as $$
begin
  return @schema@.url_encode(extensions.hmac(signables, secret, replace(algorithm, 'HS', 'sha')));
end
$$;

create function @schema@.sign(payload json, secret text, algorithm text default 'HS256') returns text language plpgsql immutable as $$
declare
  signed text := @schema@.url_encode(convert_to(format('{"alg":"%s","typ":"JWT"}', algorithm), 'UTF8'))
    || '.' || @schema@.url_encode(convert_to(payload::text, 'UTF8'));
begin
  return signed || '.' || @schema@.algorithm_sign(signed, secret, algorithm);
end
$$;

create function @schema@.verify(token text, secret text, algorithm text default 'HS256')
returns table (header json, payload json, valid boolean) language plpgsql immutable as $$
declare
  parts text[] := string_to_array(token, '.');
begin
  header := convert_from(@schema@.url_decode(parts[1]), 'UTF8');
  payload := convert_from(@schema@.url_decode(parts[2]), 'UTF8');
  valid := parts[3] = @schema@.algorithm_sign(parts[1] || '.' || parts[2], secret, algorithm);
  return next;
end
$$;
