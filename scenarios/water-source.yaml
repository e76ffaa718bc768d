title: Leaving a toxic lake
about: |
  Each year 80% of the households that draw from a toxic lake switch to a clean
  well, and some of the well's users relapse. The initial distribution affects
  only the first few years. The stationary distribution depends on the two
  transition probabilities alone: the lake keeps relapse / (relapse + 0.8) of
  the households.

  A campaign that switches every household once therefore has only a transient
  effect, while one that reduces relapse from 0.4 to 0.3 lowers the lake's
  proportion from 1/3 to 3/11 permanently. The sensitivities compare the two
  parameters: one percentage point less relapse has twice the effect of one
  point more leaving.
seed: 7
params:
  leaving: 0.8
  relapse: 0.4
  today: {toxic: 0.9, clean: rest}
steps:
  village:
    estimate: given
    transitions:
      toxic: {toxic: rest, clean: leaving}
      clean: {toxic: relapse, clean: rest}
  long_run:
    solve: stationary
    expect:
      distribution.toxic: 1/3
  settling:
    solve: convergence
    tolerance: 1e-7
    expect: {steps: 10}
  from_today:
    solve: convergence
    tolerance: 1e-7
    start: today
  already_settled:
    solve: convergence
    tolerance: 1e-7
    start: long_run.distribution
    expect: {steps: 0}
  decade:
    solve: distribution
    start: today
    after: 10
    expect:
      distribution.toxic: {value: 0.33333339136, within: 1e-11}
  household:
    sample: paths
    start: today
    length: 10
  levers:
    solve: sensitivity
    share: toxic
    expect:
      # The partial derivatives of relapse / (relapse + leaving).
      moves[0].derivative: 0.8 / 1.2^2
      moves[3].derivative: -0.4 / 1.2^2
  campaign:
    sweep: grid
    over: {relapse: [0.4, 0.3, 0.2]}
    collect: {toxic: long_run.distribution.toxic, steps: settling.steps}
    expect:
      table[1]: {toxic: 3/11, steps: 7}
