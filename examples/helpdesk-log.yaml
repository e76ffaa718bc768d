title: 4,580 real helpdesk tickets
about: |
  The ticket log of a software company's help desk, by way of pm4py's test
  data. The mean case duration is 41 days, of which 30 follow the resolution:
  most of the time is spent waiting for the ticket to be closed.
steps:
  log:
    read: xes
    path:
      url: https://raw.githubusercontent.com/pm4py/pm4py-core/a8cfff15107bc17a6463d70e872d426b752f07a3/tests/input_data/helpdesk.xes.gz
      sha256: fb133a5b70711d523bdbb95279d6bd86d975661ad3d23d23129bfe5121cea453
    expect: {sequences: 4580, items: 21348, states: 14}
  map:
    solve: process_map
    top: 12
    expect: {mean_days: 40.85840765000809, median_days: 39.85921875}
  tickets:
    estimate: mle
    ends: true
  left:
    solve: remaining_time
    deadline: 45
    expect:
      days["(start)"]: 40.8584076500081
      days.Resolve ticket: 29.7755806991128
  after_a_wait:
    solve: continuations
    history: [Wait]
    top: 3
  fit:
    solve: variants
    top: 4
    expect:
      distinct: 226
      table[0]: {cases: 2366, modelled: 0.5174625448308134}
  oddest:
    solve: rare_cases
    top: 3
    golden: false
