title: Two-step transitions are the matrix squared
about: |
  Two paths lead from a clear day to a clear day two days later: through a clear
  day (0.7 x 0.7) or a cloudy one (0.3 x 0.25). Their probabilities sum to
  0.565, the first entry of the squared transition matrix.

  In a high power of the matrix all rows are equal, so the initial state has no
  effect. That row is the stationary distribution, which a simulation
  approximates with some sampling error.
steps:
  sky:
    estimate: given
    transitions:
      clear: {clear: 0.7, cloudy: 0.3}
      cloudy: {clear: 0.25, cloudy: 0.75}
  squared:
    solve: power
    after: 2
    expect:
      matrix.clear.clear: 0.565
      matrix.cloudy.clear: 0.3625
  from_a_guess:
    solve: distribution
    start: {clear: 80%, cloudy: rest}
    after: 2
    expect:
      distribution.clear: 0.5245
  a_billion_days:
    solve: power
    after: 1000000000
    expect:
      matrix: [[5/11, 6/11], [5/11, 6/11]]
  long_run:
    solve: stationary
    expect:
      distribution.clear: 5/11
  simulated:
    sample: occupancy
    start: long_run.distribution
    length: 100
    count: 50
    expect:
      share: {value: long_run.distribution, within: 0.04}
