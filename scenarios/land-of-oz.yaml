title: The weather in the Land of Oz
about: |
  Kemeny and Snell's Oz never has two consecutive nice days. The mean first
  passage time to a nice day is 4 days, from rain or from snow. Its mean
  recurrence time is 5 days: always the reciprocal of the stationary
  probability, here 1/5.

  The Kemeny constant is the mean first passage time to a state drawn from the
  stationary distribution. It is the same from every initial state.
exact: true
steps:
  oz:
    estimate: given
    transitions:
      rain: {rain: 1/2, nice: 1/4, snow: 1/4}
      nice: {rain: 1/2, snow: 1/2}
      snow: {rain: 1/4, nice: 1/4, snow: 1/2}
  long_run:
    solve: stationary
    expect:
      distribution: {rain: 0.4, nice: 0.2, snow: 0.4}
  waits:
    solve: passage
    expect:
      steps.rain: {rain: 0, nice: 4, snow: 10/3}
      steps.nice: {rain: 8/3, nice: 0, snow: 8/3}
      steps.snow: {rain: 10/3, nice: 4, snow: 0}
      return_steps: {rain: 2.5, nice: 5, snow: 2.5}
      kemeny: 32/15
  memory:
    solve: mixing
    distance: 1%
    expect:
      spectral_gap: 3/4
      entropy_rate: 0.8 * 1.5 + 0.2 * 1
  # A week that begins with rain, conditioned on a nice last day.
  week:
    sample: bridge
    start: rain
    end: nice
    length: 7
    count: 3
