title: A word chain small enough to work out on paper
about: |
  An order-1 model of three sentences. "Markov" is followed by "chains" twice and
  by "is" once, so the transition probabilities are 2/3 and 1/3. A period is a
  token like any other, though it is not counted as a word.

  New sentences arise at the words that the three share. The overlap filter rejects
  every candidate that copies more than 70% of its words consecutively from them.
steps:
  words:
    estimate: ngram
    order: 1
    text: I love Markov chains. Markov chains love me. Markov is I.
  after_markov:
    solve: next_word
    history: Markov
    expect:
      next: {chains: 2/3, is: 1/3}
  new:
    sample: sentences
    count: 5
    min_words: 4
  chance:
    # I (1/3), love (1/2), me (1/2), and then "." and the end with probability 1.
    solve: likelihood
    sequence: [I, love, me, .]
    expect: {probability: 1/12}
