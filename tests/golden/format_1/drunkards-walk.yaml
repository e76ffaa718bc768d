# The golden files in this directory were written by an earlier release. Never update them.
exact: true
steps:
  street:
    estimate: rule
    space: {space: range, last: 4}
    moves: {state - 1: 1/2, state + 1: 1/2}
    absorbing: [0, 4]
  ending:
    solve: absorption
  home_early:
    solve: hitting
    target: 0
    within: 4
  minutes:
    solve: rewards
    by_state: {1: 2, 2: 2, 3: 12}
    until: [0, 4]
