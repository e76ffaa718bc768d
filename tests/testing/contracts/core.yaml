about: Small, synthetic examples for the contract checks.
params: {wet: 0.25}
steps:
  skies: {space: labels, states: [sun, rain]}
  pairs: {space: product, factors: [skies, [warm, cold]]}
  histories: {space: history, base: skies}
  matrix: {read: matrix, path: matrix.csv}
  log: {read: table, path: days.csv, state: sky, time: day}
  observed: {read: sequences, items: [[sun, sun, rain, sun, rain, rain, sun]]}
  fitted: {estimate: mle, of: observed}
  smoothed: {estimate: dirichlet, of: observed}
  reversible: {estimate: reversible, of: observed}
  adjusted: {estimate: adjust, of: fitted, set: {sun: {rain: wet}}}
  intervals: {solve: intervals, of: fitted}
  occupancy: {sample: occupancy, of: fitted, start: sun, length: 10, count: 5}
  draws:
    sweep: draws
    count: 5
    over: {wet: {beta: {mean: 0.25, sd: 0.05}}}
    collect: {dry: adjusted.transitions.sun.sun}
  summary: {solve: summary, of: draws}
