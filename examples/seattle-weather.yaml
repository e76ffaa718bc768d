title: Four years of Seattle weather
about: |
  A chain fitted to 1,461 days (NOAA, by way of vega-datasets; public domain).
  Rain and sun each have a stationary probability of 44%, and a mean sojourn
  time of about three days. To use your own file, change "path" and the two
  column names.

  The hypothesis tests reject time homogeneity: 2012 had 21 days of snow and 5
  of fog, and 2015 had 0 and 52. The chain is therefore an average of four
  different years, and the intervals, which assume homogeneity, understate the
  uncertainty.
steps:
  days:
    read: table
    path:
      url: https://raw.githubusercontent.com/vega/vega-datasets/cad85578e232704bb0453544742440038038c6a2/data/seattle-weather.csv
      sha256: 0845078a290b48e3149ab8639966824110a251db4e06fc144c06ebb534af23be
    state: weather
    time: date
    expect: {items: 1461}
  weather:
    estimate: mle
    expect:
      counts.rain: {rain: 432, sun: 144}
  long_run:
    solve: stationary
    expect:
      distribution: {rain: 0.4388270157573367, sun: 0.43882988200978346}
  after_snow:
    solve: distribution
    start: snow
    after: 3
  checks:
    solve: diagnose
    periods: 4 # one for each year
    expect:
      tests.same_over_time.holds: false
  long_run_range:
    solve: intervals
    result: {solve: stationary}
    expect:
      result.distribution.rain.estimate: long_run.distribution.rain
