# The golden files in this directory were written by an earlier release. Never update them.
params: {p: 0.25}
steps:
  ring:
    estimate: rule
    space: {space: range, last: 10000}
    moves: {state + 1: 0.25, state: rest}
    edges: wrap
  transient: {solve: distribution, start: 7, after: 1}
  simulation: {sample: paths, start: 7, length: 5, count: 4000}
  coin: {estimate: given, transitions: {h: {t: p, h: rest}, t: {h: 1}}}
  grid:
    sweep: grid
    over: {p: [0.25, 0.5]}
    collect: {probability: coin.transitions.h.t}
