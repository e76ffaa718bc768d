title: Is a second HIV drug worth its price?
about: |
  A Markov cohort model. Patients progress irreversibly through the stages A, B
  and C (AIDS) to death. Adding a second drug for two years costs 2,086.50 a
  year and about halves every progression probability in those years. Over
  twenty years that gains 0.95 life-years, at an ICER of 6,276 per life-year.

  The annual transition probabilities come from counts in a study, so they are
  uncertain. A probabilistic sensitivity analysis draws them 1,000 times, with
  the drug's relative risk and the costs of care. It shows the willingness to pay
  per life-year at which the second drug is likely to be cost-effective.

  The model is the textbook one of Briggs and colleagues, with the values that
  R's heemod package gives for it. The standard deviations of the costs and of
  the relative risk are illustrative.
params:
  from_A: {A: 1251/1734, B: 350/1734, C: 116/1734, dead: 17/1734}
  from_B: {B: 731/1258, C: 512/1258, dead: 15/1258}
  from_C: {C: 1312/1749, dead: 437/1749}
  care_A: 2756
  care_B: 3052
  care_C: 9007
  first_drug: 2278
  second_drug: 2086.5
  risk: 0.509  # The relative risk of progression on the second drug.
  years: 0  # The duration of treatment with the second drug.
steps:
  patients:
    solve: cohort
    transitions:
      A:
        A: rest
        B: from_A.B * (risk if cycle <= years else 1)
        C: from_A.C * (risk if cycle <= years else 1)
        dead: from_A.dead * (risk if cycle <= years else 1)
      B:
        B: rest
        C: from_B.C * (risk if cycle <= years else 1)
        dead: from_B.dead * (risk if cycle <= years else 1)
      C:
        C: rest
        dead: from_C.dead * (risk if cycle <= years else 1)
      dead: {dead: 1}
    start: A
    cycles: 20
    counting: end
    rewards:
      cost:
        A: care_A + first_drug + second_drug * (cycle <= years)
        B: care_B + first_drug + second_drug * (cycle <= years)
        C: care_C + first_drug + second_drug * (cycle <= years)
      life_years: {A: 1, B: 1, C: 1}
    discount_rate: {cost: 6%}
  therapies:
    sweep: cases
    over:
      mono: {years: 0}
      combination: {years: 2}
    collect: {cost: patients.totals.cost, effect: patients.totals.life_years}
    expect:
      table.mono:
        cost: {value: 44663.45, within: 0.005}
        effect: {value: 7.991207, within: 5e-7}
      table.combination:
        cost: {value: 50601.65, within: 0.005}
        effect: {value: 8.937389, within: 5e-7}
  value:
    solve: icer
    expect:
      table.combination.icer: {value: 6275.956, within: 5e-4}
  certainty:
    solve: acceptability
    thresholds: {first: 0, last: 14000, step: 2000}
    of:
      sweep: draws
      count: 1000
      over:
        from_A: {dirichlet: {A: 1251, B: 350, C: 116, dead: 17}}
        from_B: {dirichlet: {B: 731, C: 512, dead: 15}}
        from_C: {dirichlet: {C: 1312, dead: 437}}
        risk: {lognormal: {meanlog: log(risk), sdlog: 0.17}}
        care_A: {gamma: {mean: care_A, sd: care_A / 4}}
        care_B: {gamma: {mean: care_B, sd: care_B / 4}}
        care_C: {gamma: {mean: care_C, sd: care_C / 4}}
      collect: {therapies: therapies.table}
