import pandas as pd
import pytest

from crashsev.reporting.tables import latex


@pytest.mark.parametrize(
    ("label", "typeset"),
    [
        ("a%_b & c<d", r"a\%\_b \& c$<$d"),
        ("[20, 30)", "{[}20, 30)"),
        ("*other", "{*}other"),
        ("≤ 30 | ≥ 70", r"$\leq$ 30 $|$ $\geq$ 70"),
        ("-5 to −1", "$-$5 to $-$1"),
    ],
)
def test_latex_sets_a_label_as_it_is_written(label, typeset):
    assert latex(pd.DataFrame({"Term": [label], "Estimate": [-0.25]})).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Term & Estimate \\",
        r"\midrule",
        rf"{typeset} & $-$0.250 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
