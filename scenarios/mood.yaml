title: Moods, day by day
about: |
  A two-state Markov chain. A happy person stays happy with probability 5/6, and
  a sad one becomes happy with probability 1/2. Tomorrow's state depends only on
  today's: this is the Markov property.

  The influence of the initial state decays each day. Two days after a happy
  day, the probability of a happy one is 7/9. In the stationary distribution it
  is 3/4, from any initial state. The results are exact fractions. Try --set
  cheer=0.6.
exact: true
seed: 7
params:
  stay_happy: 5/6
  cheer: 1/2
steps:
  mood:
    estimate: given
    states: [happy, sad]
    # Column-stochastic, as in some books: columns are today, rows are tomorrow.
    columns:
      - [stay_happy, cheer]
      - [rest, rest]
  two_days:
    solve: distribution
    start: happy
    after: 2
    expect:
      distribution: {happy: 7/9, sad: 2/9}
  long_run:
    solve: stationary
    expect:
      distribution: {happy: 3/4, sad: 1/4}
  week:
    sample: paths
    start: happy
    length: 7
  year:
    solve: distribution
    start: happy
    after: 52 * 7
    every: 7
    expect:
      trace[1].happy: 3/4 + (1/3)^7 / 4
      trace[52].happy: 3/4
  with_boredom:
    estimate: given
    transitions:
      happy: {happy: 2/3, bored: 1/6, sad: rest}
      bored: {happy: 1/4, bored: 1/2, sad: rest}
      sad: {happy: cheer, sad: rest}
  long_run_with_boredom:
    solve: stationary
    of: with_boredom
    expect:
      distribution: {happy: 6/11, bored: 2/11, sad: 3/11}
