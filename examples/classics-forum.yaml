title: The Classics Club
about: |
  One bot for each of five books (Project Gutenberg, by way of GITenberg; public
  domain in the USA). "avoid" excludes their period's slurs from every sentence.
seed: 3
steps:
  forum:
    sample: forum
    golden: false  # A golden file would contain phrases from the books.
    posts: 10
    comments: 10
    avoid: [negro*, nigg*, savage*, barbar*, hottentot*, gipsy, gipsies, lascar*, jew, jews,
            chinaman, coolie*, malay, cripple*, idiot*, slave*, fuegian*, half-caste, squaw*]
    bots:
      Doyle:
        estimate: ngram
        path:
          url: https://raw.githubusercontent.com/GITenberg/The-Adventures-of-Sherlock-Holmes_1661/7e5dd2703fbf503c004063e96ab7c61262375e5f/1661.txt
          sha256: 2a0ce5568625a304f54fbb6bfdeeadf527a1437254b5f0e06b5a9e233d4784a2
      Carroll:
        estimate: ngram
        path:
          url: https://raw.githubusercontent.com/GITenberg/Alice-s-Adventures-in-Wonderland_11/7f18748e114b994d5d9454d5793581bc0b9cf9d7/11.txt
          sha256: 0f9ea0b148d553177962a25edd2f56d36342c22576a3253a127b4fbeffa5687d
      Austen:
        estimate: ngram
        path:
          url: https://raw.githubusercontent.com/GITenberg/Pride-and-Prejudice_1342/81db45c9c48c592f0b77f01fc59e677ad0a5634e/1342.txt
          sha256: 441e778a4297bfc944dc254810e8ded3134cfb0e36d73eef6bb312b4ffd74d6a
      Francatelli:
        estimate: ngram
        path:
          url: https://raw.githubusercontent.com/GITenberg/A-Plain-Cookery-Book-for-the-Working-Classes_22114/db80a1f929330f3dc349b3d74df7b522c32bd111/22114.txt
          sha256: f7310c2ba2e81fc6d3772f35d51d0a04e7eb79531edee5983b4a55ffcb63a97e
      Darwin:
        estimate: ngram
        path:
          url: https://raw.githubusercontent.com/GITenberg/On-the-Origin-of-Species-By-Means-of-Natural-Selection--13-Or-the-Preservation-of-Favoured-Rac__1228/6c66c461969417cb73d63645085f0c534ea4b972/1228.txt
          sha256: 82ee88e28d5f4662d03d2bfd09330d79cf860c090930d1774e23aa1609bf3730
