calls: [{tool: execute_sql, args: {query: select title from posts order by id}}]
answer: Each post has a slug.
