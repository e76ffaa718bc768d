title: One voice, remembering one, two and three words
about: |
  An n-gram model of order 1 makes the detective babble. At order 2 he nearly
  makes sense. At order 3 he is fluent because he is mostly quoting, and the
  overlap filter rejects most candidates. A higher order needs more text; his is
  540 sentences, model-written.

  The same counts predict the next word, as a phone's keyboard does, and give the
  perplexity of a text: it is far lower for a sentence in his own style than for
  the cat's sentences.
seed: 4
steps:
  voice: {read: text, path: data/voices/detective.txt, split: lines}
  one_word:
    sample: sentences
    of: {estimate: ngram, order: 1}
    count: 3
    min_words: 10
    max_words: 20
  model: {estimate: ngram, order: 2}
  two_words: {sample: sentences, count: 3, min_words: 10, max_words: 20}
  three_words:
    sample: sentences
    of: {estimate: ngram, order: 3}
    count: 3
  posts:
    sample: sentences
    containing: coffee
    max_chars: 140
    count: 3
  keyboard: {solve: next_word, history: I have never}
  on_the_cat: {solve: perplexity, path: data/voices/cat.txt}
  on_his_own_kind:
    solve: perplexity
    text: Listen, kid, the toast has skipped town again.
    expect:
      perplexity: {max: on_the_cat.perplexity}
      tokens: 12
