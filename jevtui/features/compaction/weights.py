"""What each signal adds to the log odds. Printed by `benchmarks.fit_compaction`."""

from jevtui.features.compaction.signals import LineSignals, NameSignals, ResultSignals

RESULT_FOR_LINE = ResultSignals(
    always=-4.15,
    age=-0.79,
    calls_since_file_was_named=-0.21,
    calls_naming_file=-0.08,
    size=0.14,
    shows_file=2.05,
    is_document=-1.88,
    is_part_of_file=0.20,
    file_was_changed=-0.21,
    file_is_talked_of=0.58,
    calls_since_any_change=-0.24,
    share_in_focus=-0.04,
    calls_in_history=0.71,
)
LINE = LineSignals(
    is_path=3.04,
    imports=0.00,
    declares=0.21,
    is_comment=-0.76,
    is_error=-0.17,
    length=-0.29,
    position=-0.05,
    focus=0.93,
    focus_nearby=-0.06,
    quoted_nearby=0.04,
    rarest_word=0.42,
)
RESULT_FOR_NAME = ResultSignals(
    always=-3.85,
    age=-0.26,
    calls_since_file_was_named=-0.23,
    calls_naming_file=-0.32,
    size=-0.06,
    shows_file=0.84,
    is_document=-0.81,
    is_part_of_file=0.02,
    file_was_changed=-0.38,
    file_is_talked_of=0.42,
    calls_since_any_change=-0.17,
    share_in_focus=-0.05,
    calls_in_history=0.12,
)
NAME = NameSignals(
    in_path=1.16,
    is_imported=0.10,
    is_declared=-0.16,
    in_comment=0.04,
    is_compound=-0.01,
    is_prose=-0.23,
    is_path=-0.86,
    is_absolute_path=0.39,
    length=-0.17,
    uses=0.39,
    results_with_it=0.35,
    parts_in_focus=0.57,
    focus_nearby=0.36,
)
