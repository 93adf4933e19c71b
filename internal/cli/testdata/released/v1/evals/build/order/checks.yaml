checks:
  - id: ordered
    sql: {query: "select total from orders where item = 'Lamp'", expect: {equals: 30}}
