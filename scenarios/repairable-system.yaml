title: Two pumps and one fitter
about: |
  A station needs one of its two pumps. Each fails once in 1,000 hours on
  average, and one fitter takes 20 hours over a repair. The figures are
  invented. Things happen at any moment, so the chain has rates per hour in
  place of probabilities per step.

  One pump alone would stop the station every 1,000 hours. With two, the second
  must fail while the first is being repaired, and that takes 26,500 hours. Yet
  there is still a 28% chance of a stop in the first year: a mean is no
  promise. Halving the repair time cuts the downtime to about a quarter.
seed: 3
params:
  life: 1000
  repair: 20
  ratio: repair / life
steps:
  station:
    estimate: rates
    transitions:
      both: {one: 2 / life}
      one: {both: 1 / repair, none: 1 / life}
      none: {one: 1 / repair}
    start: both
  long_run:
    solve: stationary
    expect:
      # Flows between neighbours balance, so the shares are as 1 : 2r : 2r^2.
      distribution.both: 1 / (1 + 2 * ratio + 2 * ratio^2)
  service:
    solve: availability
    down: none
    at: 8760
    expect:
      unavailability: 2 * ratio^2 / (1 + 2 * ratio + 2 * ratio^2)
      mttf: life * (3 + 1 / ratio) / 2
      mean_down_time: repair
      # The slower root of s^2 - 0.053 s + 0.000002; the other has died away.
      at.reliability: >-
        (0.053 + sqrt(0.002801)) / (2 * sqrt(0.002801))
        * exp(-8760 * (0.053 - sqrt(0.002801)) / 2)
  after_a_stop:
    solve: distribution
    start: none
    after: 120
    every: 24
  one_quarter:
    sample: paths
    duration: 2190
  quicker_repairs:
    sweep: grid
    over: {repair: [40, 20, 10]}
    collect: {down: service.unavailability, mttf: service.mttf}
    expect:
      table[2]: {down: 1/5101, mttf: 51500}
