title: Where do Monopoly players land?
about: |
  With dice alone, the stationary distribution over the 40 squares is uniform.
  But a square, two cards and a third double all lead to jail, so the streets
  one or two rolls beyond it are visited most. "Go To Jail" has probability 0,
  because no roll ends there.

  These are the rules of Project Euler's problem 84, which gives 6.24% for
  Jail, 3.18% for Illinois Avenue and 3.09% for Go. A player who stays in jail
  for up to three rolls, as is best late in the game, ends 11.5% of rolls there.
params:
  policy: "leave"
  sides: 6
steps:
  board:
    estimate: monopoly
    jail: $policy
    sides: sides
    jail_resets_doubles: false
    expect:
      shares.Jail: {value: 6.24%, within: 0.0001}
      shares.Illinois Avenue: {value: 3.18%, within: 0.0001}
      shares.Go: {value: 3.09%, within: 0.0001}
  house_rules:
    sweep: cases
    over:
      pay at once: {policy: "leave"}
      sit it out: {policy: "stay"}
      four-sided dice: {sides: 4}
    collect:
      jail: board.shares.Jail
      orange: board.groups.orange
      dark_blue: board.groups.dark blue
    expect:
      table.four-sided dice.jail: {value: 7.022552%, within: 1e-8}
