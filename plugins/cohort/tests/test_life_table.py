"""`read: life_table`."""

import pytest

import markovkit as mk

CSV_TEXT = "Sex,Age,qx\nFemale,60,0.01\nFemale,61,0.5\nFemale,62,0.02\nFemale,63,0.03\n"


@pytest.fixture
def read_life_table(write_file):
    def read_female_rows(text, **options):
        path = write_file(text, "life.csv")
        return mk.read("life_table", path=path, value="qx", where={"Sex": "Female"}, **options)

    return read_female_rows


def test_filter_value_in_another_letter_case_requires_letter_case_option(read_life_table):
    text = CSV_TEXT.replace("Female,61", "female,61")
    with pytest.raises(mk.InputError, match='set "letter_case" to "lower"'):
        read_life_table(text)
    cohort = mk.solve(
        "cohort",
        life_table=read_life_table(text, letter_case="lower"),
        transitions={
            "alive": {"dead": "life_table[59 + cycle]", "alive": "rest"},
            "dead": {"dead": 1},
        },
        start="alive",
        cycles=3,
        counting="end",
        rewards={"years": {"alive": 1}},
    )
    assert cohort.totals["years"] == pytest.approx(0.99 + 0.99 * 0.5 + 0.99 * 0.5 * 0.98)


@pytest.mark.parametrize("age", [61, 62])
def test_age_lost_to_mistyped_filter_cell_is_rejected(read_life_table, age):
    text = CSV_TEXT.replace(f"Female,{age}", f"Femal,{age}")
    with pytest.raises(mk.InputError, match=f'age {age} occurs only .* "{age - 1}-{age}"'):
        read_life_table(text)
    table = read_life_table(text.replace(f",{age - 1},", f",{age - 1}-{age},"))
    assert table[age] == table[age - 1]


def test_abridged_rows_are_read_beside_excluded_single_years(read_life_table):
    rows = [f"Female,{age},0.{age}" for age in (0, 1, 5, 10, 15)]
    rows += [f"Male,{age},0.9" for age in [*range(20), "All ages"]]
    assert read_life_table("\n".join(["Sex,Age,qx", *rows]))[7] == 0.5


@pytest.mark.parametrize(
    "label",
    [
        *["10+", "10+ years", "10 + yrs", "10 years+", "10 years and over", "10 years or more"],
        *["10 plus", "Ages 10 & up", ">=10", "\u226510 years", "10\u00a0and\u00a0older"],
    ],
)
def test_open_age_band_covers_all_later_ages(label):
    table = mk.read("life_table", values={"Under 1 year": 0.1, "1\u20139 years": 0.2, label: 0.3})
    assert [table[age] for age in (0, 1, 9, 10, 200)] == [0.1, 0.2, 0.2, 0.3, 0.3]
