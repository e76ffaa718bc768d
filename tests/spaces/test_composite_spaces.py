"""Tests of `space: product` and `space: history`."""


def test_product_space_is_in_lexicographic_order(run_scenario):
    results = run_scenario("""
        steps:
          coin: {space: labels, states: [h, t]}
          pairs: {space: product, factors: [coin, [x, y, z]]}
    """)
    assert list(results["pairs"])[2:4] == ["h | z", "t | x"]


def test_history_space_accepts_base_states_as_targets(run_scenario):
    results = run_scenario("""
        steps:
          coin: {space: labels, states: [h, t]}
          histories: {space: history, base: coin}
          chain:
            estimate: given
            space: histories
            transitions:
              [h, h]: {t: 1}
              h > t: {h: 0.5, t: 0.5}
              t > h: {h: 1}
              t > t: {h: 1}
    """)
    assert results["chain"].probability(["h", "t"], "h") == 0.5
