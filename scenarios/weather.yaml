title: Weather forecasts and the greedy path
about: |
  A forecast is a probability distribution, advanced by one matrix product per
  day. The greedy path, which takes the most probable transition each day, is
  different: it reaches rain and never leaves, although rain stops with
  probability 0.4.

  The last steps fit a second-order chain to 20,000 simulated days. The data is
  first-order, so the extra day of history adds nothing: rain follows rain with
  probability 0.6, whatever the previous state was.
seed: 1
steps:
  weather:
    estimate: given
    states: [cloudy, rain, sunny]
    rows:
      - [0.1, 0.5, 0.4]
      - [0.3, 0.6, 0.1]
      - [0.4, 0.1, 0.5]
  forecast:
    solve: distribution
    start: cloudy
    after: 2
    expect:
      trace[1]: {cloudy: 0.1, rain: 0.5, sunny: 0.4}
      distribution: [0.32, 0.39, 0.29]
  long_run:
    solve: stationary
    expect:
      distribution: [19/69, 29/69, 21/69]
  likeliest:
    sample: greedy
    start: cloudy
    length: 6
    expect:
      paths[0]: [cloudy, rain, rain, rain, rain, rain]
  structure:
    solve: structure
    expect: {absorbing: [], irreducible: true}
  days:
    sample: paths
    start: cloudy
    length: 20000
  two_day_memory:
    estimate: mle
    of: days
    order: 2
  after_sun_then_rain:
    solve: predict
    of: two_day_memory
    history: [sunny, rain]
    expect:
      next.rain: {value: 0.6, within: 0.06}
  after_two_days_of_rain:
    solve: predict
    of: two_day_memory
    history: [rain, rain]
    expect:
      next.rain: {value: 0.6, within: 0.02}
