title: The weather, from an umbrella
about: |
  A guard who never goes outside sees only whether the director brings an
  umbrella. In this hidden Markov model the weather is the hidden state, and the
  umbrella is the observation. The model is the one in Russell and Norvig's
  textbook on artificial intelligence.

  After one umbrella, the posterior probability of rain is 82%. A second, the
  next day, raises the first day's to 88%, because smoothing also conditions on
  later observations. Baum-Welch then recovers the transition and emission
  probabilities from simulated observations alone, without the hidden states.
seed: 1
steps:
  world:
    estimate: hidden
    transitions:
      rain: {rain: 0.7, dry: rest}
      dry: {rain: 0.3, dry: rest}
    emissions:
      rain: {umbrella: 0.9, none: rest}
      dry: {umbrella: 0.2, none: rest}
  one_day:
    solve: posteriors
    sequence: [umbrella]
    expect:
      table[0].rain: 0.9 / (0.9 + 0.2)
  two_days:
    solve: posteriors
    sequence: [umbrella, umbrella]
    expect:
      table[0].rain: 0.9 * 0.69 / (0.9 * 0.69 + 0.2 * 0.41)
  chance:
    solve: likelihood
    sequence: [umbrella, umbrella]
    expect:
      probability: (0.9 * 0.69 + 0.2 * 0.41) / 2
  week:
    solve: viterbi
    sequence: [umbrella, umbrella, none, umbrella, umbrella]
    expect:
      probability: 0.5 * 0.9^4 * 0.8 * 0.7^2 * 0.3^2
  learnt:
    estimate: baum_welch
    of: {sample: paths, of: world, length: 2000, count: 10}
    states: [rain, dry]
    restarts: 4
    expect:
      converged: true
      transitions.rain.rain: {value: 0.7, within: 0.05}
      emissions.rain.umbrella: {value: 0.9, within: 0.05}
      emissions.dry.umbrella: {value: 0.2, within: 0.05}
