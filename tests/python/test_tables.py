"""Tables as people save them, and output that cannot be written."""

import io
import signal
import subprocess

import numpy as np
import pytest

NAMES = ["density", "temperature", "wavenumber", "amplitude", "age"]
ROWS = [[1.5, 1.25, 0.4, 0.001, 12.5], [2.0, 0.75, 0.5, 0.125, 30.0]]
CLEAN = ",".join(NAMES) + "\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS)
LINEAR_HEADER = ",".join(NAMES[:3])


def format_with_numpy(**options):
    text = io.StringIO()
    np.savetxt(text, ROWS, **options)
    return text.getvalue()


def format_reordered_columns():
    rows = [NAMES, *ROWS]
    notes = ["note", '"first, of\ntwo"', "plain"]
    return "".join(",".join([note, *map(str, row[::-1])]) + "\n" for note, row in zip(notes, rows))


TABLE_VARIANTS = {
    "savetxt": format_with_numpy(header=" ".join(NAMES)),
    "savetxt with a comma header": format_with_numpy(header="my cells\n" + ",".join(NAMES)),
    "savetxt with commas": format_with_numpy(header=" ".join(NAMES), delimiter=","),
    "fortran": format_with_numpy(header="  ".join(NAMES), comments=" ", fmt="%14.6E").replace("E", "D"),
    "spreadsheet": "\ufeffsep=;\r\n"
    + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    + ";;;;\r\n",
    "fortran with long exponents": CLEAN.replace("0.001", "1.0-003").replace("30.0", "0.3+002"),
    "typographic": CLEAN.replace("0.4", "\u22120.4").replace("12.5", "\u00a012.5"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "prose in another order": CLEAN.replace("\n", "\n# temperature in eV and density and wavenumber in SI\n"),
    "commented-out labelled row": "id,"
    + CLEAN.replace("\n1", "\n# 1,9,9,9,9,9\n2,1").replace("\n2.", "\n3,2."),
    "tabs": CLEAN.replace(",", "\t"),
    "old mac": CLEAN.replace("\n", "\r"),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "typed": "Density and temperature, run 3\n\n"
    + CLEAN.upper().replace(",", " , ").replace("\n", "\n\n").strip(),
    "reordered": format_reordered_columns(),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "title that names the columns": "density temperature wavenumber scan\n" + CLEAN,
    "prose comments": CLEAN.replace("\n", "\n# density temperature wavenumber in SI or not\n"),
    "commented-out row": CLEAN.replace("\n2.0", "\n#9,9,9,9,9\n# higher density from here on\n2.0"),
    "repeated header": CLEAN.replace("\n2.0", "\n" + ",".join(NAMES).upper() + "\n2.0"),
    "second header": f"{','.join(NAMES)}\n1.5,1.25,0.4,0.001,12.5\n{';'.join(NAMES[::-1])}\n30.0;0.125;0.5;0.75;2.0",
    "second commented header": f"# {' '.join(NAMES)}\n1.5 1.25 0.4 0.001 12.5\n# {' '.join(NAMES[::-1])}\n30 0.125 0.5 0.75 2",
    "quoted label with a comment marker": "label," + CLEAN.replace("\n1", '\n"#1",1').replace("\n2", "\nb,2"),
    "extra numbers": "x," + CLEAN.replace("\n1", "\n7,1").replace("\n2", "\n8,2"),
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_variant_gives_the_clean_result(landau, tmp_path, variant, encoding):
    (tmp_path / "cells").write_bytes(TABLE_VARIANTS[variant].encode(encoding))
    # The group velocity has the sign of the wavenumber.
    expected = landau("query", "-", input=CLEAN.replace("0.4", "-0.4") if variant == "typographic" else CLEAN)
    assert len(expected.splitlines()) == 3
    assert landau("query", tmp_path / "cells") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("amplitude", "amplitdue"),
            "lacks `amplitude` and has unread numbers under `amplitdue`",
        ),
        (CLEAN.replace("age", "time"), "--column NAME=HEADER, or pass --linear"),
        (CLEAN.replace("amplitude,age", "wave_amplitude,wave_age"), "under `wave_amplitude`, `wave_age`"),
        (LINEAR_HEADER + ",eps\n1,1,0.5,\n1,1,0.5,0.1\n", "line 3: the table lacks `amplitude`, `age`"),
        (
            'VARIABLES = "age", "density", "temperature", "wavenumber", "amplitude"\n25 1 1 0.35 0.1\n',
            "lacks `age`",
        ),
        (
            CLEAN.replace("temperature", "temperature (eV)"),
            "line 1: the header has no column `temperature`; its columns are `density`, `temperature (eV)`",
        ),
        (CLEAN.replace(",", "\t").replace("temperature", "temperature (eV)"), "`temperature (eV)`"),
        (
            "my run\nn,T,k\n1,1,0.5\n",
            "line 2: the header has no column `density`; its columns are `n`, `T`, `k`",
        ),
        (
            f"label,{LINEAR_HEADER}\n#1,1,1,0.5\n",
            "line 2: this line may be a comment, or a row whose label is `#1`",
        ),
        (f"label,{LINEAR_HEADER}\na,1,1,0.5\n%b,1,1,0.5\n", "line 3: this line may be a comment"),
        (
            f"{LINEAR_HEADER}\n2,1,0.5\n# temp,density,wavenumber\n1,2,0.5\n",
            "line 3: this line orders the columns",
        ),
        (
            f"{LINEAR_HEADER}\n2,1,0.5\n# now: temperature density wavenumber\n1,2,0.5\n",
            "line 3: this line orders",
        ),
        (f"{LINEAR_HEADER}\n2,1,0.5\nT,n,k\n1,2,0.5\n", "line 3: `T` in column `density` is not a number"),
        (f"2,1,0.5\n{LINEAR_HEADER}\n1,2,0.5\n", "line 1: found no header"),
        (f'label,{LINEAR_HEADER}\n"a,1,1,0.5\n"b",1,1,0.4\n', "line 2: a quote is not closed"),
        (CLEAN.replace("age", "Density"), "two columns named `density`"),
        (CLEAN.replace("wavenumber", "x"), "no column `wavenumber`"),
        (CLEAN.split("\n", 1)[1], "found no header"),
        ("", "found no header"),
        (CLEAN.replace("0.125", ""), "line 3: `` in column `amplitude` is empty"),
        (CLEAN.replace("0.125", "0,125"), "line 3: the row has 6 fields"),
        (CLEAN.replace("2.0", "#N/A"), "line 3: `#N/A` in column `density` is not a number"),
        (CLEAN.replace("1.5", '"1,500"'), "line 2: `1,500` in column `density` may have a decimal comma"),
        (
            CLEAN.replace(",", ";").replace("30.0", "1,300"),
            "line 3: `1,300` in column `age` has another decimal mark",
        ),
        (CLEAN.replace("30.0", '"30'), "a quote is not closed"),
    ],
)
def test_ambiguous_table_error_names_the_line(landau, tmp_path, text, message):
    (tmp_path / "out.csv").write_text("earlier")
    assert message in landau.run_failing("query", "-", "--out", tmp_path / "out.csv", input=text)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("pairs", [0, 4096, 10_000])
def test_long_table_keeps_every_row_in_order(landau, pairs):
    header, rows = CLEAN.split("\n", 1)
    names, output_rows = landau("query", "-", input=CLEAN).split("\n", 1)
    assert landau("query", "-", input=f"{header}\n{rows * pairs}") == f"{names}\n{output_rows * pairs}"


def test_without_amplitude_and_age_the_query_is_linear_theory(landau):
    lines = landau("query", "-", input="wavenumber,density,temperature\n0.5,1,1\n0.5,nan,1\n").splitlines()
    valid_row, invalid_row = (
        dict(zip(lines[0].split(","), map(float, line.split(",")))) for line in lines[1:]
    )
    assert abs(valid_row["damping_rate"] - 0.153359466910) < 1e-6 and valid_row["flags"] == 0
    assert invalid_row["damping_rate"] == 0 and invalid_row["flags"] == 2


@pytest.mark.parametrize("row", ["1,1,0.5\n", '1,"",0.5\n'])
def test_unclosed_quote_is_rejected_without_rescanning(landau, row):
    # Quadratic parsing of this input takes minutes.
    text = f'{LINEAR_HEADER}\n1,1,"0.5\n' + row * 110_000
    assert "line 2: a quote is not closed" in landau.run_failing("query", "-", input=text, timeout=20)


@pytest.mark.parametrize(
    "headers",
    [
        ["n", "T", "k", "A", "t"],
        ["n (1/m^3)", "[2]=T", "k", "wave_amplitude", "wave_age"],
        ["temperature", "density", "wavenumber", "age", "amplitude"],
    ],
)
def test_column_reads_the_users_own_headers(landau, headers):
    flags = [f"--column={name}={header}" for name, header in zip(NAMES, headers)]
    text = CLEAN.replace(",".join(NAMES), ",".join(headers))
    assert landau("query", "-", *flags, input=text) == landau("query", "-", input=CLEAN)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--column=age"], "NAME=HEADER, not `age`"),
        (["--column=time=t"], "NAME must be one of `density`"),
        (["--column=age=a", "--column=age=b"], "twice for `age`"),
        (["--column=age=t"], "no column `t`; its columns are `density`"),
        (["--column=age=amplitude"], "as both `amplitude` and `age`"),
    ],
)
def test_invalid_column_flag_is_rejected(landau, flags, message):
    assert message in landau.run_failing("query", "-", *flags, input=CLEAN)


def test_linear_ignores_every_other_column(landau):
    expected = landau("query", "-", input=f"{LINEAR_HEADER}\n1.5,1.25,0.4\n2,0.75,0.5\n")
    for text in [CLEAN, CLEAN.replace("amplitude,age", "x,y")]:
        assert landau("query", "-", "--linear", input=text) == expected


def test_query_reports_its_count_of_flagged_rows(landau):
    text = f"{LINEAR_HEADER}\n" + "1,1,0.5\n1,-1,0.5\n1,1,0.4\n" * 3000
    result = landau.run_unchecked("query", "-", input=text)
    assert result.returncode == 0 and "3000 of 9000 rows are flagged" in result.stderr
    assert landau.run_unchecked("query", "-", input=CLEAN).stderr == ""


def test_full_disk_is_an_error(landau):
    assert "No space left" in landau.run_failing("query", "-", "--out", "/dev/full", input=CLEAN)


def test_closed_pipe_exits_without_message(landau):
    command = [landau.path, "predict", "single-mode", "--t-end", "20", "--output-step", "1e-4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"t,field_energy\n"
        process.stdout.close()
        assert process.wait() == 0 and process.stderr.read() == b""


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_stopped_command_leaves_only_the_earlier_file(landau, tmp_path, stop_signal):
    (tmp_path / "out.csv").write_text("earlier")
    command = [landau.path, "query", "-", "--out", tmp_path / "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process:
        # More than a pipe holds, so the command has begun its output when this returns.
        process.stdin.write(CLEAN + CLEAN.split("\n", 1)[1] * 100_000)
        process.stdin.flush()
        assert len(list(tmp_path.iterdir())) == 2
        process.send_signal(stop_signal)
        assert process.wait() == -stop_signal
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_requests_past_a_limit_are_rejected(landau):
    assert "limit" in landau.run_failing("solve", "--mode", "0.3:0.1", "--t-end", 20, "--output-step", 1e-12)
    assert "limit" in landau.run_failing("solve", "--mode", "0.3:0.2", "--t-end", 1e7, "--output-step", 100)


def test_missing_runtime_error_names_the_variable(landau):
    env = {"ORT_DYLIB_PATH": "/no/such/library.so"}
    assert "ORT_DYLIB_PATH" in landau.run_failing("query", "-", "--engine", "ort", input=CLEAN, env=env)
    report = landau("info", env=env)
    assert "engine.table,works" in report and "unavailable: cannot load ONNX Runtime" in report
