"""The README's example, and the manual's links."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_readme_example_runs(tmp_path):
    (tmp_path / "host.cpp").write_text(
        re.search(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    )
    build_command = [
        "g++",
        "-std=c++17",
        "-Wall",
        "-Werror",
        f"-I{ROOT}/include",
        "host.cpp",
        ROOT / "build/liblandau.a",
    ]
    subprocess.run(build_command, cwd=tmp_path, check=True)
    output = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=True).stdout
    rate = float(re.fullmatch(r"γ = (\S+) /s, heating \S+ W/m³, flags 0\n", output)[1])
    # kλ_D is 0.353 and ω_p is 5.6e10 /s, so the Landau rate is 2e9 /s.
    assert 1e9 < rate < 6e9


def test_every_link_resolves():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name} links to {path}#{anchor}"
