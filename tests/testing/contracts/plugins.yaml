about: Small, synthetic examples for the contract checks.
steps:
  deaths: {read: life_table, values: {60: 0.01, 61: 0.02}}
  notes: {read: messages, path: days.csv, field: note}
  saved: {read: ngram, path: ../../../plugins/text/tests/cats-format-1.npz}
  forum:
    sample: forum
    posts: 1
    comments: 2
    bots:
      Cat: {estimate: ngram, path: ../../../scenarios/data/voices/cat.txt, split: lines}
      Captain: {estimate: ngram, path: ../../../scenarios/data/voices/captain.txt, split: lines}
