title: Rain at Alofi, with interval estimates
about: |
  Daily rainfall in millimeters on the Pacific island of Niue, over 1,096 days
  (Avery and Henderson, 1999, as counted in R's markovchain package).

  A G-test strongly rejects the independence of consecutive days. Each fitted
  transition probability is an estimate: 362 of 548 dry days were followed by
  another, which gives an interval of 62% to 70%. That uncertainty propagates to
  every result of the chain, such as the stationary probability of a dry day.
steps:
  rain:
    estimate: mle
    states: ["0", 1-5, 6+]
    counts:
      - [362, 126, 60]
      - [136, 90, 68]
      - [50, 79, 124]
    expect:
      transitions:
        value:
          - [0.6605839, 0.2299270, 0.1094891]
          - [0.4625850, 0.3061224, 0.2312925]
          - [0.1976285, 0.3122530, 0.4901186]
        within: 1e-7
  checks:
    solve: diagnose
    expect:
      tests.independent: {df: 4, holds: false}
  chances:
    solve: intervals
    expect:
      # The large-sample approximation: the estimate +/- 1.96 standard errors.
      transitions.0.0.low: {value: 362/548 - 1.96 * 0.02022739, within: 0.001}
      transitions.0.0.high: {value: 362/548 + 1.96 * 0.02022739, within: 0.001}
  long_run:
    solve: intervals
    result: {solve: stationary}
    expect:
      result.distribution.0.estimate: 0.500887057032
