calls: [{tool: execute_sql, args: {query: "insert into orders values (4, auth.uid(), 'Lamp', 30)"}}]
answer: It is ordered.
