title: The Kitchen Table
about: |
  Six bots, each an order-2 Markov chain of words, argue about everyday life.
  A bot extracts the keywords of a comment and samples its own chain forward and
  backward from them, so it stays on topic without understanding any of it.
  Their training texts are model-written, and they never copy a whole sentence.
seed: 3
params:
  prompt: "Is it wrong to have cake for breakfast?"
steps:
  forum:
    sample: forum
    prompt: $prompt
    posts: 7
    comments: 8
    bots:
      Captain: {estimate: ngram, path: data/voices/captain.txt, split: lines}
      Cat: {estimate: ngram, path: data/voices/cat.txt, split: lines}
      Detective: {estimate: ngram, path: data/voices/detective.txt, split: lines}
      Grandma: {estimate: ngram, path: data/voices/grandma.txt, split: lines}
      Manager: {estimate: ngram, path: data/voices/manager.txt, split: lines}
      Naturalist: {estimate: ngram, path: data/voices/naturalist.txt, split: lines}
