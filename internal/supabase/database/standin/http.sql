-- Every request is answered at once with status 503, and none is sent.

create domain @schema@.http_method as text;
create type @schema@.http_header as (field varchar, value varchar);
create type @schema@.http_request as (method @schema@.http_method, uri varchar, headers @schema@.http_header[], content_type varchar, content varchar);
create type @schema@.http_response as (status integer, content_type varchar, headers @schema@.http_header[], content varchar);

create function @schema@.http_header(field varchar, value varchar) returns @schema@.http_header
language sql immutable as 'select $1, $2';

do $$
declare
  signature text;
begin
  foreach signature in array array[
    'http(request @schema@.http_request)',
    'http_get(uri varchar)',
    'http_get(uri varchar, data jsonb)',
    'http_head(uri varchar)',
    'http_delete(uri varchar)',
    'http_delete(uri varchar, content varchar, content_type varchar)',
    'http_post(uri varchar, data jsonb)',
    'http_post(uri varchar, content varchar, content_type varchar)',
    'http_put(uri varchar, content varchar, content_type varchar)',
    'http_patch(uri varchar, content varchar, content_type varchar)'
  ] loop
    execute 'create function @schema@.' || signature || ' returns @schema@.http_response language plpgsql as '
      || quote_literal($body$ begin return (503, 'application/json'::varchar, null::@schema@.http_header[], '{"error": "there is no network here"}'::varchar); end $body$);
  end loop;
end
$$;

create function @schema@.http_set_curlopt(curlopt varchar, value varchar) returns boolean language sql as 'select true';
create function @schema@.http_reset_curlopt() returns boolean language sql as 'select true';

create function @schema@.urlencode(string varchar) returns text language sql immutable strict as $$
  select coalesce(string_agg(
    case when c ~ '^[A-Za-z0-9_.~-]$' then c when c = ' ' then '+'
    else regexp_replace(upper(encode(convert_to(c, 'UTF8'), 'hex')), '..', '%\&', 'g') end, '' order by n), '')
  from regexp_split_to_table($1, '') with ordinality as chars (c, n)
$$;
