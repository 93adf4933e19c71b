-- While pg_graphql is installed, signed-in callers can select from no table or view in an exposed schema.
-- Examines: tables and views
select object, names, case when 'authenticated' = any (clients) then
  format('GraphQL shows %s and its columns to signed-in callers, since authenticated may select from it.', object)
  end, null
from in_graphql
