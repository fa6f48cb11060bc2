import json

import pytest

from supervisor.cli.output import MEASURED_ROWS, print_json_list, print_table


@pytest.mark.parametrize("filler", [0, MEASURED_ROWS])
def test_a_table_is_aligned_and_its_cells_stay_text(capsys, filler):
    rows = [("小麦", "[red]:x:", None), ("a\nb", "ok", "\u202e\x1b[2J"), (" c", 7, "x " * 2000)]
    print_table(("A", "B", "C"), rows + [("", "", "z")] * filler)
    assert capsys.readouterr().out.splitlines()[:4] == [
        "A     B         C",
        "小麦  [red]:x:",
        r"a\nb  ok        \u202e\x1b[2J",
        " c    7         " + ("x " * 2000).strip(),
    ]


def test_a_huge_cell_is_cut(capsys):
    print_table(("A", "B"), [("x" * 100_000, 1)])
    assert capsys.readouterr().out.splitlines()[1] == "x" * 119 + "…  1"


def test_a_long_table_is_printed_before_its_last_row_is_read(capsys):
    def rows():
        yield from [(1, 2)] * 3 * MEASURED_ROWS
        assert capsys.readouterr().out.count("\n") >= 2 * MEASURED_ROWS

    print_table(("A", "B"), rows())


@pytest.mark.parametrize("values", [[], [1], [{"a": "\u202e"}, None]])
def test_a_streamed_list_is_one_json_value(capsys, values):
    print_json_list(iter(values))
    printed = capsys.readouterr().out
    assert json.loads(printed) == values and printed.isascii()
