create extension hstore schema extensions;
-- breaks: citext
create extension citext schema extensions version '1.4';
