title: When will this ticket be closed?
about: |
  The log is synthetic: 600 random tickets with a mean duration of 3.18 days.
  A fitted chain always reproduces the log's mean, so that does not validate
  it. The trace variants do: here, answers that follow a question to the
  customer are often reopened, which a chain of order 1 cannot represent.
  Order 2 can, and predicts 3.7 more days for such a ticket, not 2.2.
params:
  order: 1
steps:
  log:
    read: xes
    path: data/logs/helpdesk.xes.gz
  map:
    solve: process_map
    expect: {mean_days: 3.176039351851852, median_days: 1.8875}
  tickets:
    estimate: mle
    order: order
    ends: true
  left:
    solve: remaining_time
    expect:
      days.Open: 3.176039351851852
  this_ticket:
    solve: remaining_time
    history: [Open, Ask customer, Answer]
    deadline: 3
  what_next:
    solve: continuations
    history: [Open, Ask customer, Answer]
    top: 3
  oddest:
    solve: rare_cases
    top: 3
  fit:
    solve: variants
    top: 4
    expect:
      table[0]: {cases: 389}
  by_order:
    sweep: grid
    over: {order: [1, 2, 3]}
    collect:
      distance: fit.distance
      days: this_ticket.days
      within_3_days: this_ticket.on_time
