about: Small, synthetic examples for the contract checks.
steps:
  log: {read: table, path: machine.csv, state: state, time: hour}
  rates: {estimate: fit_rates, of: log, absorbing: [scrap]}
  hourly: {estimate: discrete, of: rates, every: 1}
  jumps: {estimate: jumps, of: rates}
  absorption: {solve: absorption, of: rates}
  likelihood: {solve: likelihood, of: rates, sequence: log}
  power: {solve: power, of: rates, after: 2.5}
  classes: {solve: structure, of: rates}
  passage: {solve: passage, of: rates}
  rewards: {solve: rewards, of: rates, by_state: 1, horizon: 3}
  sensitivity: {solve: sensitivity, of: rates, target: scrap, measure: time}
  intervals: {solve: intervals, of: rates, draws: 39, result: {solve: hitting, target: scrap}}
  board: {estimate: monopoly}
  board_stationary: {solve: stationary, of: board}
  hidden_model:
    estimate: hidden
    transitions: {rain: {rain: 0.7, dry: rest}, dry: {rain: 0.3, dry: rest}}
    emissions: {rain: {coat: 0.9, none: rest}, dry: {coat: 0.2, none: rest}}
  hidden_stationary: {solve: stationary, of: hidden_model}
  journeys: {read: paths, items: {search > mail: [2, 3], mail: [1, 4]}}
  attribution: {solve: attribution, of: journeys}
