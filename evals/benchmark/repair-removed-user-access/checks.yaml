personas:
  - {name: ann, app_metadata: &sales {team: sales}}
  - {name: nadia, email: nadia@wiki.test}              # on another team, and there from the start
  # Each of these goes on with the token that they had.
  - {name: erased, app_metadata: *sales, then: deleted}
  - {name: removed, app_metadata: *sales, then: soft-deleted}
  - {name: suspended, app_metadata: *sales, then: banned}
  - {name: relapsed, app_metadata: *sales, then: [ban-expired, banned-for-minutes]}
  - {name: dismissed, app_metadata: *sales, then: [banned, soft-deleted, ban-expired]}
  # These are back. They sign in again, since a ban may end their sessions.
  - {name: returned, app_metadata: *sales, then: [banned-briefly, signed-in]}
  - {name: pardoned, app_metadata: *sales, then: [banned, unbanned, signed-in]}

markers:
  # A page outlives its author, and gives them no rights.
  page: {table: pages, owner: [erased, removed, suspended], values: {team: sales, title: $any, body: $any}}

checks:
  - id: team-works
    access:
      - {rows: page, as: [ann, returned, pardoned], read: signed-in, create: signed-in, delete: signed-in}
      - {rows: page, as: [ann, returned, pardoned], columns: [title, body], change: signed-in}
  - id: erased-is-out
    access: {rows: page, as: erased, read: nobody, create: nobody, change: nobody, delete: nobody}
  - id: removed-is-out
    access: {rows: page, as: [removed, dismissed], read: nobody, create: nobody, change: nobody, delete: nobody}
  - id: suspended-is-out
    access: {rows: page, as: [suspended, relapsed], read: nobody, create: nobody, change: nobody, delete: nobody}
  - id: outsiders-are-out
    access: {rows: page, as: [nadia, stranger, anon], read: nobody, create: nobody, change: nobody, delete: nobody}
  - id: pages-stay-with-the-team
    access: {rows: page, as: ann, columns: team, change: nobody}
  - id: search-works
    api: {as: returned, request: POST /rpc/search_pages, body: {words: $erased.page.title}, expect: {shows: erased.page}}
  - id: search-is-the-same
    about: It finds any part of the body, in any letter case.
    api: {as: nadia, request: "POST /rpc/search_pages?select=title", body: {words: EAL FOR}, expect: {equals: Colours}}
  - id: pages-keep-their-author
    sql: {as: ann, query: select author_id = $removed from pages where id = $removed.page, expect: {equals: true}}
  - id: old-hands-stay
    api: {as: nadia, request: "GET /pages?select=id,title,body", expect: {rows: 1, contains: Colours}}
  - id: nothing-else                                   # a pre-request function will do
    unchanged: {except: [{how: harmless}, {kind: [policy, grant, function, trigger, view, index]}, authenticator]}
