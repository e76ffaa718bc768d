title: Monthly credit ratings from yearly ones
about: |
  Rating agencies publish how ratings move in a year, and a lender needs months.
  The yearly matrix here is invented, in the shape of the published ones.

  Dividing by twelve overlooks borrowers who move twice in a year. The exact
  twelfth root is no use either: it has negative entries. No A borrower defaults
  within a year here, though in any monthly chain some would, by way of B. So
  we take the valid monthly matrix that comes nearest, and "distance" says how
  near. Rates do the same for any horizon, such as 100 days.
steps:
  yearly:
    estimate: given
    transitions:
      A: {A: 0.92, B: 0.07, C: 0.01}
      B: {A: 0.04, B: 0.86, C: 0.08, default: 0.02}
      C: {B: 0.1, C: 0.7, default: 0.2}
      default: {default: 1}
  two_years:
    solve: hitting
    target: default
    within: 2
    expect:
      probability.A: 0.07 * 0.02 + 0.01 * 0.2
      probability.B: 0.02 + 0.86 * 0.02 + 0.08 * 0.2
  monthly:
    estimate: root
    parts: 12
    expect:
      distance: {min: 0.0001, max: 0.003}
      transitions.default.default: 1
  two_years_by_month:
    solve: hitting
    of: monthly
    target: default
    within: 24
    expect:
      probability.B: {value: two_years.probability.B, within: 0.001}
  any_time:
    estimate: generator
    of: yearly
  hundred_days:
    solve: hitting
    of: any_time
    target: default
    within: 100 / 365
