title: Which page matters?
about: |
  Eleven pages link to one another, as in the figure in Wikipedia's article on
  PageRank. A random walk follows a link with probability 85%, and otherwise
  teleports to a random page. A page's rank is its stationary probability.

  The rank of the linking pages matters more than their number. Six pages link
  to E and only one to C, yet C has four times the rank, because that one is
  B's only link. The higher the damping factor, the more rank B and C hold.
params:
  damping: 0.85
steps:
  links:
    read: edges
    items: [[B, C], [C, B], [D, A], [D, B], [E, D], [E, B], [E, F], [F, B],
            [F, E], [G, B], [G, E], [H, B], [H, E], [I, B], [I, E], [J, E],
            [K, E]]
  pages:
    solve: pagerank
    damping: damping
    top: 11
    expect:
      rank.B: {value: 38.4%, within: 0.0005}
      rank.C: {value: 34.3%, within: 0.0005}
      rank.E: {value: 8.1%, within: 0.0005}
      rank.D: {value: 3.9%, within: 0.0005}
      rank.A: {value: 3.3%, within: 0.0005}
      rank.K: {value: 1.6%, within: 0.0005}
  seen_from_e:
    solve: pagerank
    personalize: E
    top: 4
  by_damping:
    sweep: grid
    over: {damping: [0, 0.5, 0.85, 0.99]}
    collect: {B: pages.rank.B, C: pages.rank.C, E: pages.rank.E}
    expect:
      table[0]: {B: 1/11}
