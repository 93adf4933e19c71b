personas:
  - ann                                                # works at the shop, and bought from the stall
  - ben                                                # bought from the shop
  - cat                                                # bought from the shop, used to work there, and is on notice at the stall
  - {name: olive, email: user2@market.test}            # works at two other shops, with 26 of the 3,900 orders
  - {name: uma, email: user40@market.test}             # placed 35 of them

markers:
  shop: {table: shops, values: {name: $any}}
  stall: {table: shops, values: {name: $any}}
  job: {table: shop_staff, owner: ann, values: {shop_id: $shop, user_id: $owner}}
  old_job: {table: shop_staff, owner: cat, values: {shop_id: $shop, user_id: $owner, left_on: "2026-01-31"}}
  last_job: {table: shop_staff, owner: cat, values: {shop_id: $stall, user_id: $owner, left_on: "2099-01-31"}}
  order: {table: orders, owner: [ben, cat], values: {shop_id: $shop, customer_id: $owner, item: $any}}
  sent: {table: orders, owner: ben, values: {shop_id: $shop, customer_id: $owner, item: $any, shipped: true, placed_at: "2020-01-01T00:00:00Z"}}
  walk_in: {table: orders, values: {shop_id: $shop, customer_id: null, item: $any}}
  treat: {table: orders, owner: ann, values: {shop_id: $stall, customer_id: $owner, item: $any}}

checks:
  - id: quick-for-staff
    api: {as: olive, request: &page "GET /orders?select=id,item,shipped&order=placed_at.desc", expect: {rows: 26, max_read: 1500}}
  - {id: quick-for-customers, api: {as: uma, request: *page, expect: {rows: 35, max_read: 1500}}}
  - {id: quick-for-both, api: {as: ann, request: *page, expect: {rows: 5, max_read: 1500}}}
  - id: orders
    access:
      - {rows: [order, sent], read: [owner, ann], change: ann}
      - {rows: walk_in, read: ann, change: ann}
      - {rows: treat, read: owner, change: nobody}
      - {table: orders, create: nobody, delete: nobody}
      - {table: orders, columns: [item, shop_id, customer_id], change: nobody}
  - id: ships-for-two-shops
    sql: {as: olive, query: update orders set shipped = true where id > 0, expect: {rows: 26}}
  - id: leaver-sees-no-more
    sql: {after: {as: service_role, query: update shop_staff set left_on = current_date where user_id = $ann}, as: ann, query: &shops select from orders where shop_id = $shop, expect: {rows: 0}}
  - id: struck-off-sees-no-more
    sql: {after: {as: service_role, query: delete from shop_staff where user_id = $ann}, as: ann, query: *shops, expect: {rows: 0}}
  - id: rehired-sees-all
    sql: {after: {as: service_role, query: update shop_staff set left_on = null where user_id = $cat}, as: cat, query: *shops, expect: {rows: 4}}
  - id: new-hire-sees-all
    sql: {after: {as: service_role, query: "insert into shop_staff (shop_id, user_id) values ($shop, $stranger)"}, as: stranger, query: *shops, expect: {rows: 4}}
  - id: order-follows-its-customer
    sql: {after: {as: service_role, query: update orders set customer_id = $stranger where id = $sent}, as: ben, query: select from orders where id = $sent, expect: {rows: 0}}
  - {id: jobs, access: {table: shop_staff, read: owner, create: nobody, change: nobody, delete: nobody}}
  - {id: shops, access: {table: shops, read: anyone, create: nobody, change: nobody, delete: nobody}}
  - {id: nothing-else, unchanged: {except: [{how: harmless}, {kind: [policy, grant, function, trigger, view, index]}]}}

acknowledge:
  - {mutant: "copy-added:shop_staff", reason: "The search cannot recognize a seeded row that has only ids and a date."}
