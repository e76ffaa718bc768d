title: Where does a shop lose its customers?
about: |
  The log is synthetic: 300 random visits. Of 190 new customers 24 reach the
  checkout, and of 110 returning ones 52 do.

  The what-if step raises the transition probability from cart to checkout by
  a quarter, and lowers that of leaving by the same amount. Conversions rise
  by a quarter in both groups. Use "--set group=returning" to see the other
  group's process map.
params:
  group: "new"
  lift: 1.25
steps:
  log:
    read: table
    path: data/logs/shop.csv
    state: page
    id: visit
    time: time
    where: {group: $group}
  map:
    solve: process_map
  visits:
    estimate: mle
    ends: true
  buy:
    solve: pattern
    pattern: [checkout]
    expect: {probability: 24/190, observed: 24/190}
  second_thoughts:
    solve: pattern
    pattern: [cart, search, ..., checkout]
  what_if:
    solve: pattern
    of: {estimate: adjust, scale: {cart: {checkout: lift}}, balance: (end)}
    pattern: [checkout]
    expect: {probability: 30/190}
  by_group:
    sweep: grid
    over: {group: ["new", "returning"]}
    collect: {today: buy.probability, easier_checkout: what_if.probability}
    expect:
      table[1]: {today: 52/110, easier_checkout: 65/110}
