title: The first Markov chain
about: |
  In 1913 Andrei Markov classified 20,000 letters of Pushkin's Eugene Onegin as
  vowels and consonants. Vowels are 43% of them, but only 13% of the letters
  that follow a vowel. Letters are far from independent, and yet their
  frequencies converge: that was his point.

  The last steps repeat his count on a model-written English text. For your
  own, use --set text=/full/path/to/book.txt.
params:
  text: "data/voices/naturalist.txt"
steps:
  onegin:
    estimate: mle
    states: [vowel, consonant]
    counts:
      - [1104, 7534]
      - [7534, 3827]
    expect:
      transitions.vowel.vowel: {value: 0.128, within: 0.0005}
      transitions.consonant.vowel: {value: 0.663, within: 0.0005}
  long_run:
    solve: stationary
    expect:
      distribution.vowel: {value: 0.432, within: 0.0005}
  letters: {read: letters, path: $text}
  yours: {estimate: mle}
  your_long_run: {solve: stationary, of: yours}
