import numpy as np
import pandas as pd
import pytest

import spatialrisk as sr
from spatialrisk.io.layers.opening import as_layer
from spatialrisk.io.tables.column_types import as_numbers_if_all

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "plots.csv").write_text(text, encoding="utf-8")
        return as_layer(tmp_path / "plots.csv", "the samples")

    return read


def column(cells, separator=",", name="v"):
    return f"k{separator}{name}\n" + "".join(f"{row}{separator}{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    "cells",
    [["007", "12"], ["1.1", "1.10"], ["100000000000000001", "100000000000000002"], ["12E3", "15E2"]],
)
def test_identifiers_stay_as_written(cells, read):
    layer = read(column(cells))
    assert list(layer["v"]) == cells
    assert list(as_numbers_if_all(layer["v"])) == [float(cell) for cell in cells]


def test_a_plot_number_keeps_its_last_zero(read):
    assert list(read(column(["1.9", "1.10"], name="plot"))["plot"]) == ["1.9", "1.10"]


def test_whole_numbers_with_gaps_stay_whole(read):
    assert read(column(["12", "", "14"]))[["k", "v"]].to_csv(index=False).split() == [
        "k,v",
        "0,12",
        "1,",
        "2,14",
    ]


@pytest.mark.parametrize(
    ("cells", "separator", "numbers"),
    [
        (["3.50", "3.25"], ",", [3.5, 3.25]),
        (["0", "0.00", "-0.00", "1.50"], ",", [0, 0, 0, 1.5]),
        (["1e-05", "1.2E3"], ",", [1e-5, 1200]),
        (["1.234", "5.670"], ",", [1.234, 5.67]),
        (["1.234", "5.670"], "\t", [1.234, 5.67]),
        (["1,234", "5,670"], ";", [1.234, 5.67]),
        (["1.234", "0.567"], ";", [1.234, 0.567]),
        (["990", "1.000", "1.010"], ";", [990, 1000, 1010]),
        (["990", "1.000", "1.010"], "\t", [990, 1000, 1010]),
        (["990", '"1,000"'], ",", [990, 1000]),
        (["1.000", "1.200.000"], ";", [1000, 1_200_000]),
    ],
)
def test_amounts_are_numbers(cells, separator, numbers, read):
    assert list(read(column(cells, separator))["v"]) == numbers


@pytest.mark.parametrize("text", [column(["12.500", "1.234"], ";"), "a;v\n0.5;990\n0.25;1.000\n"])
def test_a_point_that_could_mark_thousands_is_refused(text, read):
    with pytest.raises(sr.InputError, match=r"ambiguous.*thousands"):
        read(text)


def test_other_columns_settle_the_mark(read):
    assert list(read("a;v\n0,5;12.500\n1;1.234\n")["v"]) == [12500, 1234]
    assert list(read("lon;lat\n12.500;41.234\n")["lon"]) == [12.5]


def test_another_column_never_multiplies_a_comma_separated_files_decimals(read):
    layer = read('ph,visits\n5.037,"1,3"\n6.120,"2,3"\n')
    assert list(layer["ph"]) == [5.037, 6.12]
    assert list(layer["visits"]) == ["1,3", "2,3"]
    assert layer.attrs["notes"] == ()


def test_a_comma_separated_file_without_points_may_have_decimal_commas(read):
    assert read('a,v\n"0,5","1,234"\n1,"2,500"\n')["v"].tolist() == [1.234, 2.5]


def test_a_thousands_mark_that_only_other_columns_show_is_noted(read):
    assert "12.500 was read as 12500" in read("a;v\n0,5;12.500\n1;1.234\n").attrs["notes"][0]


@pytest.mark.parametrize(
    "text",
    [
        "a;b;ph\n0,5;0.5;5.037\n1,5;1.5;6.120\n",
        "visits;ph\n1,3;5.037\n2,3;6.120\n",
        "plot\tph\n1.1\t5,037\n1.2\t6,120\n",
        "lon;ph\n10.12345;5,037\n10.5;6,120\n",
    ],
)
def test_lists_codes_and_mixed_marks_settle_nothing(text, read):
    with pytest.raises(sr.InputError, match=r"5.037 in the column 'ph'.*ambiguous"):
        read(text)


def test_late_rows_may_end_in_separators_but_hold_no_more_cells(read):
    start = "a,b\n" + "1,2\n" * 300
    assert read(f"{start}3,4,,,,\n")["b"].tolist() == [2] * 300 + [4]
    for row in ("3,4,5", "3,4,5,6,7"):
        with pytest.raises(sr.InputError, match="more cells than the header"):
            read(f"{start}{row}\n")


def test_numbers_beside_a_word_are_read_in_the_files_dialect(read):
    assert list(read("a;v\n0,5;1.200,5\n1;ND\n2;0,25\n")["v"]) == ["1200.5", "ND", "0.25"]


def test_a_padded_latitude_is_a_number(read):
    assert list(read(column(["-08.0354", "08.0354", "-12.5"]))["v"]) == [-8.0354, 8.0354, -12.5]


def test_a_spreadsheets_numbers_do_not_follow_its_text(tmp_path):
    pd.DataFrame({"a": ["0,5", "1,5"], "v": [1.234, 5.678]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert list(sr.read_points(tmp_path / "a.xlsx")["v"]) == [1.234, 5.678]
    assert list(sr.read_points(tmp_path / "a.xlsx")["a"]) == [0.5, 1.5]


def test_only_plain_numbers_are_numbers():
    for cells in (["1", "a"], ["1,234"], ["1,5"], ["1", "ND"], [None]):
        assert as_numbers_if_all(pd.Series(cells)) is None
    found = as_numbers_if_all(pd.Series(["1.5", None, "1.50"], index=[3, 3, 1]))
    pd.testing.assert_series_equal(found, pd.Series([1.5, np.nan, 1.5], index=[3, 3, 1]))


@pytest.mark.parametrize(
    ("text", "wanted", "note"),
    [
        (column(["EU", "NA", "SA"]), ["EU", "NA", "SA"], "NA was read as a name"),
        (column(["oak", '"NA"', "ash"]), ["oak", "NA", "ash"], "NA was read as a name"),
        (column(["None", "null", "ash"]), ["None", "null", "ash"], "null was read as a name"),
        (column(["oak", "NA", "ash"]), ["oak", "", "ash"], "NA was read as a missing value"),
        ("k,v\nNA,EU\n1,NA\n2,SA\n", ["EU", "", "SA"], "NA was read as a missing value"),
        ('"k","v"\n1,"EU"\n2,NA\n3,"NA"\n', ["EU", "", "NA"], "NA was read as a name"),
        ('"k","v"\n1,"EU"\n2,NA\n3,"SA"\n', ["EU", "", "SA"], None),
        ("k,v\nNA,oak\n1,NA\n2,ash\n", ["oak", "", "ash"], None),
        ("k,v\nnull,oak\n1,null\n2,ash\n", ["oak", "", "ash"], None),
        ('"k","v"\n"1","NA"\n"2","2020-01-02"\n', ["", "2020-01-02"], None),
    ],
)
def test_na_is_a_class_or_a_gap(text, wanted, note, read):
    layer = read(text)
    assert list(layer["v"].fillna("")) == wanted
    assert [note in each for each in layer.attrs["notes"]] == ([True] if note else [])


@pytest.mark.parametrize("seed", range(20))
def test_stray_quotes_between_tabs_lose_nothing(seed, read):
    rng = np.random.default_rng(seed)
    odd = ['"Old mill, 2 km N', 'culvert of 12" pipe', "5'10\"", '"Rock" creek', '"', "ford"]
    places = rng.choice(odd, (30, 2), p=[0.04] * 5 + [0.8])
    lines = [f"{row}\t{a}\t{b}\t45.5\t{row}.5" for row, (a, b) in enumerate(places)]
    layer = read("\n".join(["id\ta\tb\tdecimalLatitude\tdecimalLongitude", *lines]))
    assert layer[["a", "b"]].to_numpy().tolist() == places.tolist()
    assert list(layer.geometry.x) == [row + 0.5 for row in range(30)]


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_a_quoted_cell_may_hold_lines_and_separators(separator, read):
    table = pd.DataFrame({"x": [1, 2, 3], "remark": [f'a{separator} "b"\nc', "d", "e"], "y": [4, 5, 6]})
    assert list(read(table.to_csv(sep=separator, index=False))["remark"]) == list(table["remark"])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ('1,"mill,2\n3,ford,4\n5,12",6\n', "quotation mark on line 2"),
        ('1,ford,2\n3,ford,4\n5,"mill,6', "quotation mark on line 4"),
        ("1,ford,2\n3,mill, old,4\n5,ford,6\n", "more cells than the header"),
    ],
)
def test_rows_are_never_merged_or_shifted(rows, cause, read):
    with pytest.raises(sr.InputError, match=cause):
        read(f"x,place,y\n{rows}")


def test_excels_separator_line_wins(read):
    assert list(read("sep=,\na;b,c\n1;2,3\n")) == ["a;b", "c", "geometry"]


def test_units_and_totals_are_not_samples(read):
    layer = read("plot,v\n-,(t/ha)\na,1\nb,2\nc,6\nTotal,9\nMean,3\n")
    assert list(layer["v"]) == [1, 2, 6]
    assert len(layer.attrs["notes"]) == 3
    assert len(read("damage,v\ntotal,1\nnone,2\ntotal,3\n")) == 3


def test_one_word_in_two_unicode_forms_is_one_class(read):
    assert read(column(["for\u00eat", "fore\u0302t"]))["v"].nunique() == 1


def test_a_spreadsheets_text_may_hold_thousands_marks(tmp_path):
    pd.DataFrame({"k": [1, 2], "v": [990, "1.200"]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert list(as_layer(tmp_path / "a.xlsx", "it")["v"]) == [990, 1200]
