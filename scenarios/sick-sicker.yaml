title: Four ways to treat a disease
about: |
  A Markov cohort model. Healthy people (H) fall sick (S1), and then recover,
  become sicker (S2) or die (D). Treatment A improves quality of life in S1, B
  slows progression, and AB does both. Effects are quality-adjusted life years.

  A is more effective than standard care, but it is dominated: B has a higher
  effect at a lower cost. So the ICER of AB is against B, not standard care.

  The within-cycle correction also matters. The published results use their own
  cycle weights; the half-cycle correction, in the last step, adds a third of a
  year to the same model.

  The model and its values are from the DARTH group's tutorial on cohort models.
params:
  falling_sick: 0.15  # This and the next three are annual rates.
  recovering: 0.5
  worsening: 0.105
  dying: 0.002
  on_A: 0
  on_B: 0
  live_H: exp(-dying)
  live_S1: exp(-3 * dying)
  live_S2: exp(-10 * dying)
  treatment: 12000 * on_A + 13000 * on_B
steps:
  people: &model
    solve: cohort
    transitions:
      H: {H: rest, S1: live_H * (1 - exp(-falling_sick)), D: 1 - live_H}
      S1:
        H: live_S1 * (1 - exp(-recovering))
        S1: rest
        S2: live_S1 * (1 - exp(-worsening * (0.6 if on_B else 1)))
        D: 1 - live_S1
      S2: {S2: live_S2, D: rest}
      D: {D: 1}
    start: H
    cycles: 75
    counting:
      weights: 1/3 if cycle == 0 or cycle == 75 else 2/3 if mod(cycle, 2) else 4/3
    rewards:
      cost: {H: 2000, S1: 4000 + treatment, S2: 15000 + treatment}
      effect: {H: 1, S1: 0.95 if on_A else 0.75, S2: 0.5}
    discount_rate: 3%
  choice:
    solve: icer
    of:
      sweep: cases
      over:
        standard: {on_A: 0, on_B: 0}
        A: {on_A: 1, on_B: 0}
        B: {on_A: 0, on_B: 1}
        AB: {on_A: 1, on_B: 1}
      collect: {cost: people.totals.cost, effect: people.totals.effect}
    expect:
      table.standard:
        cost: {value: 151580, within: 0.5}
        effect: {value: 20.711, within: 0.0005}
      table.A:
        cost: {value: 284805, within: 0.5}
        effect: {value: 21.499, within: 0.0005}
        status: dominated
      table.B:
        cost: {value: 259100, within: 0.5}
        effect: {value: 22.184, within: 0.0005}
        icer: {value: 72988, within: 0.5}
      table.AB:
        cost: {value: 378875, within: 0.5}
        effect: {value: 23.137, within: 0.0005}
        icer: {value: 125764, within: 0.5}
        against: B
  half_cycle:
    <<: *model
    counting: half-cycle
    expect:
      totals.cost: {value: 152262, within: 0.5}
      totals.effect: {value: 21.038, within: 0.0005}
