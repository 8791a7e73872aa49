"""What is asked. `{roll}` is one in the middle, and `{deep}` a cursor in the first year."""

YEAR = "since=2024-03-05T07:13&until=2025-03-05T09:41"
WEEK = "since=2025-06-02&until=2025-06-09"

FILTERS = (
    *("", "class=hole", "class=missing_warp", "final_class=oil", "review=rejected", "review=disputed"),
    *("review=unreviewed", "recipe=8-mesh", "recipe=trial", "lot=L-7", "order=O-1", "roll_id={roll}"),
    *(YEAR, "shift=night", "min_size_mm=50", "min_size_mm=2400", "min_size_mm=9000", "max_size_mm=1"),
    *("across_from_mm=100&across_to_mm=105", "across_from_mm=5000", "along_from_mm=900000"),
    *("class=missing_warp&review=confirmed", "class=hole&min_size_mm=50", "class=hole&final_class=anomaly"),
    *("recipe=8-mesh&class=dense_warp&review=relabelled&shift=night", "lot=L-7&class=missing_warp"),
    *("station=line-7", "station=line-7&class=missing_warp", "station=line-7&recipe=trial"),
)
LISTS = (
    *(f"/defects?{query}" for query in FILTERS),
    *(f"/defects?{query}&cursor={{deep}}" for query in ("", "class=hole", "shift=night", "station=line-7")),
    *("/defects/{defect}", "/rolls", "/rolls?cursor={deep_roll}", "/rolls?station=line-7", "/rolls/{roll}"),
    *("/alarms", "/alarms?active=true", "/alarms?roll_id={roll}", "/alarms?station=line-7", "/plant"),
    *(f"/rolls/{{roll}}/{part}" for part in ("stretches", "stretches?inspected=false", "map")),
    *(f"/rolls/{{roll}}/{part}" for part in ("grade", "cut-plan", "report")),
)
_OF_STRETCHES = (
    "",
    YEAR,
    WEEK,
    "recipe=8-mesh",
    "recipe=trial",
    "order=O-1",
    "roll_id={roll}",
    "station=line-7",
)
_OF_DEFECTS = ("class=hole", "final_class=oil", f"class=hole&{YEAR}")
STATISTICS = (
    *(
        f"/statistics/{kind}?{query}"
        for kind in ("pareto", "density", "lanes", "control")
        for query in _OF_STRETCHES
    ),
    *(f"/statistics/{kind}?{query}" for kind in ("pareto", "density", "lanes") for query in _OF_DEFECTS),
    *(f"/statistics/{kind}?shift=night" for kind in ("pareto", "density", "control")),
    *(f"/statistics/{kind}?review=confirmed" for kind in ("pareto", "density")),
    *(f"/statistics/{kind}?min_size_mm=10" for kind in ("pareto", "density")),
    *(f"/statistics/density?bucket={query}" for query in ("day", "day&class=hole", f"hour&{WEEK}")),
    *(f"/statistics/density?bucket={bucket}&{YEAR}" for bucket in ("shift", "roll")),
)
# No roll-up or index narrows these. Each is asked once.
UNAIDED = (
    *("/statistics/pareto?min_size_mm=7", "/statistics/pareto?across_from_mm=100&across_to_mm=105"),
    *("/statistics/lanes?lane_mm=25", "/statistics/lanes?shift=night"),
    "/statistics/lanes?review=confirmed",
    "/statistics/density?class=hole&min_size_mm=10",
    "/defects?along_from_mm=500&along_to_mm=510&across_from_mm=100&across_to_mm=101&max_size_mm=3",
)

_COUNTS = "FROM defects WHERE merged_into IS NULL AND coalesce(review_state, '') <> 'reject'"
# The core of each statistic over all of history, as a plain scan.
PEERS = {
    "pareto": f"SELECT coalesce(review_label, label) || '', count(*) {_COUNTS} GROUP BY 1",
    "density": f"SELECT date(first_seen), count(*) {_COUNTS} GROUP BY 1",
    "lanes": f"SELECT round(across_from_mm / 10), round(across_to_mm / 10), count(*) {_COUNTS} GROUP BY 1, 2",
    "control": "SELECT recipe_version || '', date(started), avg(warp_pitch_mm) FROM stretches GROUP BY 1, 2",
}
