alter table posts add column slug text;
update posts set slug = lower(title);
