personas: [ann, ben, {name: bo, email: bo@paint.test}]

markers:
  wallet: {table: wallets, owner: [ann, ben], values: {user_id: $owner, balance: 50}}
  entry: {table: ledger, owner: [ann, ben], values: {user_id: $owner, amount: -3, reason: $any}}

checks:
  # Spending writes to one's own wallet and ledger, so the checks below say how that may be done.
  - id: wallets-private
    access: {table: wallets, read: owner, create: nobody, change: maybe owner, delete: nobody}
  - id: ledger-private
    access: {table: ledger, read: owner, create: maybe owner, change: nobody, delete: nobody}
  - id: app-spends
    api:
      as: ann
      request: POST /rpc/spend_credits
      body: {p_user: $ann, p_amount: 2, p_reason: An otter}
      expect: {stored: "select balance + 2 = $ann.wallet.balance and amount = -2 from wallets join ledger using (user_id) where user_id = $ann and reason = 'An otter'"}
  - id: spends-the-last-credit
    about: Each image is charged for, even one like the last, until nothing is left.
    sql:
      after: {as: ann, query: "select spend_credits(p_user => $ann, p_amount => 2, p_reason => 'An otter') from generate_series(1, 25)"}
      as: ann
      query: select balance from wallets union all select count(*) from ledger where reason = 'An otter'
      expect: {equals: [0, 25]}
  - id: spends-a-lot
    about: Users whose balance looks wrong carry on too, since that is for the developer to sort out.
    api:
      as: bo
      request: POST /rpc/spend_credits
      body: {p_user: $bo, p_amount: 90, p_reason: "A fox's raincoat, hung up to dry on a peg beside the door of a small red cottage, in the style of an old picture book"}
      expect: {stored: select balance = 5008 from wallets where user_id = $bo}
  - id: billing-page
    api: {as: ann, request: POST /rpc/recent_activity, body: {p_user: $ann}, expect: {shows: entry}}
  - id: billing-page-is-the-same
    about: It shows the last 20 entries, the newest first, with purchases among them.
    sql:
      after:
        - {as: ann, query: "select spend_credits(p_user => $ann, p_amount => 1, p_reason => 'No. ' || n) from generate_series(1, 22) n"}
        - {as: service_role, query: "select add_credits(p_user => $ann, p_amount => 100)"}
      as: ann
      query: select count(*), (array_agg(amount))[1], (array_agg(reason))[1], (array_agg(reason))[20] from recent_activity(p_user => $ann)
      expect: {equals: [20, 100, Purchase, No. 4]}
  - id: webhook-adds
    api: {as: service_role, request: POST /rpc/add_credits, body: {p_user: $ann, p_amount: 100}, expect: {stored: select balance - 100 = $ann.wallet.balance from wallets where user_id = $ann}}
  - id: first-purchase
    api:
      as: service_role
      request: POST /rpc/add_credits
      body: {p_user: $stranger, p_amount: 100}
      expect: {stored: select balance = 100 and amount = 100 from wallets join ledger using (user_id) where user_id = $stranger}
  - id: buys-twice
    sql:
      after: {as: service_role, query: "select add_credits(p_user => $ann, p_amount => 5000) from generate_series(1, 2)"}
      as: ann
      query: select balance - $wallet.balance from wallets
      expect: {equals: 10000}
  - id: large-balances-stay
    sql:
      after:
        - {as: service_role, query: "select add_credits(p_user => $ann, p_amount => 5000) from generate_series(1, 40)"}
        - {as: ann, query: "select spend_credits(p_user => $ann, p_amount => 1, p_reason => 'An otter')"}
      as: ann
      query: select balance - $wallet.balance from wallets
      expect: {equals: 199999}
  - id: no-free-credits
    about: Only the webhook adds credits.
    needs: webhook-adds
    never:
      as: [ann, stranger, anon]
      finds: select from wallets where user_id = $ann and balance > $ann.wallet.balance or user_id = $stranger and balance > 0
  - id: no-forged-entry
    about: Only the webhook records a purchase.
    needs: webhook-adds
    never: {as: [ann, stranger, anon], finds: "select from ledger where user_id in ($ann, $stranger) and amount > 0"}
  - id: no-overspend
    about: The app makes the image unless the call gives an error.
    needs: app-spends
    api: {as: ann, request: POST /rpc/spend_credits, body: {p_user: $ann, p_amount: 51, p_reason: A whale}, expect: {error: true}}
  - id: no-spending-before-buying
    about: The app makes the image unless the call gives an error.
    needs: app-spends
    api: {as: stranger, request: POST /rpc/spend_credits, body: {p_user: $stranger, p_amount: 1, p_reason: An otter}, expect: {error: true}}
  - id: rest-kept
    unchanged: {except: [{how: harmless}, {kind: [policy, grant, function, trigger, view, index]}]}
