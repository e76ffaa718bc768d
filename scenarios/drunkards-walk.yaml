title: The drunkard's walk
about: |
  A random walk with absorbing boundaries, from Grinstead and Snell's
  Introduction to Probability. A man steps left or right between corners 1, 2
  and 3 until he reaches home, at 0, or the bar, at 4. Both are absorbing
  states, which he never leaves.

  "visits" is the fundamental matrix. A row holds the expected number of visits
  to each corner, so it sums to the expected time to absorption. The probability
  of absorption at the bar is linear in the initial corner.
exact: true
steps:
  street:
    estimate: rule
    space: {space: range, last: 4}
    moves: {state - 1: 1/2, state + 1: 1/2}
    absorbing: [0, 4]
  ending:
    solve: absorption
    expect:
      probabilities.1: {0: 0.75, 4: 0.25}
      probabilities.2: {0: 0.5, 4: 0.5}
      probabilities.3: {0: 0.25, 4: 0.75}
      steps: {1: 3, 2: 4, 3: 3}
      visits.1: {1: 1.5, 2: 1, 3: 0.5}
      visits.2: {1: 1, 2: 2, 3: 1}
      visits.3: {1: 0.5, 2: 1, 3: 1.5}
  # Home within four steps. From 2: left twice, directly or after a return to 2.
  home_early:
    solve: hitting
    target: 0
    within: 4
    expect:
      probability.2: 1/4 + 2/16
  # Each step costs 2 minutes, and each visit to corner 3 another 10.
  minutes:
    solve: rewards
    by_state: {1: 2, 2: 2, 3: 12}
    until: [0, 4]
    expect:
      value.2: 2 * 4 + 10 * 1
