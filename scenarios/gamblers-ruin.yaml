title: Gambler's ruin
about: |
  A gambler with 5 chips bets one at a time on red, which wins 18 times in 38,
  and stops at 10 chips or none. With r = 20/18, the probability of reaching 10
  is (1 - r^5) / (1 - r^10): a small house edge per bet compounds over a night.

  A simulation of 100,000 gamblers must match that exact result within four
  standard errors. The sweep shows its sensitivity to the win probability.
seed: 1
params:
  win: 18/38
  chips: 5
  goal: 10
  r: (1 - win) / win
steps:
  game:
    estimate: rule
    space: {space: range, last: goal}
    moves: {state + 1: win, state - 1: rest}
    absorbing: [0, goal]
  night:
    solve: hitting
    target: $goal
    start: $chips
    expect:
      from_start.probability: (1 - r^chips) / (1 - r^goal)
  # Reward 1 per bet. By Wald's identity, mean bets x loss per bet = mean loss.
  bets:
    solve: rewards
    by_state: 1
    until: [0, $goal]
    start: $chips
    expect:
      from_start.value: (chips - goal * (1 - r^chips) / (1 - r^goal)) / (1 - 2 * win)
  gamblers:
    sample: occupancy
    start: $chips
    until: [0, $goal]
    count: 100000
    expect:
      final.10: {value: night.from_start.probability, within: 0.006}
  odds:
    sweep: grid
    over: {win: [0.4, 0.45, 0.5, 0.55]}
    collect: {reaches_goal: night.from_start.probability, bets: bets.from_start.value}
    expect:
      table[2]: {reaches_goal: 1/2, bets: 25}
