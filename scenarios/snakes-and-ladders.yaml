title: How long is a game of snakes and ladders?
about: |
  One player, one die, and an exact roll to finish. Althoen, King and Schilling
  (Mathematical Gazette, 1993) found a mean of 39.2 turns for this board. The
  probability of finishing within 30 turns is below one half. The mean hitting
  time is higher from square 2 than from the start, because the player has
  missed the ladder on square 1.
steps:
  game:
    estimate: snakes_and_ladders
    jumps: {1: 38, 4: 14, 9: 31, 21: 42, 28: 84, 36: 44, 51: 67, 71: 91,
            80: 100, 16: 6, 47: 26, 49: 11, 56: 53, 62: 19, 64: 60, 87: 24,
            93: 73, 95: 75, 98: 78}
  finish:
    solve: hitting
    target: 100
    within: 30
    expect:
      from_start.steps: 39.225122308235
