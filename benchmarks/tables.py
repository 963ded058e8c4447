"""Measure tables of docs/measurements.md again, and write them into that page.

A table stands between `<!-- module.function: group -->` and `<!-- end -->`. It is whatever that
function of this folder prints, so a new table needs a function and those two lines.
"""

import argparse
import io
import os
import re
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "measurements.md"
REGION = re.compile(
    r"^(?P<opening><!-- (?P<name>\w+\.\w+): (?P<group>\w+) -->\n).*?^<!-- end -->$",
    re.DOTALL | re.MULTILINE,
)


def groups_of_tables(page):
    return {region["name"]: region["group"] for region in REGION.finditer(page)}


def with_table(page, name, table):
    def filled(region):
        return f"{region['opening']}{table}\n<!-- end -->" if region["name"] == name else region[0]

    return REGION.sub(filled, page)


def measured(name):
    module, function = name.split(".")
    with redirect_stdout(io.StringIO()) as printed:
        getattr(import_module(f"benchmarks.{module}"), function)()
    return printed.getvalue().strip()


def cpu_seconds():
    """Child processes count once they have ended."""
    return sum(os.times()[:4])


def main():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    groups = groups_of_tables(PAGE.read_text("utf-8"))
    listing = "\n".join(f"  {group:10} {name}" for name, group in groups.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"groups and tables:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("chosen", nargs="+", metavar="GROUP_OR_TABLE")
    parser.add_argument("--dry-run", action="store_true", help="print the tables, and write none")
    asked = parser.parse_args()
    if unknown := set(asked.chosen) - {*groups, *groups.values()}:
        parser.error(f"the page has no {', '.join(sorted(unknown))}. It has:\n{listing}")
    for name, group in groups.items():
        if {name, group} & set(asked.chosen):
            began = cpu_seconds()
            table = measured(name)
            print(f"{table}\n", flush=True)
            print(f"{name} took {cpu_seconds() - began:.0f} s of CPU.\n", file=sys.stderr)
            if not asked.dry_run:
                # The page is read again, as it may have been edited while the table was measured.
                PAGE.write_text(with_table(PAGE.read_text("utf-8"), name, table), "utf-8")


if __name__ == "__main__":
    main()
