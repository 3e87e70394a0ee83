"""What each signal adds to the log odds. Printed by `benchmarks.fit_compaction`."""

from jevtui.features.compaction.signals import LineSignals, NameSignals, ResultSignals

RESULT_FOR_LINE = ResultSignals(
    always=-4.15,
    age=-0.77,
    calls_since_file_was_named=-0.19,
    calls_naming_file=-0.08,
    size=0.11,
    shows_file=1.88,
    is_document=-2.08,
    is_part_of_file=0.16,
    file_was_changed=-0.22,
    file_is_talked_of=0.45,
    calls_since_any_change=-0.23,
    calls_in_history=0.67,
)
LINE = LineSignals(
    is_path=2.90,
    imports=0.08,
    declares=0.15,
    is_comment=-0.63,
    is_error=-0.43,
    length=-0.33,
    focus=1.02,
    rarest_word=0.44,
)
RESULT_FOR_NAME = ResultSignals(
    always=-4.04,
    age=-0.29,
    calls_since_file_was_named=-0.20,
    calls_naming_file=-0.31,
    size=-0.06,
    shows_file=1.03,
    is_document=-0.82,
    is_part_of_file=0.14,
    file_was_changed=-0.30,
    file_is_talked_of=0.39,
    calls_since_any_change=-0.17,
    calls_in_history=0.13,
)
NAME = NameSignals(
    in_path=1.39,
    is_imported=0.14,
    is_declared=-0.13,
    in_comment=-0.09,
    is_prose=-0.16,
    is_path=-0.86,
    is_absolute_path=0.53,
    length=-0.18,
    uses=0.43,
    results_with_it=0.29,
    parts_in_focus=0.47,
    focus_nearby=0.36,
)
