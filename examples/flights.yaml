title: The hubs of US air travel
about: |
  5,366 routes of 2008, each with its number of flights (Bureau of
  Transportation Statistics, by way of vega-datasets; public domain). Atlanta
  has a PageRank of 6%: a random walk over the flights makes that proportion
  of its stops there. Personalized PageRank from Anchorage ranks other hubs.
steps:
  routes:
    read: edges
    path:
      url: https://raw.githubusercontent.com/vega/vega-datasets/cad85578e232704bb0453544742440038038c6a2/data/flights-airport.csv
      sha256: f9f66bc27adebf459e39fbdb6d71402c4355584f27ea1062606219d771ea4bcf
    source: origin
    target: destination
    weight: count
    expect: {nodes: 305, edges: 5366}
  hubs:
    solve: pagerank
    top: 10
    expect:
      rank.ATL: {value: 0.05971583089479986, within: 1e-9}
      rank.MSP: {value: 0.020289778863856512, within: 1e-9}
  from_anchorage:
    solve: pagerank
    personalize: ANC
    top: 5
